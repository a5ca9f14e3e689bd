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
    join_systems,
    merged_units,
    train_system,
)
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import MultiPassParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.self_training import Lesson, Loop, Trained, self_train
from gleaner_engine.recipes.step import Plan


def multi_pass(
    plan: Plan, corpus: Prepared, start: Digest | None, parameters: MultiPassParameters
) -> Outcome:
    pairing = Pairing(found_text=parameters.found_text)
    build = Build("multi-pass", corpus.transcribed, parameters, inherited_units(plan, start), pairing)
    trainer = _Trainer(plan, build, parameters)
    outcome = self_train(plan, corpus, start, trainer, parameters)
    return outcome


@dataclass(frozen=True)
class _Trainer:
    plan: Plan
    build: Build
    parameters: MultiPassParameters
    patience: int = 1
    stages_per_round: int = 5

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        return [self._trained(label, replace(self.build, transcribed=own), None) for own in corpora]

    def teach(self, loop: Loop, name: str) -> None:
        loop.add(name, self._trained(f"Training {name}", self.build, loop.lesson()))

    def _trained(self, label: str, build: Build, lesson: Lesson | None) -> Trained:
        plan, parameters = self.plan, self.parameters
        assert build.pairing
        plain = plan.one(f"{label}: a plain system", train_hmm(build))
        groups = plan.one(f"{label}: a second phone set", merged_units(build, plain.model))
        build = replace(build, pairing=replace(build.pairing, groups=groups))
        builds = [build, replace(build, phone_set=1)]
        aligners = [plain, plan.one(f"{label}: a plain system of that", train_hmm(builds[1]))]
        training = [
            train_system(own, aligner.model, kind, parameters, lesson)
            for (own, aligner), kind in product(zip(builds, aligners, strict=True), FRONT_ENDS)
        ]
        systems = plan.each(f"{label}: eight models", training)
        joined = plan.one(
            f"{label}: joining them", join_systems(build, plain.model, systems, parameters, lesson, None)
        )
        return replace(joined, warnings=plain.warnings)
