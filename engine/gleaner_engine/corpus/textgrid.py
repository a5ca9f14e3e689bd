"""Praat's TextGrids, in the long, short, chronological and binary forms."""

import io
import re
import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gleaner_engine.corpus.annotation import MAX_ANNOTATIONS, TOO_MANY, Annotation, Document
from gleaner_engine.corpus.files import File
from gleaner_engine.corpus.marks import OwnTier, TimedMarks
from gleaner_engine.corpus.text_file import MAX_ANNOTATIONS_MB, decode, read_bytes
from gleaner_engine.corpus.tiers import PAUSES, Tier, document_of
from gleaner_engine.errors import InputError

_BINARY = b"ooBinaryFile\x08TextGrid"
# Praat reads only the strings and the numbers that stand alone. All else, such as `xmin =`, is for people.
_VALUE = re.compile(r'"((?:[^"]++|"")*+)"|![^\n]*|(?<![^\s=])([-+]?[\d.]++(?:[eE][-+]?\d++)?)(?![^\s!])')


@dataclass(frozen=True)
class GridTier:
    kind: str
    """`IntervalTier` or `TextTier`."""
    name: str
    xmin: float
    xmax: float
    entries: list[tuple[float, float, str]]
    """Start, end and label. A point ends where it starts."""


@dataclass(frozen=True)
class Grid:
    xmin: float
    xmax: float
    tiers: list[GridTier]


def read_textgrid(path: Path) -> Grid:
    return parse_textgrid(read_bytes(path, MAX_ANNOTATIONS_MB))


def parse_textgrid(data: bytes) -> Grid:
    """Everything that the file holds."""
    try:
        if data.startswith(_BINARY):
            return _by_tier(_Binary(data))
        values = _Text(decode(data))
        if "chronological" in values.string():
            return _chronological(values)
        if values.string() != "TextGrid":
            raise ValueError("it is another kind of object")
        return _by_tier(values)
    except (ValueError, IndexError, OverflowError, struct.error) as error:
        raise InputError(
            f"It is not a whole TextGrid ({error}). Open it in Praat and save it again."
        ) from error


def read_praat(file: File, globs: Sequence[str]) -> Document:
    tiers, marks = [], []
    uses: Counter[str] = Counter()
    for tier in read_textgrid(file.path).tiers:
        if tier.kind != "IntervalTier":
            continue
        own = OwnTier.named(tier.name)
        # Praat fills a tier with intervals, so one that is empty or a pause is no annotation.
        unsaid = {""} if own else _unsaid(tier)
        labelled = [
            (round(1000 * start), round(1000 * end), text)
            for start, end, text in tier.entries
            if text.strip() not in unsaid
        ]
        if own and own.kind == "confidence":
            marks += labelled
        annotations = [
            Annotation(file.name, f"{start / 1000:g} s on tier {tier.name!r}", text, start, end)
            for start, end, text in sorted(labelled)
        ]
        uses[tier.name] += 1  # Praat lets tiers share a name, but the user must be able to choose one.
        name = tier.name if uses[tier.name] == 1 or own else f"{tier.name} #{uses[tier.name]}"
        tiers.append(Tier(name, annotations))
    return document_of(tiers, globs, TimedMarks(marks), "textgrid")


def _unsaid(tier: GridTier) -> set[str]:
    """Praat's search for silences labels the intervals in turn, and people type over some of its labels."""
    silent = sum(text == "silent" for _, _, text in tier.entries)
    is_searched = tier.name == "silences" or (silent > 1 and 3 * silent >= len(tier.entries))
    return {"", *PAUSES, *(("silent", "sounding") if is_searched else ())}


class _Text:
    def __init__(self, text: str) -> None:
        self._values = (found for found in _VALUE.finditer(text) if found.lastindex)
        self.next = next(self._values, None)

    def string(self) -> str:
        return self._take(1).replace('""', '"')

    def time(self) -> float:
        return _checked(float(self._take(2)))

    def count(self) -> int:
        return int(self._take(2))

    def tier_count(self) -> int:
        return self.count() if self.next else 0

    kind = string

    def _take(self, group: int) -> str:
        found, self.next = self.next, next(self._values, None)
        if found is None:
            raise ValueError("it is cut short")
        if found.lastindex != group:
            line = found.string.count("\n", 0, found.start()) + 1
            raise ValueError(f"a {('text in quotes', 'number')[group - 1]} is missing before line {line}")
        return found[group]


class _Binary:
    def __init__(self, data: bytes) -> None:
        self._read = io.BytesIO(data[len(_BINARY) :]).read

    def string(self) -> str:
        length = self._number(">H")
        if length != 0xFFFF:
            return self._read(length).decode("latin-1")
        characters = []
        for _ in range(self._number(">H")):
            unit = self._read(2)
            characters.append(unit + self._read(2 * (0xD8 <= unit[0] < 0xDC)))
        return b"".join(characters).decode("utf-16-be")

    def time(self) -> float:
        return _checked(struct.unpack(">d", self._read(8))[0])

    def count(self) -> int:
        return self._number(">i")

    def tier_count(self) -> int:
        return self.count() if self._number(">B") else 0

    def kind(self) -> str:
        return self._read(self._number(">B")).decode("latin-1")

    def _number(self, form: str) -> int:
        return struct.unpack(form, self._read(struct.calcsize(form)))[0]


def _checked(time: float) -> float:
    if not abs(time) < 1e12:
        raise ValueError(f"{time} is not a time")
    return time


def _by_tier(values: _Text | _Binary) -> Grid:
    grid = Grid(values.time(), values.time(), [])
    total = 0
    for _ in range(values.tier_count()):
        grid.tiers.append(tier := _tier(values))
        total += 1 + max(count := values.count(), 0)
        if total > MAX_ANNOTATIONS:
            raise InputError(TOO_MANY)
        tier.entries.extend(_entry(values, tier) for _ in range(count))
    if isinstance(values, _Text) and values.next:
        raise ValueError("it holds more intervals or tiers than it declares")
    return grid


def _chronological(values: _Text) -> Grid:
    grid = Grid(values.time(), values.time(), [])
    grid.tiers.extend(_tier(values) for _ in range(values.count()))
    for _ in range(MAX_ANNOTATIONS):
        if not values.next:
            return grid
        tier = grid.tiers[values.count() - 1]
        tier.entries.append(_entry(values, tier))
    raise InputError(TOO_MANY)


def _tier(values: _Text | _Binary) -> GridTier:
    return GridTier(values.kind(), values.string(), values.time(), values.time(), [])


def _entry(values: _Text | _Binary, tier: GridTier) -> tuple[float, float, str]:
    start = values.time()
    return start, values.time() if tier.kind == "IntervalTier" else start, values.string()
