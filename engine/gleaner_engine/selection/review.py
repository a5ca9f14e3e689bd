"""The order in which a person should go through the pool. It needs neither numba nor torch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal, TypeAlias

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.selection.gain import Merit, by_gain, voice_of
from gleaner_engine.selection.promise import Thresholds
from gleaner_engine.transcript import Hypothesis

Purpose: TypeAlias = Literal["gain", "audit", "calibration", "variety"]
"""`calibration` and `variety` owe nothing to a model's opinion, so only they may measure a model."""

AUDIT_EVERY = 20
CALIBRATION_SECONDS = 300
"""Transcribed speech, drawn by lot, from which a model can be calibrated."""
FIRST_SECONDS = 300
"""Less seed than this seldom trains a model whose transcripts are quicker to correct than to type."""
_HANDY_SECONDS = (1.5, 15)


@dataclass(frozen=True, slots=True)
class Ask:
    span: Span
    purpose: Purpose
    merits: tuple[Merit, ...] = ()


def review_order(
    heard: Sequence[Hypothesis],
    unheard: Sequence[Utterance],
    transcribed: Sequence[Utterance],
    thresholds: Thresholds,
    calibration_seconds: float = 0,
) -> Iterator[Ask]:
    """Each line once. `heard` and `unheard` come in the order of a lot, which makes the samples random."""
    spoken = [own for own in heard if own.tokens]
    drawn = []
    for own in spoken:
        if calibration_seconds > 0:
            drawn.append(Ask(own.utterance.span, "calibration"))
            calibration_seconds -= own.utterance.span.seconds
    rest = spoken[len(drawn) :]
    selected = [own for own in rest if own.confidence >= thresholds.line] or [
        own for own in rest if any(token.confidence >= thresholds.word for token in own.tokens)
    ]
    # The audit draws first. Were it to take what the ranking leaves, it would find too few errors.
    audited = selected[: len(rest) // AUDIT_EVERY or 1]
    audits = [Ask(own.utterance.span, "audit") for own in audited]
    taken = {ask.span for ask in audits}
    others = [own for own in rest if own.utterance.span not in taken]
    ranked = (Ask(own.utterance.span, "gain", merits) for own, merits in by_gain(others, transcribed))
    return chain(
        drawn,
        _with_audits(ranked, audits),
        (Ask(own.span, "variety") for own in varied(unheard, transcribed)),
        (Ask(own.utterance.span, "gain") for own in heard if not own.tokens),
    )


def varied(utterances: Sequence[Utterance], transcribed: Sequence[Utterance]) -> list[Utterance]:
    """Equal time for each voice, the least transcribed first, and each of its recordings in turn."""
    turns, turn_of = Counter[str](), {}
    for own in utterances:
        turn_of[own] = turns[own.span.recording]
        turns[own.span.recording] += 1
    seconds, due = defaultdict[str, float](float), {}
    for own in transcribed:
        seconds[voice_of(own)] += own.span.seconds
    shortest, longest = _HANDY_SECONDS
    for own in sorted(utterances, key=lambda u: (not shortest <= u.span.seconds <= longest, turn_of[u])):
        due[own] = seconds[voice_of(own)]
        seconds[voice_of(own)] += own.span.seconds
    return sorted(due, key=due.__getitem__)


def _with_audits(ranked: Iterator[Ask], audits: Sequence[Ask]) -> Iterator[Ask]:
    yield from islice(ranked, AUDIT_EVERY // 2)
    for audit in audits:
        yield audit
        yield from islice(ranked, AUDIT_EVERY - 1)
    yield from ranked
