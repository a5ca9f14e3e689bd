"""What a model file says about itself, readable without loading the model."""

from collections.abc import Iterable
from dataclasses import dataclass

from gleaner_engine.blobs import Digest

Groups = tuple[tuple[str, ...], ...]
"""Units that are modelled as one, under the name of the first."""
Joins = tuple[tuple[str, str], ...]
"""Neighbours in a word that become one unit, in this order. Its name is theirs, with a space between."""

USUAL_STATES = 3
"""Of a unit, unless a search has chosen otherwise."""
_NOISE = 0.02
"""The share by which errors on a dev set of a few thousand words differ between equally good models."""


@dataclass(frozen=True)
class Score:
    """Edit distances from people's transcripts. Characters include the spaces between words."""

    word_errors: int
    words: int
    character_errors: int
    characters: int

    @property
    def wer(self) -> float:
        return 100 * self.word_errors / max(self.words, 1)

    @property
    def cer(self) -> float:
        return 100 * self.character_errors / max(self.characters, 1)

    def error(self, character_weight: float = 0.5) -> float:
        """One figure to lower. Characters count too, since some scripts have no spaces."""
        return self.wer + character_weight * self.cer

    def gain_over(self, other: "Score") -> float:
        """The share of the other's errors that this removes: the mean of that for words and characters."""
        return sum(self._gains_over(other)) / 2

    def is_no_worse_than(self, other: "Score") -> bool:
        """One kind of error may rise a little, if the other falls by more."""
        return self.gain_over(other) >= 0 and min(self._gains_over(other)) >= -_NOISE

    def _gains_over(self, other: "Score") -> list[float]:
        pairs = (self.wer, other.wer), (self.cer, other.cer)
        return [(theirs - own) / max(theirs, 1e-9) for own, theirs in pairs]


@dataclass(frozen=True)
class UnitSettings:
    """What a unit search chose. GMM systems that are trained from this model take it over."""

    states: tuple[tuple[str, int], ...] = ()
    """Each unit's number of emitting states."""
    groups: Groups = ()
    joins: Joins = ()
    gaussians: int = 1
    """For each state."""
    insertion_penalty: float = 0.0
    """Of phone recognition, in log likelihood for each phone."""

    def states_of(self, units: Iterable[str]) -> list[int]:
        """Silence has the empty name. A unit that the search never saw has the usual number."""
        searched = dict(self.states)
        return [searched.get(unit, USUAL_STATES) for unit in units]


@dataclass(frozen=True)
class Card:
    recipe: str
    human_seconds: float
    """Audio trained on with people's transcripts."""
    machine_seconds: float
    """Audio trained on with a model's transcripts."""
    parents: tuple[Digest, ...] = ()
    dev: Score | None = None
    """On the dev set of the round that made the model."""
    units: UnitSettings | None = None
    phone_map: tuple[tuple[str, str], ...] = ()
    """The IPA of units, where the user gave it."""
