"""What a round leaves behind, for `gleaner run` to write out and for the workers to record."""

from dataclasses import dataclass

from gleaner_engine.blobs import Digest
from gleaner_engine.card import Card, Score
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.recipes.runner import Json
from gleaner_engine.selection.promise import Promise

SEED_MODEL = "the seed model"
"""The name of the version that no untranscribed audio trained."""


@dataclass(frozen=True)
class Version:
    """A model that the round trained or started from."""

    model: Digest
    card: Card
    dev: Score | None
    """On this round's dev set. There is none if that is empty, or if the model can't be scored on it."""
    promoted: bool
    name: str = "the model"


@dataclass(frozen=True)
class Shard:
    hypotheses: Digest
    """An artifact of `list[Hypothesis]`."""
    decisions: Digest
    """An artifact of `list[Decision]`, one for each hypothesis."""


@dataclass(frozen=True)
class Cut:
    """A long span, and the utterances that took its place."""

    whole: Span
    pieces: Digest
    """An artifact of `list[Utterance]`, in order of time. Those without text are pool."""
    matched_share: float | None = None
    """Of its transcript's words, if it has one."""
    letters: Digest | None = None
    """Which transcript that was, by `letters_digest`."""

    @property
    def is_lasting(self) -> bool:
        """A transcript that mostly didn't match stays whole, for a round with a better aligner."""
        return self.matched_share is None or self.matched_share >= 0.7


@dataclass(frozen=True)
class Outcome:
    versions: tuple[Version, ...]
    """Oldest first. The first is the seed model, or the model that the round was given."""
    final: Digest
    """The last version that was promoted."""
    shards: tuple[Shard, ...]
    """The final model's transcripts of the pool: one for each distinct span, or piece of a long one."""
    promise: Promise
    max_error: float
    report: Json
    """Figures and seconds for each step, and `warnings`: a list of `{"file", "reason"}`."""
    cuts: tuple[Cut, ...] = ()
    vote: Digest | None = None
    """The version that gave `shards`, if that is the final model voting with other recognisers."""
