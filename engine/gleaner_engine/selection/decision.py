"""Whether a hypothesis is worth training on, and why."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    CONFIDENT = "confident"
    RARE_PHONES = "rare-phones"
    """Only fairly sure, but the seed lacks its sounds."""
    COMMON_PHONES = "common-phones"
    """Only fairly sure, and the seed has enough of its sounds."""
    DOUBTFUL = "doubtful"
    UNFAMILIAR = "unfamiliar"
    """Probably not speech in this language."""
    EMPTY = "empty"

    @property
    def keeps(self) -> bool:
        return self in (Reason.CONFIDENT, Reason.RARE_PHONES)


@dataclass(frozen=True, slots=True)
class Decision:
    """The verdict on a line as a whole, and on each of its words."""

    line: Reason
    words: tuple[Reason, ...]
