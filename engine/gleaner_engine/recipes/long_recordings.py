"""The steps before every recipe that cut long recordings, so that a recipe sees only short utterances."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from gleaner_engine import artifacts
from gleaner_engine.blobs import Blobs, Digest
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.spans import Coverage
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.model import Single
from gleaner_engine.recipes.outcome import Cut
from gleaner_engine.recipes.preparation import in_order, save_shards
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.scout import train_scout
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import feature_cache, report_between, stored_model
from gleaner_engine.segmentation.as_typed import letters_digest
from gleaner_engine.segmentation.matching import left_out, match_transcript, with_the_rest
from gleaner_engine.segmentation.passages import holds_speech, is_long, signal_key
from gleaner_engine.segmentation.rough import rough_pieces
from gleaner_engine.segmentation.splitting import can_split, passages_of, split_passages

_PACK_SECONDS = 600
"""Shorter recordings share a call."""
_LEAST_SCOUT_SECONDS = 60
_MOST_ROUGH_PACKS = 3
_FAIR_SHARE, _FULL_SHARE, _LEAST_GAIN = 0.5, 0.97, 0.02
"""Of the words: what an aligner that works matches, what is enough, and what is worth another pass."""
_MOST_PASSES = 4


@dataclass(frozen=True)
class CutCorpus:
    corpus: Digest
    cuts: tuple[Cut, ...] = ()
    warnings: tuple[Rejection, ...] = ()


@dataclass(frozen=True)
class Found:
    """A corpus's long spans, in packs of whole signals: artifacts of `list[Utterance]`."""

    transcribed: tuple[Digest, ...]
    pool: tuple[Digest, ...]
    clips: Digest
    """A `Corpus` of the short seed, with what says how its words sound."""
    clip_seconds: float
    gaps: tuple[Digest, ...] = ()
    """Packs of the short stretches between annotations, most of which are only pauses."""


@dataclass(frozen=True)
class Parts:
    whole: Utterance
    parts: list[Utterance]


@dataclass(frozen=True)
class Passages:
    parts: Digest
    """An artifact of `list[Parts]`."""
    shards: tuple[Digest, ...]
    """The passages that are long enough to split, if they have no transcript."""


@dataclass(frozen=True)
class Matched:
    parts: Digest
    """An artifact of `list[Parts]`."""
    pieces: Digest
    """Those that have words, as one `list[Utterance]`."""
    words: int
    matched_words: int


def cut_long_recordings(
    plan: Plan, corpus: Digest, start: Digest | None, parameters: SegmentingParameters, is_blind: bool
) -> CutCorpus:
    """If it `is_blind`, `start` splits the pool, so that no transcript has a say in that."""
    found = plan.one("Looking for long recordings", find_long(corpus))
    if not (found.transcribed or found.pool or found.gaps):
        return CutCorpus(corpus)
    pauses = plan.each("Listening between annotations", [find_pauses(pack) for pack in found.gaps])
    packs = [*found.transcribed, *found.pool]
    heard = plan.each("Finding speech and speakers", [find_speech(pack, parameters) for pack in packs])
    transcribed, pool = heard[: len(found.transcribed)], heard[len(found.transcribed) :]
    matched = _align(plan, found, transcribed, start, parameters) if transcribed else []

    shards, split = [shard for own in pool for shard in own.shards], []
    if shards:
        training = train_scout(found.clips, [own.pieces for own in matched], is_rough=False)
        trained = None if is_blind else plan.one("Training a model for a first decode", training)
        if scout := trained or start:
            split = plan.each("Segmenting", [split_at_pauses(scout, own, parameters) for own in shards])
    parts = [*(own.parts for own in matched), *(own.parts for own in pool), *pauses]
    return plan.one("Cutting long recordings", replace_long(corpus, parts, split, start is not None))


