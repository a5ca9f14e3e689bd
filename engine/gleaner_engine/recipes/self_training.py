"""The loop that recipes share: label the pool, select, retrain, and promote what is no worse."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from gleaner_engine.artifacts import to_json
from gleaner_engine.blobs import Digest
from gleaner_engine.card import Score
from gleaner_engine.corpus.batch import Rejection
from gleaner_engine.language.phone_map import PhoneMap
from gleaner_engine.recipes.evaluation import Scored, cross_examine, evaluate, tune
from gleaner_engine.recipes.given_systems import GivenSystems
from gleaner_engine.recipes.history import History, gain
from gleaner_engine.recipes.labelled_pool import LabelledPool
from gleaner_engine.recipes.labelling import Selection, promise, select
from gleaner_engine.recipes.outcome import SEED_MODEL, Outcome, Version
from gleaner_engine.recipes.parameters import SelectionParameters, SelfTrainingParameters
from gleaner_engine.recipes.preparation import Prepared
from gleaner_engine.recipes.runner import Json
from gleaner_engine.recipes.step import Plan
from gleaner_engine.recipes.untuned import annotate, calibrate_as_it_is, fit

MOST_ROUNDS = 5
"""When no number is asked for."""
_UNCHECKED_ROUNDS = 2
"""When no number is asked for, and dev can't say when to stop."""
_LEAST_GAIN = 0.01
"""A round that removes a smaller share of the errors is no gain."""
_UNTESTABLE = (
    "Nothing was trained on it, since its lines were all chosen for what a model made of them, and none can "
    "test a new one. Correct the first lines of the review queue, or give a dev set."
)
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


class Teacher(Protocol):
    @property
    def patience(self) -> int:
        """The rounds in a row without a gain after which dev has stopped improving."""

    def teach(self, loop: "Loop", name: str) -> None:
        """One round: take lessons from the loop, and add the models that learn them."""


class Trainer(Teacher, Protocol):
    """What a recipe with a seed brings to the loop."""

    @property
    def stages_per_round(self) -> int:
        """For showing progress."""

    def from_seeds(self, label: str, corpora: Sequence[Digest]) -> list[Trained]:
        """A model of each corpus's seed alone."""


def self_train(
    plan: Plan,
    corpus: Prepared,
    start: Digest | None,
    trainer: Trainer | None,
    parameters: SelfTrainingParameters,
) -> Outcome:
    return train_models(plan, corpus, start, trainer, parameters).outcome()


def train_models(
    plan: Plan,
    corpus: Prepared,
    start: Digest | None,
    trainer: Trainer | None,
    parameters: SelfTrainingParameters,
) -> "Loop":
    loop, rounds = Loop(plan, corpus, parameters), parameters.rounds
    per_round = trainer.stages_per_round if trainer else 0
    plan.expected_stages = len(plan.timings) + 6 + per_round * (2 if rounds is None else rounds)
    if start is not None:
        loop.start_from(start)
    if trainer and corpus.seed_seconds and (corpus.dev_seconds or start is None):
        # Even with a model to start from: the seed or the texts may have grown since it was made.
        loop.add_seed(*trainer.from_seeds("Training the seed model", [corpus.transcribed, *corpus.folds]))
        run_rounds(loop, trainer, parameters)
    return loop


def run_rounds(loop: "Loop", teacher: Teacher, parameters: SelfTrainingParameters) -> None:
    rounds, idle = parameters.rounds, 0
    if rounds is None and not loop.is_checked:
        rounds = _UNCHECKED_ROUNDS
    with suppress(_NothingSelected):
        for number in range(1, 1 + (MOST_ROUNDS if rounds is None else rounds)):
            before = loop.history.current.dev
            teacher.teach(loop, f"round {number}'s model")
            idle = 0 if gain(before, loop.history.current.dev) >= _LEAST_GAIN else idle + 1
            if rounds is None and idle == teacher.patience:
                break


class _NothingSelected(Exception):
    pass


