"""Messages for a person, on standard error."""

import sys
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # It brings pydantic, which `--help` has no time for.
    from gleaner_engine.corpus.batch import Rejection


def say(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


def plain(text: str) -> str:
    """With control characters spelled out, so that no file's name can command the terminal."""
    return "".join(ascii(own)[1:-1] if unicodedata.category(own) == "Cc" else own for own in text)


def listed(rejections: "Sequence[Rejection]", most: int | None = None) -> list[str]:
    lines = [plain(f"  {own.file}: {own.reason}") for own in rejections[:most]]
    if len(lines) < len(rejections):
        lines.append(f"  and {len(rejections) - len(lines)} more")
    return lines
