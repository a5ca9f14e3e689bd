"""The `two-stage` recipe: Algorithm I of the two-stage paper, which self-trains an MLP and then its HMMs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gleaner_engine.blobs import Digest
from gleaner_engine.recipes.gmm_systems import Build, inherited_units
from gleaner_engine.recipes.hmm import HmmTrainer, retrain_hmm
from gleaner_engine.recipes.outcome import Outcome
from gleaner_engine.recipes.parameters import TwoStageParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.self_training import Loop, Trained, self_train
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.tandem_steps import adapt_network, train_network, train_seed_network, train_tandem


def two_stage(plan: Plan, corpus: Prepared, start: Digest | None, parameters: TwoStageParameters) -> Outcome:
    trainer = TwoStageTrainer(
        plan, Build("two-stage", corpus.transcribed, parameters, inherited_units(plan, start)), parameters
    )
    return self_train(plan, corpus, start, trainer, parameters)


@dataclass(frozen=True)
class TwoStageTrainer:
    plan: Plan
    build: Build
    parameters: TwoStageParameters
    patience: int = 1
    stages_per_round: int = 10

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        """Step 1. By default the seed model has an MLP too, which makes the first transcripts better."""
        plain = HmmTrainer(self.plan, self.build).from_seeds(label, corpora)
        if self.parameters.stages == "hmm" or self.parameters.network == "paper":
            return plain
        builds = [replace(self.build, transcribed=corpus) for corpus in corpora]
        training = [
            train_seed_network(b, own.model, self.parameters) for b, own in zip(builds, plain, strict=True)
        ]
        networks = self.plan.each("Training the seed model's MLP", training)
        training_hmms = [train_tandem(b, network, None) for b, network in zip(builds, networks, strict=True)]
        return self.plan.each("Training the seed model's tandem HMMs", training_hmms)

    def teach(self, loop: Loop, name: str) -> None:
        """Steps 2 to 8. The loop is step 9."""
        plan, build, parameters = self.plan, self.build, self.parameters
        if parameters.stages != "hmm":
            lesson = loop.lesson(parameters.network_selection)  # Steps 2 and 3
            network = plan.one(f"Training the MLP of {name}", train_network(build, lesson, parameters))  # 4
            if parameters.adapt:
                network = plan.one("Adapting it to the seed", adapt_network(build, network, parameters))
            first = f"the first stage of {name}"
            loop.add(first, plan.one(f"Training {first}", train_tandem(build, network, lesson)))  # 5
        if parameters.stages != "mlp":
            lesson = loop.lesson()  # Steps 6 and 7
            loop.add(name, plan.one(f"Training {name}", retrain_hmm(build, lesson)))  # 8
