"""How other recognisers' transcripts enter a round: they vote with each model, to teach and to transcribe.

They can't hear new audio, so a vote is never the current model. It gives the pool's transcripts if dev
finds it no worse than the model alone.
"""

from collections.abc import Sequence

from gleaner_engine.blobs import Digest
from gleaner_engine.errors import InputError
from gleaner_engine.recipes.evaluation import Scored, tune
from gleaner_engine.recipes.given_steps import Placed, join_given, place_words, time_words
from gleaner_engine.recipes.outcome import Version
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.step import Plan
from gleaner_engine.transcript import GIVEN_RECIPE


class GivenSystems:
    def __init__(self, plan: Plan, corpus: Prepared, is_checked: bool) -> None:
        """`is_checked` lets dev choose."""
        self._plan, self._corpus, self._is_checked = plan, corpus, is_checked
        placing = [place_words(own, corpus.transcribed, corpus.shards) for own in corpus.hypotheses]
        placed = plan.each("Reading the other recognisers' words", placing)
        self.warnings = [warning for own in placed for warning in own.warnings]
        self._systems = [own for own in placed if own.pool_share]
        self._timed: dict[Placed, list[Digest]] = {}
        self._votes: dict[tuple[Digest, tuple[Placed, ...]], Scored] = {}

    def alone(self) -> Digest:
        """For a corpus that has no model and no seed. Only those that can be tested, if any can."""
        if not self._systems:
            raise InputError("The other recognisers gave no words for the pool. Add some, or a seed.")
        systems = [(*own.timed, *own.untimed) for own in self._testable or self._systems]
        joining = join_given(systems, self._corpus.transcribed, None)
        return self._plan.one("Joining the other recognisers", joining).model

    def teacher(self, version: Version) -> Digest:
        """An untested system votes here too, since dev will test what its student learns."""
        if version.card.recipe == GIVEN_RECIPE or len(self._testable) == len(self._systems):
            return self.transcriber(version).model
        return self._vote(version, self._systems).model

    def transcriber(self, version: Version) -> Version:
        """An untested system votes here only if there is no calibration for it to spoil."""
        systems = self._testable if version.card.dev else self._systems
        if version.card.recipe == GIVEN_RECIPE or not systems:
            return version
        vote = self._vote(version, systems)
        if version.card.dev and not (vote.dev and version.dev and vote.dev.gain_over(version.dev) >= 0):
            return version
        return Version(vote.model, vote.card, vote.dev, False, f"{version.name} with the other recognisers")

    @property
    def _testable(self) -> list[Placed]:
        return [own for own in self._systems if own.is_testable and self._is_checked]

    def _vote(self, version: Version, systems: Sequence[Placed]) -> Scored:
        plan, transcribed, key = self._plan, self._corpus.transcribed, (version.model, tuple(systems))
        if key not in self._votes:
            for own in systems:
                if own not in self._timed:
                    timing = [time_words(version.model, part) for part in own.untimed]
                    self._timed[own] = [*own.timed, *plan.each("Timing the other recognisers' words", timing)]
            joining = join_given([self._timed[own] for own in systems], transcribed, version.model)
            vote = plan.one("Joining the other recognisers", joining)
            if version.dev and systems == self._testable:
                vote = plan.one("Weighing their votes on dev", tune(vote.model, transcribed, ()))
            self._votes[key] = vote
        return self._votes[key]
