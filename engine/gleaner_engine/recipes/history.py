"""The models that a round has made or been given, and the rule that promotes one."""

from gleaner_engine.card import Score
from gleaner_engine.recipes.evaluation import Scored
from gleaner_engine.recipes.outcome import Version
from gleaner_engine.transcript import GIVEN_RECIPE


class History:
    """The versions so far, and which of them is current."""

    def __init__(self) -> None:
        self.versions: list[Version] = []

    @property
    def current(self) -> Version:
        return next(version for version in reversed(self.versions) if version.promoted)

    def is_worthy(self, candidate: Scored) -> bool:
        """No worse than its parent, or than the current model."""
        versions = [self.versions[-1], self.current] if self.versions else []
        # Another recogniser's stored transcripts can't hear new audio, so they are no rival.
        rivals = [own.dev for own in versions if own.card.recipe != GIVEN_RECIPE]
        return all(
            rival is None or (candidate.dev and candidate.dev.is_no_worse_than(rival)) for rival in rivals
        )

    def offer(self, name: str, candidate: Scored, is_forced: bool = False) -> None:
        is_promoted = is_forced or self.is_worthy(candidate)
        self.versions.append(Version(candidate.model, candidate.card, candidate.dev, is_promoted, name))


def gain(before: Score | None, after: Score | None) -> float:
    return after.gain_over(before) if before and after else 0.0
