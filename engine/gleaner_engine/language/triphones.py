"""Units with their neighbours. It needs no numba."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

Triphone: TypeAlias = tuple[str, str, str]


def triphones(units: Sequence[str]) -> Iterator[Triphone]:
    """Beyond either end is the empty unit."""
    return zip(["", *units], units, [*units[1:], ""], strict=False)
