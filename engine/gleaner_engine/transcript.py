"""What a recogniser says about an utterance: strings and milliseconds, never ids or frames."""

from dataclasses import dataclass

from gleaner_engine.corpus.unspaced import join_words
from gleaner_engine.corpus.utterance import Utterance

GIVEN_RECIPE = "hypotheses"
"""The recipe of a model that holds other recognisers' words for certain audio, and can't hear any other."""


@dataclass(frozen=True, slots=True)
class Token:
    """A recognised word. Its times count from the start of the recording."""

    word: str
    units: tuple[str, ...]
    start_ms: int
    end_ms: int
    confidence: float


@dataclass(frozen=True, slots=True)
class Rival:
    """A word of the lattice that is not in the transcript. Its posterior is not calibrated."""

    word: str
    start_ms: int
    end_ms: int
    posterior: float


@dataclass(frozen=True, slots=True)
class Hypothesis:
    utterance: Utterance
    tokens: tuple[Token, ...]
    confidence: float
    """Once calibrated, the share of the line's true words that is expected to be right."""
    is_familiar: bool = True
    """False for audio unlike any that was checked, such as noise, music or another language."""
    rivals: tuple[Rival, ...] = ()
    unseen: tuple[str, ...] = ()
    """Those of its words and rivals that the model's language lacks."""

    @property
    def text(self) -> str:
        return join_words(token.word for token in self.tokens)
