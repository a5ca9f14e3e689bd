"""The first step of every recipe: settle what is seed, dev and pool, and cut the pool into shards."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest, digest_of
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.copies import copies_among
from gleaner_engine.recipes.language import text_warnings
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.source_parameters import Source
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache
from gleaner_engine.search.recognizer import GROUP_SECONDS, packed_groups

_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT_SECONDS = 1200
_CROSS_VALIDATION_FOLDS = 3
_LEAST_TO_CROSS_VALIDATE = 12
"""Utterances in the seed."""


@dataclass(frozen=True)
class Prepared:
    transcribed: Digest
    """A `Corpus` without its pool, so that more pool doesn't mean training the seed again."""
    shards: tuple[Digest, ...]
    """The pool, as artifacts of `list[Utterance]`."""
    folds: tuple[Digest, ...]
    """With no dev set, corpora whose dev sets are parts of the seed, to cross-validate confidence on."""
    seed_seconds: float
    dev_seconds: float
    pool_seconds: float
    left_out_seconds: float
    """Of the pool, past the hours that were asked for."""
    dev_is_held_out: bool
    warnings: tuple[Rejection, ...]
    sources: tuple[Source, ...] = ()
    """Models of other languages."""
    hypotheses: tuple[Digest, ...] = ()
    """As in `Corpus`. They are kept out of `transcribed`, since no seed model depends on them."""


@step(version=3)
def prepare(workspace: Workspace, corpus: Digest, has_model: bool, hours: float | None) -> Prepared:
    given = artifacts.load(workspace.blobs, Corpus, corpus)
    dev = in_order(utterance for utterance in given.dev if utterance.words)
    seed = in_order(utterance for utterance in given.seed if utterance.words)
    is_dev = overlaps(dev)
    reason = "It is in the dev set too, so it is left out of training."
    leaks = copies_among(
        [u.span for u in seed], [u.span for u in dev], feature_cache(workspace), workspace.report
    )
    leaks |= {utterance.span for utterance in seed if is_dev(utterance.span)}
    warnings = tuple(Rejection(utterance.audio, reason) for utterance in seed if utterance.span in leaks)
    seed = tuple(utterance for utterance in seed if utterance.span not in leaks)
    if not seed and not has_model and not given.hypotheses:
        raise InputError(
            "Every seed utterance is in the dev set too. Give a dev set of other recordings, or none."
            if warnings
            else "The seed is empty. Add some audio with its transcripts: ten minutes is a good start. "
            "With no transcripts at all, use the recipe cross-language; see docs/cross-language.md."
        )
    is_biased = overlaps([Utterance(span, "") for span in given.biased])
    biased = [utterance for utterance in seed if is_biased(utterance.span)]
    fair = tuple(utterance for utterance in seed if not is_biased(utterance.span))
    is_held_out = not dev and len(fair) >= (2 if biased else 1)
    if is_held_out:
        fair, dev = hold_out(fair)

    whole_pool = in_order(given.pool)
    pool = whole_pool if hours is None else sample(whole_pool, 3600 * hours)
    texts, lexicons = (tuple(sorted(set(digests))) for digests in (given.texts, given.lexicons))
    without_biased = replace(
        given, seed=fair, dev=dev, pool=(), texts=texts, lexicons=lexicons, biased=(), hypotheses=()
    )
    parts = [without_biased, *(cross_validation(without_biased, pool) if is_held_out else ())]
    transcribed, *folds = (replace(part, seed=in_order([*part.seed, *biased])) for part in parts)
    return Prepared(
        transcribed=artifacts.save(workspace.blobs, Corpus, transcribed),
        shards=save_shards(workspace.blobs, pool),
        folds=tuple(artifacts.save(workspace.blobs, Corpus, fold) for fold in folds),
        seed_seconds=_seconds(transcribed.seed),
        dev_seconds=_seconds(dev),
        pool_seconds=_seconds(pool),
        left_out_seconds=round(_seconds(whole_pool) - _seconds(pool), 3),
        dev_is_held_out=is_held_out,
        warnings=(*warnings, *text_warnings(transcribed, workspace.blobs)),
        hypotheses=given.hypotheses,
    )


