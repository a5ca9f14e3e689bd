"""Praat: tiers of lines, words and phones for each speaker, added to the user's own TextGrid if any."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

from praatio.utilities.textgrid_io import getTextgridAsStr

from gleaner_engine.blobs import read_blob
from gleaner_engine.corpus.marks import HUMAN, OwnTier, TierKind, TimedMarks
from gleaner_engine.corpus.textgrid import Grid, GridTier, parse_textgrid
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.export.folder import ExportFolder
from gleaner_engine.export.tiers import in_lanes, is_in
from gleaner_engine.export.transcribed import Line, Transcribed

Interval: TypeAlias = tuple[float, float, str]


def write_textgrid(recordings: Iterable[Transcribed], folder: ExportFolder) -> None:
    for recording in recordings:
        original = recording.original("textgrid")
        name = folder.beside_audio(recording, ".TextGrid", original)[1]
        grid, is_long = Grid(0, recording.duration_ms / 1000, []), True
        if original:
            data = read_blob(folder.blobs, original.digest)
            grid, is_long = parse_textgrid(data), b"xmin" in data[:400].replace(b"\0", b"")
        with folder.text(name) as file:
            file.write(_as_text(_with_tiers(grid, recording), is_long))


def _with_tiers(grid: Grid, recording: Transcribed) -> Grid:
    """An earlier export's tiers are made anew, with all that a person wrote or moved on them."""
    theirs = [tier for tier in grid.tiers if tier.kind != "IntervalTier" or not OwnTier.named(tier.name)]
    earlier: dict[OwnTier, list[Interval]] = defaultdict(list)
    for tier in grid.tiers:
        if tier.kind == "IntervalTier" and (own := OwnTier.named(tier.name)):
            earlier[own] += [entry for entry in tier.entries if entry[2].strip()]

    added: dict[OwnTier, list[Interval]] = defaultdict(list)
    below = _Below(earlier)
    lines, shown = _lines(recording, earlier)
    for own, lane in in_lanes(lines, {}).items():
        added[own] = [(line.start_ms / 1000, line.end_ms / 1000, line.text) for line in lane]
        if own.kind != HUMAN:
            added[replace(own, kind="confidence")] = [
                (line.start_ms / 1000, line.end_ms / 1000, f"{line.confidence:.2f} {line.mark}")
                for line in lane
            ]
    # One speaker's words share a tier, whoever transcribed them.
    for own, lane in in_lanes([replace(line, confidence=None) for line in lines + shown], {}).items():
        for line in lane:
            for kind, intervals in below.of(own, line).items():
                added[replace(own, kind=kind)] += intervals

    kept = {own: intervals for own, intervals in added.items() if intervals}
    xmin = min([grid.xmin, *(intervals[0][0] for intervals in kept.values())])
    xmax = max([grid.xmax, *(intervals[-1][1] for intervals in kept.values())])
    ours = [
        GridTier("IntervalTier", own.name, xmin, xmax, _without_gaps(kept[own], xmin, xmax))
        for own in sorted(kept, key=lambda own: own.speaker or "")
    ]
    return Grid(xmin, xmax, theirs + ours)


def _lines(recording: Transcribed, earlier: dict[OwnTier, list[Interval]]) -> tuple[list[Line], list[Line]]:
    """Those that go on Gleaner's tiers, and those that the user's own tiers show."""
    original = recording.original("textgrid")
    lines = [line for line in recording.lines if not is_in(original, line)]
    shown = [line for line in recording.lines if is_in(original, line)]
    corrected = {line.span for line in lines if line.is_human}
    marks = TimedMarks(
        (_ms(start), _ms(end), label)
        for own, intervals in earlier.items()
        if own.kind == "confidence"
        for start, end, label in intervals
    )
    read = {(line.start_ms, line.text.strip()): line for line in shown}
    for own, intervals in earlier.items():
        for start, end, text in intervals if own.kind in ("human", "machine") else ():
            span = Span(recording.digest, own.channel, _ms(start), max(_ms(end), _ms(start) + 1))
            is_a_models = own.kind != HUMAN and marks.is_a_models(text, span.start_ms, span.end_ms)
            if not is_a_models and span not in corrected:
                # It is kept even if the reader had no use for it.
                known = read.pop((span.start_ms, text.strip()), None)
                lines.append(Line(span, own.speaker, text, "", "seed", words=known.words if known else ()))
    moved = {(line.start_ms, line.text.strip()) for line in lines}
    return lines, [line for line in shown if (line.start_ms, line.text.strip()) not in moved]


class _Below:
    """The words and phones of an earlier export, whose boundaries a person may have moved since."""

    def __init__(self, earlier: dict[OwnTier, list[Interval]]) -> None:
        self._earlier = earlier

    def of(self, tier: OwnTier, line: Line) -> dict[TierKind, list[Interval]]:
        """The earlier ones while the line still has those words, and else the new ones."""
        words = [(word.start_ms / 1000, word.end_ms / 1000, word.word) for word in line.words]
        old = self._within(replace(tier, kind="words"), line)
        if old and (not words or [own[2] for own in old] == [own[2] for own in words]):
            return {"words": old, "phones": self._within(replace(tier, kind="phones"), line)}
        phones = [(start / 1000, end / 1000, unit) for word in line.words for unit, start, end in word.phones]
        return {"words": words, "phones": phones}

    def _within(self, tier: OwnTier, line: Line) -> list[Interval]:
        intervals = self._earlier.get(tier, [])
        first, last = (bisect_left(intervals, ms / 1000, key=_middle) for ms in (line.start_ms, line.end_ms))
        return intervals[first:last]


def _middle(interval: Interval) -> float:
    return (interval[0] + interval[1]) / 2


def _without_gaps(intervals: Sequence[Interval], xmin: float, xmax: float) -> list[Interval]:
    """Praat's intervals tile their tier."""
    tiled: list[Interval] = []
    reached = xmin
    for start, end, label in [*intervals, (xmax, xmax, "")]:
        if start > reached:
            tiled.append((reached, start, ""))
        if end > (start := max(start, reached)):
            tiled.append((start, end, label))
        reached = max(start, end)
    return tiled


def _as_text(grid: Grid, is_long: bool) -> str:
    tiers = [
        {
            "class": tier.kind,
            "name": tier.name,
            "xmin": tier.xmin,
            "xmax": tier.xmax,
            "entries": [entry if tier.kind == "IntervalTier" else entry[1:] for entry in tier.entries],
        }
        for tier in grid.tiers
    ]
    whole = {"xmin": grid.xmin, "xmax": grid.xmax, "tiers": tiers}
    return getTextgridAsStr(whole, "long_textgrid" if is_long else "short_textgrid", False)


def _ms(seconds: float) -> int:
    return round(1000 * seconds)
