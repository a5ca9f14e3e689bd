"""What a model file says about itself, readable without loading the model."""

from dataclasses import dataclass

from gleaner_engine.blobs import Digest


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

    def is_no_worse_than(self, other: "Score") -> bool:
        return self.wer <= other.wer and self.cer <= other.cer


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
