"""The steps that make models of other recognisers' transcripts: alone, or voting with a model of our own."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.corpus.hypotheses import GivenSystem, GivenTranscript
from gleaner_engine.corpus.unspaced import split_words
from gleaner_engine.corpus.utterance import Corpus, Utterance
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.text import joined, text_of
from gleaner_engine.model import Member, Model, System, dump_model
from gleaner_engine.recipes.evaluation import Scored
from gleaner_engine.recipes.language import given_pronunciations, sentences
from gleaner_engine.recipes.preparation import sample
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting, stored_model
from gleaner_engine.search.combination import Voting
from gleaner_engine.search.combined_recognizer import CombinedRecognizer, Voter
from gleaner_engine.search.given import given_recognizer
from gleaner_engine.segmentation.word_times import align_words
from gleaner_engine.transcript import GIVEN_RECIPE, Hypothesis, Token

_USUAL_CONFIDENCE = 0.8
"""Of a word that came without one."""
_UNTESTED_SHARE = 0.5
"""The vote of a model that no dev has tested. It casts doubt on a given word, but can't overrule it."""
_LEAST_DEV_COVER = 0.8
"""Of the share of the pool that a system covers, how much of dev it must cover to be tested there."""


class _Word(NamedTuple):
    middle_ms: int
    channel: int
    token: Token
    is_timed: bool


@dataclass(frozen=True)
class Placed:
    """A system's words in the corpus's utterances."""

    timed: tuple[Digest, ...]
    untimed: tuple[Digest, ...]
    """Both are artifacts of `list[Hypothesis]`. In these, words have times guessed from their lengths."""
    name: str
    pool_share: float
    is_testable: bool

    @property
    def warnings(self) -> list[Rejection]:
        if not self.pool_share:
            return [Rejection(self.name, "It has no words for the pool, so it is not used.")]
        reason = (
            "It has no words for dev, or the seed that dev is held out of, so it can't be calibrated. "
            "Models learn from it, but its words aren't selected. Add its output for that audio."
        )
        return [] if self.is_testable else [Rejection(self.name, reason)]


@step(version=1)
def place_words(workspace: Workspace, system: Digest, transcribed: Digest, pool: Sequence[Digest]) -> Placed:
    """One that covers only part of the pool keeps as small a part of dev, so that dev is like the pool."""
    blobs, corpus = workspace.blobs, artifacts.load(workspace.blobs, Corpus, transcribed)
    transcripts = {own.recording: own for own in artifacts.load(blobs, GivenSystem, system).transcripts}
    known = {own.word for own in given_pronunciations(corpus, blobs)}
    parts: dict[bool, list[Digest]] = {True: [], False: []}
    words_of = lru_cache(maxsize=64)(lambda recording: _words_of(transcripts[recording], known))

    def place(utterances: Sequence[Utterance]) -> float:
        """Returns the seconds that have words."""
        found = [_hypothesis(own, words_of(own.span.recording)) for own in utterances]
        for is_timed, digests in parts.items():
            if some := [own for own, has_times in found if has_times == is_timed]:
                digests.append(artifacts.save(blobs, list[Hypothesis], some))
        return _seconds([own.utterance for own, _ in found if own.tokens])

    def covered(utterances: Sequence[Utterance]) -> list[Utterance]:
        return [own for own in utterances if own.span.recording in transcripts]

    seconds = covered_seconds = worded_seconds = 0.0
    for shard in reporting(workspace, pool, pool):
        utterances = artifacts.load(blobs, list[Utterance], shard)
        seconds, covered_seconds = (
            seconds + _seconds(utterances),
            covered_seconds + _seconds(covered(utterances)),
        )
        worded_seconds += place(covered(utterances))
    share, dev = covered_seconds / seconds if worded_seconds else 0.0, covered(corpus.dev)
    wanted = share * _seconds(corpus.dev)
    is_testable = bool(dev) and _seconds(dev) >= _LEAST_DEV_COVER * wanted
    place([*sample(dev, wanted + 1e-3), *covered(corpus.seed)])
    name = min(own.file for own in transcripts.values())
    return Placed(tuple(parts[True]), tuple(parts[False]), name, share, is_testable)