def _align(
    plan: Plan,
    found: Found,
    packs: Sequence[Passages],
    start: Digest | None,
    parameters: SegmentingParameters,
) -> list[Matched]:
    """Find a model that matches much of the text, and train it again on what it matched while that helps."""

    def trained(pieces: Sequence[Digest], is_rough: bool = False) -> Digest | None:
        return plan.one("Training an aligner", train_scout(found.clips, pieces, is_rough))

    def matched_by(model: Digest | None) -> list[Matched]:
        return plan.each("Aligning transcripts", [match(model, own.parts, parameters) for own in packs])

    def first_models() -> Iterator[Digest | None]:
        if found.clip_seconds >= _LEAST_SCOUT_SECONDS:
            yield trained([])
        if start:
            yield start
        rough = [align_roughly(own.parts) for own in packs[:_MOST_ROUGH_PACKS]]
        yield trained(plan.each("Aligning transcripts roughly", rough), is_rough=True)

    best: list[Matched] = []
    for model in first_models():
        best = max(matched_by(model), best, key=_share)
        if _share(best) >= _FAIR_SHARE:
            break
    for _ in range(_MOST_PASSES):
        if not 0 < (before := _share(best)) < _FULL_SHARE:
            break
        best = max(best, matched_by(trained([own.pieces for own in best])), key=_share)
        if _share(best) < before + _LEAST_GAIN:
            break
    return best


def _share(matched: Sequence[Matched]) -> float:
    return sum(own.matched_words for own in matched) / max(sum(own.words for own in matched), 1)


@step(version=2)
def find_long(workspace: Workspace, corpus: Digest) -> Found:
    blobs, given = workspace.blobs, artifacts.load(workspace.blobs, Corpus, corpus)
    clips = in_order(own for own in given.seed if own.words and not is_long(own))
    sounds = replace(
        given, seed=clips, dev=(), pool=(), texts=(), arpa=None, lexicons=tuple(sorted(set(given.lexicons)))
    )
    annotated = {
        own.span.recording for own in (*given.seed, *given.dev, *given.pool) if own.text or own.speaker
    }
    gaps = [
        own for own in given.pool if own.span.recording in annotated and not (own.speaker or is_long(own))
    ]
    return Found(
        transcribed=tuple(
            _packs(blobs, [own for own in (*given.seed, *given.dev) if own.words and is_long(own)])
        ),
        pool=tuple(_packs(blobs, [own for own in given.pool if is_long(own)])),
        clips=artifacts.save(blobs, Corpus, sounds),
        clip_seconds=sum(own.span.seconds for own in clips),
        gaps=tuple(_packs(blobs, gaps)),
    )


def _packs(blobs: Blobs, utterances: Sequence[Utterance]) -> Iterator[Digest]:
    pack: list[Utterance] = []
    for _, signal in groupby(in_order(utterances), signal_key):
        pack += signal
        if sum(own.span.seconds for own in pack) >= _PACK_SECONDS:
            yield artifacts.save(blobs, list[Utterance], pack)
            pack = []
    if pack:
        yield artifacts.save(blobs, list[Utterance], pack)


@step(version=2)
def find_speech(workspace: Workspace, pack: Digest, parameters: SegmentingParameters) -> Passages:
    blobs, cache = workspace.blobs, feature_cache(workspace)
    wholes = artifacts.load(blobs, list[Utterance], pack)
    found = passages_of(wholes, cache, parameters, workspace.threads, workspace.report)
    pool = (own for whole in wholes if not whole.words for own in found[whole])
    return Passages(
        artifacts.save(blobs, list[Parts], [Parts(*own) for own in found.items()]),
        save_shards(blobs, (own for own in pool if can_split(own, parameters))),
    )


@step(version=1)
def find_pauses(workspace: Workspace, pack: Digest) -> Digest:
    """An artifact of `list[Parts]`: the gaps that have no speech, and so no parts.

    Normalised by itself, a room's noise is as loud as a voice, and a model finds words in it.
    """
    gaps, cache, pauses = artifacts.load(workspace.blobs, list[Utterance], pack), feature_cache(workspace), []
    for done, gap in enumerate(gaps, 1):
        pauses += [] if holds_speech(gap.span, cache) else [Parts(gap, [])]
        workspace.report(done / len(gaps))
    return artifacts.save(workspace.blobs, list[Parts], pauses)


@step(version=2)
def split_at_pauses(
    workspace: Workspace, model: Digest, shard: Digest, parameters: SegmentingParameters
) -> Digest:
    """An artifact of `list[Parts]`: the segments of each passage."""
    passages, cache = artifacts.load(workspace.blobs, list[Utterance], shard), feature_cache(workspace)
    recognizer = stored_model(workspace, model).single
    split = split_passages(recognizer, passages, cache, parameters, workspace.threads, workspace.report)
    return artifacts.save(workspace.blobs, list[Parts], [Parts(*own) for own in split.items()])


