"""The `multi-pass` recipe: the paper's eight models, which adapt on each other's words and vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from gleaner_engine.blobs import Digest
from gleaner_engine.recipes.gmm_systems import Build, inherited_units
from gleaner_engine.recipes.hmm import train_hmm
from gleaner_engine.recipes.language_pair import Pairing
from gleaner_engine.recipes.multi_pass_steps import (
    FRONT_ENDS,
    describe_passes,
    join_systems,
    train_system,
)
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import MultiPassParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.self_training import Lesson, Loop, Trained, self_train
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.unit_trials import second_phone_set


def multi_pass(
    plan: Plan, corpus: Prepared, start: Digest | None, parameters: MultiPassParameters
) -> Outcome:
    if not corpus.seed_seconds:
        return self_train(plan, corpus, start, None, parameters)
    trainer = trainer_for(plan, corpus, start, parameters)
    outcome = self_train(plan, corpus, start, trainer, parameters)
    described = plan.one("Describing the passes", describe_passes(trainer.build, outcome.final))
    return replace(outcome, report=outcome.report | described)


def trainer_for(
    plan: Plan, corpus: Prepared, start: Digest | None, parameters: MultiPassParameters
) -> "MultiPassTrainer":
    build = Build("multi-pass", corpus.transcribed, parameters, inherited_units(plan, start))
    pairing = Pairing(second_phone_set(plan, build), found_text=parameters.found_text)
    return MultiPassTrainer(plan, replace(build, pairing=pairing), start, parameters)


@dataclass(frozen=True)
class MultiPassTrainer:
    plan: Plan
    build: Build
    start: Digest | None
    parameters: MultiPassParameters
    patience: int = 1
    stages_per_round: int = 6

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        return [self._trained(label, replace(self.build, transcribed=own), None) for own in corpora]

    def teach(self, loop: Loop, name: str) -> None:
        loop.add(name, self._trained(f"Training {name}", self.build, loop.lesson()))

    def _trained(self, label: str, build: Build, lesson: Lesson | None) -> Trained:
        plan, parameters = self.plan, self.parameters
        builds = [replace(build, phone_set=number) for number in range(2)]
        plain = plan.each("Training a plain model in each phone set", [train_hmm(own) for own in builds])
        training = [
            train_system(own, plain[own.phone_set].model, kind, parameters, lesson)
            for own, kind in product(builds, FRONT_ENDS)
        ]
        systems = plan.each(label, training)
        if lesson and build.pairing and parameters.automatic_text:
            automatic = tuple(shard.hypotheses for shard in lesson.selection.shards)
            build = replace(build, pairing=replace(build.pairing, automatic=automatic))
        joining = join_systems(build, plain[0].model, systems, parameters, lesson, self.start)
        return replace(plan.one("Joining its eight models", joining), warnings=plain[0].warnings)
