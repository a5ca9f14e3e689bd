"""The text of a user's file."""

from pathlib import Path

from gleaner_engine.corpus.files import unreadable
from gleaner_engine.errors import InputError

MAX_TEXT_MB = 500
MAX_ANNOTATIONS_MB = 100
"""Of a file that annotates one recording."""
MAX_LINES = 20_000_000
MAX_LINE_CHARACTERS = 20_000_000
_SURE = 0.25
_HEAD_START = {"Windows-1252": 0.03}
"""It is the commonest, and in a few words, or in a language that chardet doesn't know, all score alike."""


def read_bytes(path: Path, most_mb: int) -> bytes:
    try:
        if path.stat().st_size > most_mb * 1e6:
            raise InputError(f"It is larger than {most_mb} MB. Split it, or give a part of it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(unreadable(error)) from error


def decode(data: bytes) -> str:
    """With a line feed for each line end, and without the byte-order marks that joined files keep."""
    import chardet  # Here, since a command that reads no text file shouldn't wait for it.

    guess = max(
        chardet.detect_all(data, True, max_bytes=len(data) or 1, exclude_encodings=["hz", "utf-7"]),
        key=lambda own: own["confidence"] + _HEAD_START.get(own["encoding"] or "", 0),
    )
    text = data.decode(guess["encoding"], "replace") if guess["encoding"] else "\0"
    if "\0" in text:
        raise InputError("It is not text. Save it as plain text in UTF-8.")
    if guess["confidence"] < _SURE and text != data.decode("cp1252", "replace"):
        raise InputError(
            f"Its encoding can't be told: it is not UTF-8, and {guess['encoding']} and Windows-1252 would "
            "give different letters. Save it as UTF-8."
        )
    return text.replace("\ufeff", "").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path, most_mb: int = MAX_TEXT_MB, most_lines: int = MAX_LINES) -> list[str]:
    text = decode(read_bytes(path, most_mb))
    if text.count("\n") > most_lines:
        raise InputError(f"It has more than {most_lines:,} lines. Split it, or give a part of it.")
    lines = text.split("\n")
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise InputError(f"It has a line of more than {MAX_LINE_CHARACTERS:,} characters. Break it up.")
    return lines
