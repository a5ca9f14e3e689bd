"""Any recognisers as one: each searches as it would alone, and their lattices vote."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.search.combination import Voting, ballots_of
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.given import GivenRecognizer
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.multi_pass import MultiPassRecognizer
from gleaner_engine.search.recognizer import groups_for

Voter: TypeAlias = HmmRecognizer | CtcRecognizer | MultiPassRecognizer | GivenRecognizer


@dataclass(frozen=True, eq=False)
class CombinedRecognizer:
    voters: tuple[Voter, ...]
    """The first gives the language model and the units, and says who is one speaker."""
    voting: Voting

    def __post_init__(self) -> None:
        if len(self.voting.shares) != len(self.voters):
            raise ValueError("each voter needs a share")

    @property
    def weights(self) -> Weights:
        return self.voting.weights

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
        ballots = [ballots_of(voter.recognize(spans, cache), voter.weights) for voter in self.voters]
        return self.voting.each(ballots, self.units_of)