class Loop:
    """The models so far, and what each has made of the pool."""

    seed_model: Digest

    def __init__(
        self, plan: Plan, corpus: Prepared, parameters: SelfTrainingParameters, is_blind: bool = False
    ) -> None:
        """If it `is_blind`, dev chooses no weight and no model."""
        self.history, self.pool = History(), LabelledPool(plan, corpus, parameters)
        self.is_checked = bool(corpus.dev_seconds) and not is_blind
        self._plan, self._corpus, self._parameters = plan, corpus, parameters
        self._given = GivenSystems(plan, corpus, self.is_checked)
        self._warnings = [*corpus.warnings, *self._given.warnings]
        self._has_trained = False
        self._evidence: list[Digest] = []

    @property
    def teacher(self) -> Digest:
        """The newest model, even if it was not promoted."""
        return self.history.versions[-1].model

    def start_from(self, model: Digest) -> None:
        """One that has no calibration is given the corpus's language if it is borrowed, and then tuned."""
        plan, corpus = self._plan, self._corpus
        given = plan.one("Scoring the current model on dev", evaluate(model, corpus.transcribed))
        self._warnings += [Rejection("The current model", given.obstacle)] if given.obstacle else []
        self.history.offer("the given model", given)
        self.seed_model = model
        if not (given.obstacle or given.card.dev) and (
            fitted := plan.one("Fitting the current model to the corpus", fit(model, corpus.transcribed))
        ):
            # It never trained on the seed, so all of that is fair evidence too.
            evidence = plan.each(
                "Checking it on the seed", [cross_examine(fitted, own) for own in corpus.folds]
            )
            name = "the given model, fitted"
            self.history.offer(name, self._tuned(name, Trained(fitted, ()), evidence), is_forced=True)

    def keep_if_better(self, model: Digest) -> None:
        """Leave a model from elsewhere current, if it beats all that the loop made."""
        given = self._plan.one("Scoring the current model on dev", evaluate(model, self._corpus.transcribed))
        if gain(self.history.current.dev, given.dev) > 0:
            self.history.versions = [replace(own, promoted=False) for own in self.history.versions]
            self.history.offer("the given model", given, is_forced=True)

    def add_seed(self, whole: Trained, *parts: Trained) -> None:
        """`parts` were trained for the corpus's folds. It must beat a given model, or have new units."""
        history, pairs = self.history, zip(parts, self._corpus.folds, strict=False)
        examining = [cross_examine(part.model, fold) for part, fold in pairs]
        self._evidence += self._plan.each("Cross-validating the seed", examining)
        seed = self._tuned(SEED_MODEL, whole, self._evidence)
        self.seed_model, self._has_trained = seed.model, True
        given = history.current.dev if history.versions else None
        has_new_units = given and seed.card.units not in (None, history.current.card.units)
        if given is None or has_new_units or (history.is_worthy(seed) and gain(given, seed.dev) > 0):
            history.offer(SEED_MODEL, seed)

    def add(self, name: str, trained: Trained) -> None:
        """Tune and score a model, promote it if it is no worse, and make it the teacher."""
        self._has_trained = True
        self.history.offer(name, self._tuned(name, trained, self._evidence), is_forced=not self.is_checked)

    def lesson(
        self,
        choice: SelectionParameters | None = None,
        decoder: Digest | None = None,
        transcribed: Digest | None = None,
    ) -> Lesson:
        """What is worth learning from the teacher's transcripts. If nothing is, self-training ends.

        `decoder` is the teacher with another vocabulary, and `transcribed` the corpus in that vocabulary.
        """
        decoder = decoder or self._given.teacher(self.history.versions[-1])
        selection = self.pool.selection(decoder, self.seed_model, choice or self._parameters, transcribed)
        if not selection.seconds:
            raise _NothingSelected
        return Lesson(self.teacher, selection, self.seed_model)

    def lesson_from(self, hypotheses: Digest) -> Lesson:
        """What is worth learning from these transcripts, as if they were the teacher's."""
        selecting = select(self.teacher, self._corpus.transcribed, [hypotheses], self._parameters)
        if not (selection := self._plan.one("Selecting", selecting)).seconds:
            raise _NothingSelected
        return Lesson(self.teacher, selection, self.seed_model)

    def outcome(self) -> Outcome:
        """With the current model's transcripts of the pool, and what can be promised of them."""
        plan, current, max_error = self._plan, self.history.current, self._parameters.max_error
        if self._corpus.seed_seconds and not (self._corpus.dev_seconds or self._has_trained):
            self._warnings.append(Rejection("The seed", _UNTESTABLE))
        if current.dev and not current.card.dev and not self.is_checked:
            current = self._calibrated(current, current.dev)
        final, current = current.model, self._given.transcriber(current)
        vote = None if current.model == final else current
        shards, examined = self.pool.selection(current.model, self.seed_model, self._parameters).shards, None
        if current.dev not in (None, current.card.dev):  # It was tuned on another dev set.
            checking = cross_examine(current.model, self._corpus.transcribed)
            examined = plan.one("Checking its confidences on dev", checking)
        promised = plan.one("Setting the thresholds", promise(current.model, shards, examined))
        report = {"promise": promised.summary(max_error)} | self._report()
        versions = (*self.history.versions, *filter(None, [vote]))
        return Outcome(
            versions, final, shards, promised, max_error, report, vote=vote.model if vote else None
        )

    def _tuned(self, name: str, trained: Trained, evidence: Sequence[Digest]) -> Scored:
        self._warnings += trained.warnings
        model, transcribed = trained.model, self._corpus.transcribed
        ipa = PhoneMap(self._parameters.phone_map).ipa
        if ipa or not self.is_checked:
            model = self._plan.one(f"Describing {name}", annotate(model, transcribed, ipa))
        scoring = tune(model, transcribed, evidence) if self.is_checked else evaluate(model, transcribed)
        return self._plan.one(f"Scoring {name} on dev", scoring)

    def _calibrated(self, version: Version, score: Score) -> Version:
        """The same recogniser takes its place, with a calibration."""
        checking = cross_examine(version.model, self._corpus.transcribed)
        evidence = self._plan.one("Checking its confidences on dev", checking)
        done = self._plan.one("Calibrating", calibrate_as_it_is(version.model, score, evidence))
        versions, calibrated = self.history.versions, replace(version, model=done.model, card=done.card)
        versions[versions.index(version)] = calibrated
        return calibrated

    def _report(self) -> Json:
        corpus = self._corpus
        return {
            "seed_seconds": corpus.seed_seconds,
            "dev_seconds": corpus.dev_seconds,
            "pool_seconds": corpus.pool_seconds,
            "left_out_seconds": corpus.left_out_seconds,
            "dev_is_held_out": corpus.dev_is_held_out,
            "training": [
                {"model": model} | {k: v for k, v in to_json(Selection, selection).items() if k != "shards"}
                for (model, _), selection in self.pool.selections.items()
            ],
            "steps": self._plan.timings,
            "warnings": to_json(list[Rejection], list(dict.fromkeys(self._warnings))),
        }
