"""The loop that recipes share: label the pool, select, retrain, and promote what is no worse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from gleaner_engine.artifacts import to_json
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.recipes.evaluation import Scored, cross_examine, evaluate, tune
from gleaner_engine.recipes.labelling import Selection, decode, promise, select
from gleaner_engine.recipes.outcome import Outcome, Version
from gleaner_engine.recipes.parameters import SelfTrainingParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.step import Plan

MOST_ROUNDS = 5
"""When no number is asked for."""
_LEAST_GAIN = 0.01
"""A round that removes a smaller share of the errors is no gain."""
TOO_LONG = "Its transcript is too long for its audio, so it is left out of training."


@dataclass(frozen=True)
class Trained:
    model: Digest
    warnings: tuple[Rejection, ...]


@dataclass(frozen=True)
class Lesson:
    """What a retraining adds to the seed: the teacher's transcripts of the pool, and which to keep."""

    teacher: Digest
    selection: Selection
    seed_model: Digest
    """The recipe's own, which has learned from no machine transcript."""


class Trainer(Protocol):
    """What a recipe brings to the loop. Each method runs its steps under `label`."""

    @property
    def patience(self) -> int:
        """The rounds in a row without a gain after which dev has stopped improving."""

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        """A model of each corpus's seed alone."""

    def from_lesson(self, label: str, lesson: Lesson) -> Trained: ...


def self_train(
    plan: Plan,
    corpus: Prepared,
    start: Digest | None,
    trainer: Trainer | None,
    parameters: SelfTrainingParameters,
) -> Outcome:
    warnings, rounds = list(corpus.warnings), parameters.rounds
    selections: dict[Digest, Selection] = {}
    evidence: list[Digest] = []

    def tuned(name: str, trained: Trained) -> Scored:
        warnings.extend(trained.warnings)
        return plan.one(f"Scoring {name} on dev", tune(trained.model, corpus.transcribed, evidence))

    def labelled(model: Digest) -> Selection:
        if model not in selections:
            decoded = plan.each("Transcribing the pool", [decode(model, shard) for shard in corpus.shards])
            selections[model] = plan.one("Selecting", select(model, corpus.transcribed, decoded, parameters))
        return selections[model]

    plan.expected_stages = len(plan.timings) + 6 + 4 * (2 if rounds is None else rounds)
    history = _History()
    if start is not None:
        given = plan.one("Scoring the current model on dev", evaluate(start, corpus.transcribed))
        warnings += [Rejection("The current model", given.obstacle)] if given.obstacle else []
        history.offer(given)
    if trainer and corpus.seed_seconds:
        # Even with a model to start from: the seed or the texts may have grown since it was made.
        whole, *parts = trainer.from_seeds("Training the seed model", [corpus.transcribed, *corpus.folds])
        examining = [cross_examine(part.model, fold) for part, fold in zip(parts, corpus.folds, strict=True)]
        evidence += plan.each("Cross-validating the seed", examining)
        seed = tuned("the seed model", whole)
        if start is None or history.current.dev is None or history.gain(seed) > 0:
            history.offer(seed)
        idle = 0
        for number in range(1, 1 + (MOST_ROUNDS if rounds is None else rounds)):
            teacher, name = history.versions[-1].model, f"round {number}'s model"
            if not labelled(teacher).seconds:
                break
            lesson = Lesson(teacher, labelled(teacher), seed.model)
            student = tuned(name, trainer.from_lesson(f"Training {name}", lesson))
            idle = 0 if history.gain(student) >= _LEAST_GAIN else idle + 1
            history.offer(student)
            if rounds is None and idle == trainer.patience:
                break

    final, examined = history.current.model, None
    shards = labelled(final).shards
    if history.current.dev not in (None, history.current.card.dev):  # It was tuned on another dev set.
        examined = plan.one("Checking its confidences on dev", cross_examine(final, corpus.transcribed))
    promised = plan.one("Setting the thresholds", promise(final, shards, examined))
    report = {"promise": promised.summary(parameters.max_error)} | _report(plan, corpus, selections, warnings)
    return Outcome(tuple(history.versions), final, shards, promised, parameters.max_error, report)


class _History:
    """The versions so far, and which of them is current."""

    def __init__(self) -> None:
        self.versions: list[Version] = []

    @property
    def current(self) -> Version:
        return next(version for version in reversed(self.versions) if version.promoted)

    def is_worthy(self, candidate: Scored) -> bool:
        """No worse in words or in characters, than its parent or than the current model."""
        rivals = [self.versions[-1].dev, self.current.dev] if self.versions else []
        return all(
            rival is None or (candidate.dev and candidate.dev.is_no_worse_than(rival)) for rival in rivals
        )

    def gain(self, candidate: Scored) -> float:
        """The share of the current model's errors that a worthy candidate removes."""
        before, after = self.current.dev, candidate.dev
        if not (before and after and before.error() and self.is_worthy(candidate)):
            return 0.0
        return 1 - after.error() / before.error()

    def offer(self, candidate: Scored) -> None:
        self.versions.append(
            Version(candidate.model, candidate.card, candidate.dev, self.is_worthy(candidate))
        )


def _report(
    plan: Plan, corpus: Prepared, selections: dict[Digest, Selection], warnings: list[Rejection]
) -> Json:
    return {
        "seed_seconds": corpus.seed_seconds,
        "dev_seconds": corpus.dev_seconds,
        "pool_seconds": corpus.pool_seconds,
        "left_out_seconds": corpus.left_out_seconds,
        "dev_is_held_out": corpus.dev_is_held_out,
        "training": [
            {"model": model} | {k: v for k, v in to_json(Selection, selection).items() if k != "shards"}
            for model, selection in selections.items()
        ],
        "steps": plan.timings,
        "warnings": to_json(list[Rejection], list(dict.fromkeys(warnings))),
    }
