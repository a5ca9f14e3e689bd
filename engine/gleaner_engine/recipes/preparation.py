"""The first step of every recipe: settle what is seed, dev and pool, and cut the pool into shards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest, digest_of
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.search.recognizer import GROUP_SECONDS, packed_groups

_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT_SECONDS = 1200


@dataclass(frozen=True)
class Prepared:
    transcribed: Digest
    """A `Corpus` without its pool, so that more pool doesn't mean training the seed again."""
    shards: tuple[Digest, ...]
    """The pool, as artifacts of `list[Utterance]`."""
    seed_seconds: float
    dev_seconds: float
    pool_seconds: float
    dev_is_held_out: bool
    warnings: tuple[Rejection, ...]


@step(version=1)
def prepare(workspace: Workspace, corpus: Digest, has_model: bool) -> Prepared:
    given = artifacts.load(workspace.blobs, Corpus, corpus)
    dev = _in_order(utterance for utterance in given.dev if utterance.words)
    seed = _in_order(utterance for utterance in given.seed if utterance.words)
    is_dev = overlaps(dev)
    reason = "It is in the dev set too, so it is left out of training."
    warnings = tuple(Rejection(utterance.audio, reason) for utterance in seed if is_dev(utterance.span))
    seed = tuple(utterance for utterance in seed if not is_dev(utterance.span))
    if not seed and not has_model:
        raise InputError(
            "Every seed utterance is in the dev set too. Give a dev set of other recordings, or none."
            if warnings
            else "The seed is empty. Add some audio with its transcripts: ten minutes is a good start."
        )
    is_held_out = bool(seed) and not dev
    if is_held_out:
        seed, dev = hold_out(seed)

    pool = _in_order(given.pool)
    texts, lexicons = (tuple(sorted(set(digests))) for digests in (given.texts, given.lexicons))
    transcribed = replace(given, seed=seed, dev=dev, pool=(), texts=texts, lexicons=lexicons)
    shards = ([u for group in groups for u in group] for groups in packed_groups(pool, GROUP_SECONDS / 2))
    return Prepared(
        transcribed=artifacts.save(workspace.blobs, Corpus, transcribed),
        shards=tuple(artifacts.save(workspace.blobs, list[Utterance], shard) for shard in shards),
        seed_seconds=_seconds(seed),
        dev_seconds=_seconds(dev),
        pool_seconds=_seconds(pool),
        dev_is_held_out=is_held_out,
        warnings=warnings,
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
    lots = [int(digest_of(utterance.span.key.encode())[:12], 16) / 16**12 for utterance in seed]
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT_SECONDS / _seconds(seed))
    highest = min(max(share, min(lots)), sorted(lots)[len(lots) // 2 - 1])  # At least one, at most half.
    drawn = list(zip(seed, lots, strict=True))
    return tuple(u for u, lot in drawn if lot > highest), tuple(u for u, lot in drawn if lot <= highest)


def overlaps(utterances: Iterable[Utterance]) -> Callable[[Span], bool]:
    """A test of whether a span shares any audio with these utterances."""
    by_signal = defaultdict(list)
    for utterance in utterances:
        by_signal[utterance.span.recording, utterance.span.channel].append(utterance.span)

    def shares_audio(span: Span) -> bool:
        others = by_signal.get((span.recording, span.channel), ())
        return any(other.start_ms < span.end_ms and span.start_ms < other.end_ms for other in others)

    return shares_audio


def _in_order(utterances: Iterable[Utterance]) -> tuple[Utterance, ...]:
    """One for each span, in an order that the audio alone decides."""
    ordered = sorted(utterances, key=lambda u: (u.span.key, u.audio, u.speaker or "", u.text or ""))
    return tuple({utterance.span: utterance for utterance in ordered}.values())


def _seconds(utterances: Iterable[Utterance]) -> float:
    return round(sum(utterance.span.seconds for utterance in utterances), 3)
