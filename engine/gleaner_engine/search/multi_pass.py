"""The multi-pass paper's section 6: three stages that adapt, decode and vote, each on better words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from gleaner_engine.card import Score
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.features.voice import Voice
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.search.adaptive_system import AdaptiveSystem, Listener, Search, Speaker
from gleaner_engine.search.beam_search import Beams, Decoder, require_fit, shared_decoder
from gleaner_engine.search.combination import Voting, ballots_of
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.recognizer import speaker_groups
from gleaner_engine.search.supervision import Aligner, Supposed, supposed
from gleaner_engine.segmentation.voices import with_speakers

STAGES = (1, 2, 3)
FIRST_WEIGHTS = Weights(lm_weight=22.0, word_penalty=1.0)
"""The first stage searches with these, and each later one with those that read the stage before it."""
_EFFORT = (0.4, 0.5, 0.8)
"""The share of the tokens that each stage searches with. Earlier ones only teach the next."""


@dataclass(frozen=True)
class Stage:
    readings: tuple[Weights, ...]
    """For each system's lattices."""
    voting: Voting


@dataclass(frozen=True)
class Heard:
    """What a stage leaves, for each system: its lattices of a speaker's spans, and what it knows of them."""

    lattices: list[list[Lattice]]
    speakers: list[Speaker]


@dataclass(frozen=True, eq=False)
class MultiPassRecognizer:
    systems: tuple[AdaptiveSystem, ...]
    lexicons: tuple[Lexicon, ...]
    """Of the same words, in each phone set."""
    language_model: NgramModel
    early_language_model: NgramModel | None
    """For the first two stages, if the last has found text too."""
    stages: tuple[Stage, ...]
    beams: Beams
    later_shift_ms: int
    scores: tuple[tuple[str, Score], ...] = ()
    """Each pass's, by its name in the paper's table 2, on the dev set that tuned it."""
    character_weight: ClassVar[float] = 0.5

    def __post_init__(self) -> None:
        for system in self.systems:
            require_fit(self.lexicons[system.phone_set], system.normalized.hmm_set, self.language_model)
        sizes = [(len(stage.readings), len(stage.voting.shares)) for stage in self.stages]
        if sizes != [(len(self.systems),) * 2] * len(STAGES) or len(self.families) != 2:
            raise ValueError("it needs two front ends, and three stages that read every system")
        if not 5 <= self.later_shift_ms <= FRAME_MS:
            raise ValueError("its frame shift is out of range")

    @property
    def weights(self) -> Weights:
        return self.stages[-1].voting.weights

    @cached_property
    def families(self) -> list[list[int]]:
        """The systems of each front end."""
        kinds = [system.front_end for system in self.systems]
        return [[n for n, own in enumerate(kinds) if own == kind] for kind in dict.fromkeys(kinds)]

    def units_of(self, word: str) -> tuple[str, ...]:
        return self.lexicons[0].pronunciations.get(word, [()])[0]

    def groups(self, utterances: Iterable[Utterance], cache: FeatureCache) -> list[list[Utterance]]:
        given = {named: own for own, named in with_speakers(utterances, cache).items()}
        return [[given[named] for named in group] for group in speaker_groups(given)]

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        voice = Voice(spans, cache)
        heard = self.first_stage(voice)
        for number in STAGES[1:]:
            heard = self.later_stage(number, voice, heard, self.stages[number - 2])
        return self.vote(self.stages[-1], heard.lattices, range(len(self.systems)))

    def first_stage(self, voice: Voice) -> Heard:
        listeners = self._listeners(voice, [Speaker()] * len(self.systems))
        searches = self._searches(1, [FIRST_WEIGHTS] * len(self.systems))
        lattices = [own.decode_incrementally(search) for own, search in zip(listeners, searches, strict=True)]
        return Heard(lattices, [listener.speaker for listener in listeners])

    def later_stage(self, number: int, voice: Voice, heard: Heard, before: Stage) -> Heard:
        """In the second, each front end learns from the other. In the third, all learn from all."""
        everyone, said = list(range(len(self.systems))), dict[int, list[Supposed]]()
        lessons = zip(self.families, self.families[::-1], strict=True) if number == 2 else [(everyone,) * 2]
        for pupils, teachers in lessons:
            voted = self.vote(before, heard.lattices, teachers)
            words = [supposed(own, before.voting.weights) for own in voted]
            said |= dict.fromkeys(pupils, words)
        listeners, searches = self._listeners(voice, heard.speakers), self._searches(number, before.readings)
        lattices = [listeners[n].decode_adapted(searches[n], said[n], self.later_shift_ms) for n in everyone]
        return Heard(lattices, [listener.speaker for listener in listeners])

    def vote(self, stage: Stage, lattices: Sequence[list[Lattice]], voters: Sequence[int]) -> list[Lattice]:
        ballots = [ballots_of(lattices[voter], stage.readings[voter]) for voter in voters]
        return stage.voting.among(voters).each(ballots, self.units_of)

    def _listeners(self, voice: Voice, speakers: Sequence[Speaker]) -> list[Listener]:
        return [Listener(*own, voice) for own in zip(self.systems, self._aligners, speakers, strict=True)]

    def _searches(self, stage: int, weights: Sequence[Weights]) -> list[Search]:
        beams = replace(self.beams, most_tokens=int(_EFFORT[stage - 1] * self.beams.most_tokens) + 1)
        decoders = (last if stage == STAGES[-1] else early for early, last in self._decoders)
        return [Search(*own, beams) for own in zip(decoders, weights, strict=True)]

    @cached_property
    def _decoders(self) -> list[tuple[Decoder, Decoder]]:
        models = self.early_language_model or self.language_model, self.language_model
        parts = [(self.lexicons[own.phone_set], own.normalized.hmm_set) for own in self.systems]
        return [(shared_decoder(*own, models[0]), shared_decoder(*own, models[1])) for own in parts]

    @cached_property
    def _aligners(self) -> list[Aligner]:
        return [Aligner(self.lexicons[own.phone_set], own.normalized.hmm_set) for own in self.systems]


def untuned_stages(systems: int) -> tuple[Stage, ...]:
    return (Stage((FIRST_WEIGHTS,) * systems, Voting((1.0,) * systems)),) * len(STAGES)