@step(version=1)
def time_words(workspace: Workspace, model: Digest, untimed: Digest) -> Digest:
    """The same hypotheses, with the times of a forced alignment wherever one is found."""
    hypotheses = {
        replace(own.utterance, text=" ".join(token.word for token in own.tokens)): own
        for own in artifacts.load(workspace.blobs, list[Hypothesis], untimed)
    }
    aligned = align_words(
        stored_model(workspace, model), hypotheses, feature_cache(workspace), workspace.threads
    )
    for utterance, words in reporting(workspace, aligned, hypotheses):
        if words:
            pairs = zip(hypotheses[utterance].tokens, words, strict=True)
            tokens = tuple(replace(token, start_ms=own.start_ms, end_ms=own.end_ms) for token, own in pairs)
            hypotheses[utterance] = replace(hypotheses[utterance], tokens=tokens)
    return artifacts.save(workspace.blobs, list[Hypothesis], list(hypotheses.values()))


@step(version=1)
def join_given(
    workspace: Workspace, systems: Sequence[Sequence[Digest]], transcribed: Digest, model: Digest | None
) -> Scored:
    """A model in which the systems vote evenly, with each of `model`'s members if there is one."""
    blobs, given, seconds = workspace.blobs, list[Voter](), 0.0
    text = joined([sentences(artifacts.load(blobs, Corpus, transcribed), blobs), text_of([()])])
    unigrams = estimate(text, text.symbols, 1)
    for parts in systems:
        found = {
            own.utterance.span: own for part in parts for own in artifacts.load(blobs, list[Hypothesis], part)
        }
        seconds = max(seconds, round(sum(span.seconds for span in found), 2))
        given.append(given_recognizer(list(found.values()), unigrams))
    voting_model = Model(Card(GIVEN_RECIPE, 0.0, seconds), (Member(_vote((), 1, given)),))
    if model is not None:
        own = stored_model(workspace, model)
        share = 1 if own.card.dev else _UNTESTED_SHARE
        # Each witness votes too, so that confidence hears whether the systems agree.
        voting = (
            replace(one, recognizer=_vote(_voters(one.recognizer), share, given)) for one in own.members
        )
        card = Card(GIVEN_RECIPE, own.card.human_seconds, max(own.card.machine_seconds, seconds), (model,))
        voting_model = Model(card, (*own.members, *voting), learned=own.learned)
    return Scored(blobs.put(dump_model(voting_model)), voting_model.card, None)


def _voters(recognizer: System) -> tuple[Voter, ...]:
    return recognizer.voters if isinstance(recognizer, CombinedRecognizer) else (recognizer,)


def _vote(ours: Sequence[Voter], our_share: float, given: Sequence[Voter]) -> System:
    shares = (*(our_share / len(ours) for _ in ours), *(1.0 for _ in given))
    return CombinedRecognizer((*ours, *given), Voting(shares)) if len(shares) > 1 else given[0]


def _words_of(transcript: GivenTranscript, known: Collection[str]) -> list[_Word]:
    """In order. Words that came without their own times share their line's by their lengths."""
    found = []
    for said in transcript.said:
        assert said.end_ms is not None
        words = split_words(said.text, known).split()
        letters = [0, *accumulate(len(word) + 1 for word in words)]
        marks = (said.start_ms + (said.end_ms - said.start_ms) * own // letters[-1] for own in letters)
        confidence = _USUAL_CONFIDENCE if said.confidence is None else said.confidence
        for word, times in zip(words, pairwise(marks), strict=True):
            found.append(
                _Word(sum(times) // 2, said.channel, Token(word, (), *times, confidence), len(words) == 1)
            )
    return sorted(found, key=lambda own: own.middle_ms)


def _hypothesis(utterance: Utterance, words: Sequence[_Word]) -> tuple[Hypothesis, bool]:
    """The words whose middles are in the utterance, and whether they all came with their own times."""
    span, tokens, reached_ms = utterance.span, [], utterance.span.start_ms
    first, end = (
        bisect_left(words, ms, key=lambda own: own.middle_ms) for ms in (span.start_ms, span.end_ms)
    )
    within = [own for own in words[first:end] if own.channel == span.channel or not span.alone]
    for own in within:
        start_ms = min(max(own.token.start_ms, reached_ms), span.end_ms - 1)
        reached_ms = min(max(own.token.end_ms, start_ms + 1), span.end_ms)
        tokens.append(replace(own.token, start_ms=start_ms, end_ms=reached_ms))
    return Hypothesis(replace(utterance, text=None), tuple(tokens), 0.0), all(own.is_timed for own in within)


def _seconds(utterances: Sequence[Utterance]) -> float:
    return sum(own.span.seconds for own in utterances)
