"""How an export marks a model's text, so that the reader can tell it from a person's when it comes back.

A mark holds a checksum of the text that went out. While the text still fits it, it is the model's.
"""

import hashlib
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Literal, TypeAlias, cast

HUMAN = "human"
MACHINE = "machine"
MARK = re.compile(r"machine-[0-9a-f]{8}")

MARK_COLUMN = "gleaner_mark"
"""In tables and manifests: `human`, or a mark. A file that has this column is Gleaner's own."""
COLUMNS_COLUMN = "uploader_columns"
"""In Hugging Face metadata: the uploader's own columns, as a JSON object in one string."""
OWN_COLUMNS = frozenset(
    {MARK_COLUMN, COLUMNS_COLUMN, "origin", "confidence", "selected", "role", "words", "normalised_text"}
    | {"source_audio", "source_recording", "source_channel", "source_start", "source_end"}
)
"""What Gleaner's own tables say about a line, as against the uploader's columns."""

MARKS_PROPERTY = "gleaner-marks"
"""The property in an ELAN file's header that holds `TimedMarks`."""
TIERS_PROPERTY = "gleaner-tiers"
"""The property that lists, as JSON, the user's tiers that hold transcripts."""

TierKind: TypeAlias = Literal["machine", "human", "confidence", "words", "phones"]

_TIER = re.compile(
    r"gleaner-(machine|human|confidence|words|phones)(?:-ch(\d{1,2}))?(?:-(\d{1,6}))?(?:@(.*))?", re.DOTALL
)
_CUE_LABEL = re.compile(rf"\[(?:([^\n]*): )?({HUMAN}|{MARK.pattern})\]\s*")
_TIMED_MARK = re.compile(rf"(\d{{1,12}}),(\d{{1,12}}),({MARK.pattern})")
_MOST_NEAR, _LONGEST_MERGED = 100, 2000
_LIKE_A_FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠]")


def mark_of(text: str) -> str:
    """The mark for a model's text. Editors change spaces and composition unasked, so those don't count."""
    plain = unicodedata.normalize("NFC", " ".join(text.split()))
    return f"{MACHINE}-{hashlib.sha256(plain.encode(errors='replace')).hexdigest()[:8]}"


def is_a_models(text: str, mark: str | None) -> bool:
    """Whether `text` is just what went out with `mark`, which is a cell or label that may hold a mark."""
    return mark_of(text) in (mark or "").lower()


class TimedMarks:
    """The marks of an ELAN or TextGrid file. Moving a boundary doesn't make a model's text a person's."""

    def __init__(self, marks: Iterable[tuple[int, int, str]]) -> None:
        """Each has its start and end in the file's own milliseconds, and a label that holds its mark."""
        self._marks = sorted(
            (start, end, found[0]) for start, end, own in marks if (found := MARK.search(own))
        )
        self._reach = list(accumulate((end for _, end, _ in self._marks), max))

    @classmethod
    def parse(cls, value: str) -> "TimedMarks":
        return cls((int(start), int(end), mark) for start, end, mark in _TIMED_MARK.findall(value))

    def __str__(self) -> str:
        return " ".join(f"{start},{end},{mark}" for start, end, mark in self._marks)

    def is_a_models(self, text: str, start_ms: int, end_ms: int) -> bool:
        """With no marks left in the file, nothing shows that a person changed anything."""
        if not self._marks:
            return True
        first, last = bisect_right(self._reach, start_ms), bisect_left(self._marks, (end_ms,))
        near = {mark for _, end, mark in self._marks[first : min(last, first + _MOST_NEAR)] if end > start_ms}
        return mark_of(text) in near or (len(near) > 1 and _is_merged(text, near))


def _is_merged(text: str, marks: set[str]) -> bool:
    """Whether it is marked texts one after another. ELAN joins them with a space, and Praat without."""
    starts = [0] if len(text) <= _LONGEST_MERGED else []
    for start in islice(starts, 4 * len(marks)):
        ends = [end for end in range(start + 1, len(text) + 1) if mark_of(text[start:end]) in marks]
        if len(text) in ends:
            return True
        starts += [end for end in ends if end not in starts]
    return False


@dataclass(frozen=True, slots=True)
class OwnTier:
    """A tier that an export adds. Only those of kind `machine` and `human` hold transcripts."""

    kind: TierKind
    speaker: str | None = None
    channel: int = 0
    lane: int = 1
    """Annotations on one tier can't overlap, so those that do go to further lanes."""

    @property
    def name(self) -> str:
        channel = f"-ch{self.channel}" if self.channel else ""
        lane = f"-{self.lane}" if self.lane > 1 else ""
        return f"gleaner-{self.kind}{channel}{lane}{f'@{self.speaker}' if self.speaker else ''}"

    @classmethod
    def named(cls, name: str) -> "OwnTier | None":
        found = _TIER.fullmatch(name)
        if not found:
            return None
        return cls(cast(TierKind, found[1]), found[4] or None, int(found[2] or 0), int(found[3] or 1))


def cue_label(speaker: str | None, mark: str) -> str:
    """The first line of an SRT cue, which has no other place for either."""
    return f"[{speaker}: {mark}]" if speaker else f"[{mark}]"


def split_cue_label(cue: str) -> tuple[str | None, str | None, str]:
    """The speaker, the mark and the text of an SRT cue. One that Gleaner didn't write is all text."""
    found = _CUE_LABEL.match(cue)
    return (found[1], found[2], cue[found.end() :]) if found else (None, None, cue)


def as_text_cell(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would compute. `from_text_cell` undoes it exactly."""
    return f"'{cell}" if _LIKE_A_FORMULA.match(cell) else cell


def from_text_cell(cell: str) -> str:
    """Only for tables that have `MARK_COLUMN`: in others, an apostrophe is the user's own letter."""
    return cell[1:] if cell.startswith("'") and _LIKE_A_FORMULA.match(cell) else cell
