"""Clips of long recordings for a person to transcribe, before any model can cut them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import LONGEST_MS, Span
from gleaner_engine.segmentation.passages import MARGIN_MS, with_margins
from gleaner_engine.segmentation.speech import Stretch, phrases_in

_WINDOWS = 32
"""Of `LONGEST_MS` each. They hold about twice the speech that a first model needs."""
_SHORTEST_MS, _ENOUGH_MS, _LONGEST_MS = 1000, 4000, 14_000
_LONGEST_PAUSE_MS = 500
"""After a longer one, someone else may be speaking."""


def windows_of(wholes: Sequence[Span]) -> list[Span]:
    """Stretches to look for clips in: an equal number from each long span, spread evenly over it."""
    wholes = sorted(wholes, key=lambda span: span.key)[:_WINDOWS]
    windows = []
    for whole in wholes:
        length_ms = whole.end_ms - whole.start_ms
        count = min(_WINDOWS // len(wholes), length_ms // LONGEST_MS)
        for number in range(count):
            start_ms = whole.start_ms + length_ms * (2 * number + 1) // (2 * count) - LONGEST_MS // 2
            windows.append(replace(whole, start_ms=start_ms, end_ms=start_ms + LONGEST_MS))
    return windows


def clips_in(window: Span, samples: Floats) -> list[Span]:
    """Whole phrases, a few seconds at a time. Speech at the window's edges may be cut, and is left out."""
    phrases = [(window.start_ms + start, window.start_ms + end) for start, end in phrases_in(samples)]
    groups = list(_grouped(phrases))
    return [
        clip
        for clip, (start, end) in zip(with_margins(window, groups), groups, strict=True)
        if _SHORTEST_MS <= end - start <= _LONGEST_MS
        and window.start_ms + MARGIN_MS < start < end < window.end_ms - MARGIN_MS
    ]


def _grouped(phrases: Sequence[Stretch]) -> Iterator[Stretch]:
    group = None
    for start, end in phrases:
        if group and start - group[1] <= _LONGEST_PAUSE_MS and group[1] - group[0] < _ENOUGH_MS:
            group = group[0], end
        else:
            yield from [group] if group else []
            group = start, end
    yield from [group] if group else []
