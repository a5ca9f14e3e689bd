"""The first cut of a long recording, which needs no model: by speech, by long pauses and by speaker."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gleaner_engine.corpus.audio import signal_of
from gleaner_engine.corpus.utterance import LONGEST_MS, Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.segmentation.speakers import STATISTICS_SHAPE, cluster_speakers, voice_statistics
from gleaner_engine.segmentation.speech import Stretch, detect_speech

MARGIN_MS = 300
"""Of the pause on each side, what an utterance keeps: detection clips soft sounds."""
_DETECTION_SHARE = 0.7
_LEAD_MS = 2000


def is_long(utterance: Utterance) -> bool:
    return utterance.span.end_ms - utterance.span.start_ms > LONGEST_MS


def signal_key(utterance: Utterance) -> tuple[str, int]:
    return utterance.span.recording, utterance.span.channel


def holds_speech(gap: Span, cache: FeatureCache) -> bool:
    """Whether anyone speaks between two annotations, other than the edges of those.

    The speech before the gap sets the level, or its noise would be turned up as a quiet voice is.
    """
    heard = replace(gap, start_ms=max(gap.start_ms - _LEAD_MS, 0))
    first, last = gap.start_ms + MARGIN_MS, gap.end_ms - MARGIN_MS
    return any(start < last and first < end for start, end in detect_speech(heard, cache, lambda _: None))


def find_passages(
    wholes: Sequence[Utterance],
    cache: FeatureCache,
    parameters: SegmentingParameters,
    threads: int,
    report: Callable[[float], None],
) -> list[list[Utterance]]:
    """For each long span of one signal, in order of time, one speaker's stretches of up to 30 seconds.

    Speakers that nobody named are clustered over all the spans. The passages have no text.
    """
    done, total, found = 0.0, sum(whole.span.seconds for whole in wholes) / _DETECTION_SHARE, []

    def report_own(share: float) -> None:
        report((done + share * span.seconds) / total)

    for span in (whole.span for whole in wholes):
        found.append(detect_speech(span, cache, report_own, threads))
        done += span.seconds
    unnamed = [
        replace(whole.span, start_ms=start, end_ms=end)
        for whole, phrases in zip(wholes, found, strict=True)
        for start, end in phrases
        if not whole.speaker
    ]
    guesses = iter(_speakers(unnamed, cache, parameters.speaker_penalty, report) if unnamed else ())
    return [
        list(_passages(whole, phrases, [whole.speaker or next(guesses) for _ in phrases], parameters))
        for whole, phrases in zip(wholes, found, strict=True)
    ]


def with_margins(span: Span, stretches: Sequence[Stretch]) -> list[Span]:
    """Each stretch with its margins, as far as its neighbours and the span leave room."""
    middles = ((before[1] + after[0]) // 2 for before, after in pairwise(stretches))
    limits = pairwise([span.start_ms, *middles, span.end_ms])
    return [
        replace(span, start_ms=max(start - MARGIN_MS, low), end_ms=min(end + MARGIN_MS, high))
        for (start, end), (low, high) in zip(stretches, limits, strict=False)
    ]


def _speakers(
    phrases: Sequence[Span], cache: FeatureCache, penalty: float, report: Callable[[float], None]
) -> list[str]:
    """Names hold the recording's digest, since one name in two recordings would mean one voice."""
    first, statistics = phrases[0], np.empty((len(phrases), *STATISTICS_SHAPE), np.float32)
    order = sorted(range(len(phrases)), key=lambda place: phrases[place].start_ms)  # Long spans may overlap.
    heard = cache.channels(first.recording, [(phrases[own].start_ms, phrases[own].end_ms) for own in order])
    for done, (place, channels) in enumerate(zip(order, heard, strict=True)):
        statistics[place] = voice_statistics(signal_of(phrases[place], channels))
        report(_DETECTION_SHARE + (1 - _DETECTION_SHARE) * done / len(phrases))
    side = f"-ch{first.channel}" if first.alone else ""
    return [f"S{label + 1}-{first.recording[:8]}{side}" for label in cluster_speakers(statistics, penalty)]


def _passages(
    whole: Utterance, phrases: Sequence[Stretch], speakers: Sequence[str], parameters: SegmentingParameters
) -> Iterator[Utterance]:
    if not phrases:
        return
    starts, ends = np.array(phrases).T
    pauses = np.append(0, starts[1:] - ends[:-1])  # Before each phrase.
    is_new = (pauses >= 1000 * parameters.long_pause) | (np.array(speakers) != np.roll(speakers, 1))
    waiting, parts = list(pairwise(sorted({0, *np.flatnonzero(is_new).tolist(), len(phrases)})))[::-1], []
    while waiting:
        first, last = waiting.pop()
        if ends[last - 1] - starts[first] + 2 * MARGIN_MS <= LONGEST_MS:
            parts.append((first, last))
            continue
        inner = np.arange(first + 1, last)
        shorter_side = np.minimum(ends[inner - 1] - starts[first], ends[last - 1] - starts[inner])
        is_fair = shorter_side >= 1000 * parameters.segment_seconds
        cut = int(inner[np.lexsort([shorter_side, pauses[inner], is_fair])[-1]])
        waiting += [(cut, last), (first, cut)]
    spans = with_margins(whole.span, [(phrases[first][0], phrases[last - 1][1]) for first, last in parts])
    for span, (first, _) in zip(spans, parts, strict=True):
        yield Utterance(span, whole.audio, speakers[first])
