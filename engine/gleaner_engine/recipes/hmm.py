"""The `hmm` recipe: GMM-HMM self-training, as in section 2 of the two-stage paper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gleaner_engine.blobs import Digest
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.recipes.gmm_systems import Build, Builder, inherited_units
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import HmmParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.self_training import Lesson, Loop, Trained, self_train
from gleaner_engine.recipes.step import Plan, step
from gleaner_engine.recipes.stored import report_between
from gleaner_engine.recipes.unit_trials import searched_monophones
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training import ladder

_FIRST_WEIGHTS = Weights(lm_weight=16.0, word_penalty=1.0)
"""Where tuning on dev starts."""
_FIRST_SEARCHED_WEIGHTS = replace(_FIRST_WEIGHTS, word_penalty=0.0)
"""Longer units hold back short words by themselves."""
_PASSES_FROM_MONOPHONES = 80


def hmm(plan: Plan, corpus: Prepared, start: Digest | None, parameters: HmmParameters) -> Outcome:
    trainer = HmmTrainer(plan, Build("hmm", corpus.transcribed, parameters, inherited_units(plan, start)))
    return self_train(plan, corpus, start, trainer, parameters)


@dataclass(frozen=True)
class HmmTrainer:
    plan: Plan
    build: Build
    patience: int = 1
    stages_per_round: int = 4

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        return self.plan.each(label, [train_hmm(replace(self.build, transcribed=own)) for own in corpora])

    def teach(self, loop: Loop, name: str) -> None:
        loop.add(name, self.plan.one(f"Training {name}", retrain_hmm(self.build, loop.lesson())))


@step(version=4)
def train_hmm(workspace: Workspace, build: Build) -> Trained:
    builder = Builder(workspace, build)
    if first := searched_monophones(builder, report_between(workspace, (0, 0.3))):
        with builder.training_set([], _PASSES_FROM_MONOPHONES, progress=(0.3, 1)) as data:
            data.load(first.front_end)
            data.project(first.front_end)
            data.align(first.hmm_set, first.gmm)
            tied = ladder.train_triphones(data, first, builder.size(data))
            acoustic = ladder.rebuild(data, tied.front_end, tied.hmm_set, builder.size(data))
        return builder.store(acoustic, _FIRST_SEARCHED_WEIGHTS, data, None)
    with builder.training_set([], ladder.PASSES_FROM_SCRATCH) as data:
        cepstra = Cepstra(build.parameters.features)
        acoustic = ladder.train_from_scratch(data, cepstra, builder.size(data), builder.topology)
    return builder.store(acoustic, _FIRST_WEIGHTS, data, None)


@step(version=3)
def retrain_hmm(workspace: Workspace, build: Build, lesson: Lesson) -> Trained:
    builder = Builder(workspace, build)
    with builder.training_set(builder.selected(lesson), ladder.RETRAINING_PASSES) as data:
        return builder.taught(lesson, data, ladder.retrain)
