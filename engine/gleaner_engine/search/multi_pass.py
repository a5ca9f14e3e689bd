"""The multi-pass paper's section 6: three stages that adapt, decode and vote, each on better words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeAlias

from gleaner_engine.card import Score
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.voice import Voice
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.search.adaptive_system import AdaptiveSystem, Listener, Search
from gleaner_engine.search.beam_search import Beams, Decoder, require_fit
from gleaner_engine.search.combination import EVEN_VOTE, Ballot, combine
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.recognizer import speaker_groups
from gleaner_engine.search.supervision import Aligner, Supposed, by_posterior
from gleaner_engine.segmentation.voices import with_speakers

Passes: TypeAlias = dict[str, list[Lattice]]
"""Each pass's lattices of some spans, by its name in the paper's table 2."""

_EFFORT = (0.2, 0.25, 0.6)
"""The share of the tokens that each stage searches with. Earlier ones only teach the next."""


@dataclass(frozen=True, eq=False)
class MultiPassRecognizer:
    systems: tuple[AdaptiveSystem, ...]
    lexicons: tuple[Lexicon, ...]
    """Of the same words, in each phone set."""
    language_model: NgramModel
    early_language_model: NgramModel | None
    """For the first two stages, if the last has found text too."""
    search_weights: Weights
    beams: Beams
    later_shift_ms: int
    reading: Weights
    """How the last stage's lattices are read for its vote."""
    weights: Weights = EVEN_VOTE
    scores: tuple[tuple[str, Score], ...] = ()
    """Each pass's, on the dev set that tuned it."""
    character_weight: ClassVar[float] = 0.5

    def __post_init__(self) -> None:
        for system in self.systems:
            require_fit(self.lexicons[system.phone_set], system.normalized.hmm_set, self.language_model)
        if len({system.front_end for system in self.systems}) != 2 or not 5 <= self.later_shift_ms <= 10:
            raise ValueError("it needs two front ends, and a frame shift of 5 to 10 ms")

    def units_of(self, word: str) -> tuple[str, ...]:
        return self.lexicons[0].pronunciations.get(word, [()])[0]

    def groups(self, utterances: Iterable[Utterance], cache: FeatureCache) -> list[list[Utterance]]:
        given = {named: own for own, named in with_speakers(utterances, cache).items()}
        return [[given[named] for named in group] for group in speaker_groups(given)]

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        return self.last_vote(self.passes(spans, cache))

    def passes(self, spans: Sequence[Span], cache: FeatureCache) -> Passes:
        """All but the last vote."""
        voice, passes = Voice(spans, cache), Passes()
        listeners = [
            Listener(system, aligner, voice)
            for system, aligner in zip(self.systems, self._aligners, strict=True)
        ]
        front_ends = list(dict.fromkeys(system.front_end for system in self.systems))

        def voted(name: str, names: Sequence[str]) -> list[Supposed]:
            passes[name] = self._vote([passes[own] for own in names], self.search_weights, EVEN_VOTE)
            return [by_posterior(slots, EVEN_VOTE) for slots in passes[name]]

        for name, listener, search in zip(self.names(1), listeners, self._searches(1), strict=True):
            passes[name] = listener.decode_incrementally(search)
        heard = {
            kind: voted(
                f"1-{number}",
                [n for n, own in zip(self.names(1), self.systems, strict=True) if own.front_end == kind],
            )
            for number, kind in enumerate(front_ends, 1)
        }
        for name, listener, search in zip(self.names(2), listeners, self._searches(2), strict=True):
            [other] = set(front_ends) - {listener.system.front_end}
            passes[name] = listener.decode_adapted(search, heard[other], self.later_shift_ms)
        agreed = voted("2", self.names(2))
        for name, listener, search in zip(self.names(3), listeners, self._searches(3), strict=True):
            passes[name] = listener.decode_adapted(search, agreed, self.later_shift_ms)
        return passes

    def last_vote(self, passes: Passes) -> list[Lattice]:
        return self._vote([passes[name] for name in self.names(3)], self.reading, self.weights)

    def names(self, stage: int) -> list[str]:
        return [f"{stage}{chr(ord('a') + number)}" for number in range(len(self.systems))]

    def weights_of(self, name: str) -> Weights:
        """How a pass's lattices are read."""
        if name[-1].isalpha():
            return self.reading if name in self.names(3) else self.search_weights
        return self.weights if name == "3" else EVEN_VOTE

    def _vote(self, by_system: Sequence[list[Lattice]], reading: Weights, weights: Weights) -> list[Lattice]:
        return [
            combine([Ballot(own, reading) for own in lattices], weights, self.units_of)
            for lattices in zip(*by_system, strict=True)
        ]

    def _searches(self, stage: int) -> list[Search]:
        beams = replace(self.beams, most_tokens=int(_EFFORT[stage - 1] * self.beams.most_tokens) + 1)
        return [
            Search(early if stage < 3 else last, self.search_weights, beams) for early, last in self._decoders
        ]

    @cached_property
    def _decoders(self) -> list[tuple[Decoder, Decoder]]:
        decoders = []
        for system in self.systems:
            parts = self.lexicons[system.phone_set], system.normalized.hmm_set
            last = Decoder(*parts, self.language_model)
            decoders.append(
                (Decoder(*parts, self.early_language_model) if self.early_language_model else last, last)
            )
        return decoders

    @cached_property
    def _aligners(self) -> list[Aligner]:
        return [Aligner(self.lexicons[own.phone_set], own.normalized.hmm_set) for own in self.systems]