def save_shards(blobs: Blobs, utterances: Iterable[Utterance]) -> tuple[Digest, ...]:
    """Artifacts of `list[Utterance]`, each a few minutes of whole speaker groups."""
    return tuple(
        artifacts.save(blobs, list[Utterance], [utterance for group in groups for utterance in group])
        for groups in packed_groups(utterances, GROUP_SECONDS / 2)
    )


def hold_out(seed: Sequence[Utterance]) -> tuple[tuple[Utterance, ...], tuple[Utterance, ...]]:
    """The seed to train on, and a dev set from the rest.

    Each utterance draws a lot from its audio. As the seed grows, what a model has trained on stays out
    of dev, so an old model and a new one can be compared fairly.
    """
    if len(seed) < 2:
        raise InputError(
            f"{seed[0].audio} is the only transcribed utterance, which leaves nothing to test a model on. "
            "Add more to the seed, or give a dev set."
        )
    lots = list(map(_lot, seed))
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT_SECONDS / _seconds(seed))
    highest = min(max(share, min(lots)), sorted(lots)[len(lots) // 2 - 1])  # At least one, at most half.
    drawn = list(zip(seed, lots, strict=True))
    return tuple(u for u, lot in drawn if lot > highest), tuple(u for u, lot in drawn if lot <= highest)


def cross_validation(transcribed: Corpus, pool: Sequence[Utterance]) -> list[Corpus]:
    """The seed, cut as the pool differs from it: by speaker if the pool's are new, or else by recording."""
    seed = transcribed.seed
    if len(seed) < _LEAST_TO_CROSS_VALIDATE or _seconds(transcribed.dev) > 0.9 * _MOST_HELD_OUT_SECONDS:
        return []
    known = {utterance.speaker for utterance in seed} - {None}
    has_new_voices = _seconds(u for u in pool if u.speaker not in known) > _seconds(pool) / 2
    keys: list[Callable[[Utterance], str]] = [lambda u: u.span.recording, lambda u: u.span.key]
    if has_new_voices:
        keys.insert(0, lambda u: u.speaker or u.span.recording)
    for key in keys:
        groups = defaultdict(list)
        for utterance in seed:
            groups[key(utterance)].append(utterance)
        parts: list[list[Utterance]] = [[] for _ in range(_CROSS_VALIDATION_FOLDS)]
        for group in sorted(groups.values(), key=_seconds, reverse=True):
            min(parts, key=len).extend(group)
        if max(map(len, parts)) <= 0.6 * len(seed):  # Or too little is left to train on.
            break
    return [
        replace(transcribed, seed=in_order(set(seed) - set(part)), dev=in_order(part))
        for part in parts
        if part
    ]


def overlaps(utterances: Iterable[Utterance]) -> Callable[[Span], bool]:
    """A test of whether a span shares any audio with these utterances."""
    by_signal = defaultdict(list)
    for utterance in utterances:
        by_signal[utterance.span.recording, utterance.span.channel].append(utterance.span)

    def shares_audio(span: Span) -> bool:
        others = by_signal.get((span.recording, span.channel), ())
        return any(other.start_ms < span.end_ms and span.start_ms < other.end_ms for other in others)

    return shares_audio


def _lot(utterance: Utterance) -> float:
    """A number from 0 to 1 that the audio alone decides."""
    return int(digest_of(utterance.span.key.encode())[:12], 16) / 16**12


def sample(pool: Sequence[Utterance], seconds: float) -> tuple[Utterance, ...]:
    """Drawn by lot, so a larger sample holds every smaller one."""
    drawn = sorted(pool, key=_lot)
    elapsed = list(accumulate(utterance.span.seconds for utterance in drawn))
    return in_order(drawn[: bisect_right(elapsed, seconds)])


def in_order(utterances: Iterable[Utterance]) -> tuple[Utterance, ...]:
    """One for each span, in an order that the audio alone decides."""
    ordered = sorted(utterances, key=lambda u: (u.span.key, u.audio, u.speaker or "", u.text or ""))
    return tuple({utterance.span: utterance for utterance in ordered}.values())


def _seconds(utterances: Iterable[Utterance]) -> float:
    return round(sum(utterance.span.seconds for utterance in utterances), 3)