@step(version=1)
def align_roughly(workspace: Workspace, passages: Digest) -> Digest:
    """An artifact of `list[Utterance]`."""
    cache = feature_cache(workspace)
    pieces = [
        piece
        for own, report in _each(workspace, passages)
        for piece in rough_pieces(own.whole, own.parts, cache, report)
    ]
    return artifacts.save(workspace.blobs, list[Utterance], pieces)


@step(version=3)
def match(
    workspace: Workspace, model: Digest | None, passages: Digest, parameters: SegmentingParameters
) -> Matched:
    recognizer, cache, found = _recognizer(workspace, model), feature_cache(workspace), []
    for own, report in _each(workspace, passages):
        given = own.whole, own.parts, cache, parameters, workspace.threads, report
        said = match_transcript(recognizer, *given) if recognizer else []
        found.append(Parts(own.whole, with_the_rest(own.whole, said, own.parts)))
    pieces = [piece for own in found for piece in own.parts if piece.words]
    return Matched(
        parts=artifacts.save(workspace.blobs, list[Parts], found),
        pieces=artifacts.save(workspace.blobs, list[Utterance], pieces),
        words=sum(len(own.whole.words) for own in found),
        matched_words=sum(len(piece.words) for piece in pieces),
    )


def _recognizer(workspace: Workspace, model: Digest | None) -> Single | None:
    try:
        return stored_model(workspace, model).single if model else None
    except InputError:  # The current model's encoder is gone. The recipe says so.
        return None


def _each(workspace: Workspace, passages: Digest) -> Iterator[tuple[Parts, Callable[[float], None]]]:
    found = artifacts.load(workspace.blobs, list[Parts], passages)
    for number, own in enumerate(found):
        yield own, report_between(workspace, (number / len(found), (number + 1) / len(found)))


@step(version=2)
def replace_long(
    workspace: Workspace, corpus: Digest, parts: Sequence[Digest], splits: Sequence[Digest], has_model: bool
) -> CutCorpus:
    """`parts` and `splits` are artifacts of `list[Parts]`: of the long spans, and of some of those parts."""
    blobs, given = workspace.blobs, artifacts.load(workspace.blobs, Corpus, corpus)
    split = {own.whole: own.parts for digest in splits for own in artifacts.load(blobs, list[Parts], digest)}
    pieces_of: dict[tuple[Span, bool], list[Utterance]] = {}
    cuts, warnings, untranscribed = [], [], []
    taken = Coverage(own.span for own in given.pool)
    for own in (own for digest in parts for own in artifacts.load(blobs, list[Parts], digest)):
        whole, pieces = own.whole, [piece for part in own.parts for piece in split.get(part, [part])]
        if whole.words:
            pieces = [piece for piece in pieces if piece.words or not taken.overlaps(piece.span)]
        pieces_of[whole.span, bool(whole.words)] = [p for p in pieces if p.words or not whole.words]
        share = sum(len(piece.words) for piece in pieces) / len(whole.words) if whole.words else None
        letters = letters_digest(whole.text) if whole.text else None
        cuts.append(Cut(whole.span, artifacts.save(blobs, list[Utterance], pieces), share, letters))
        if whole.words and cuts[-1].is_lasting:
            untranscribed += [piece for piece in pieces if not piece.words]
        if is_long(whole) and (reason := left_out(whole, pieces)):
            warnings.append(Rejection(whole.audio, reason))

    def cut(part: Sequence[Utterance]) -> tuple[Utterance, ...]:
        return tuple(piece for own in part for piece in pieces_of.get((own.span, bool(own.words)), [own]))

    result = replace(given, seed=cut(given.seed), dev=cut(given.dev), pool=(*cut(given.pool), *untranscribed))
    if given.seed and not result.seed and not has_model:
        raise InputError(
            f"No part of {given.seed[0].audio} could be matched with its transcript. Check that the two "
            "belong together and start at about the same place, or add some minutes of transcribed clips."
        )
    return CutCorpus(artifacts.save(blobs, Corpus, result), tuple(cuts), tuple(warnings))
