"""Any recognisers as one: each searches as it would alone, and their lattices vote."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.search.combination import EVEN_VOTE, Ballot, combine
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.multi_pass import MultiPassRecognizer
from gleaner_engine.search.recognizer import groups_for

Voter: TypeAlias = HmmRecognizer | CtcRecognizer | MultiPassRecognizer


@dataclass(frozen=True, eq=False)
class CombinedRecognizer:
    voters: tuple[Voter, ...]
    """The first gives the language model and the units, and says who is one speaker."""
    shares: tuple[float, ...]
    weights: Weights = EVEN_VOTE

    def __post_init__(self) -> None:
        if len(self.shares) != len(self.voters) or min(self.shares) <= 0:
            raise ValueError("each voter needs a positive share")

    @property
    def language_model(self) -> NgramModel:
        return self.voters[0].language_model

    @property
    def character_weight(self) -> float:
        return max(voter.character_weight for voter in self.voters)

    def units_of(self, word: str) -> tuple[str, ...]:
        return self.voters[0].units_of(word)

    def groups(self, utterances: Iterable[Utterance], cache: FeatureCache) -> list[list[Utterance]]:
        return groups_for(self.voters[0], utterances, cache)

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        return self.vote([voter.recognize(spans, cache) for voter in self.voters])

    def vote(self, by_voter: Sequence[Sequence[Lattice]]) -> list[Lattice]:
        readings = [voter.weights for voter in self.voters]
        return [
            combine(list(map(Ballot, lattices, readings, self.shares)), self.weights, self.units_of)
            for lattices in zip(*by_voter, strict=True)
        ]
