"""The steps that read transcribed speech that no model trained on: to score, tune and calibrate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.blobs import Digest, read_blob
from gleaner_engine.card import Card, Score
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.model import Model, System, dump_model, fingerprints
from gleaner_engine.model_file import read_model_file
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting, stored_model
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.recognizer import recognize_all
from gleaner_engine.search.tuning import score_lattices, tune_weights
from gleaner_engine.selection.calibration import audit, calibrate
from gleaner_engine.selection.evidence import Observation, observe

_MOST_SEARCHES = 3


@dataclass(frozen=True)
class Scored:
    model: Digest
    card: Card
    dev: Score | None
    obstacle: str | None = None
    """Why it has no score, though there may be a dev set."""


@step(version=1)
def evaluate(workspace: Workspace, model: Digest, transcribed: Digest) -> Scored:
    dev = artifacts.load(workspace.blobs, Corpus, transcribed).dev
    card = read_model_file(read_blob(workspace.blobs, model), "The current model").card
    try:
        loaded = stored_model(workspace, model)
    except InputError as error:
        return Scored(model, card, None, str(error))
    if np.isin(fingerprints(dev), loaded.learned).any():
        return Scored(model, card, None, "It trained on audio that is now in dev, so it can't be scored.")
    if not dev:
        return Scored(model, card, None)
    lattices = _search(workspace, loaded.recognizer, dev, (0, 1))
    score = score_lattices(list(lattices.values()), _truths(dev, lattices), loaded.recognizer.weights)
    return Scored(model, loaded.card, score)


@step(version=1)
def cross_examine(workspace: Workspace, model: Digest, transcribed: Digest) -> Digest:
    """A packed `tuple[Observation, ...]`: the evidence about the model's words on dev, and their truth."""
    dev = artifacts.load(workspace.blobs, Corpus, transcribed).dev
    return save_packed(
        workspace.blobs, _observations(workspace, stored_model(workspace, model), dev, None, (0, 1))
    )


@step(version=2)
def tune(workspace: Workspace, model: Digest, transcribed: Digest, more_evidence: Sequence[Digest]) -> Scored:
    """The model with the weights that suit dev best, a calibration, and its score on its card.

    Lattices suggest the weights, and a search with them gives the score, so it is what users will get.
    """
    loaded, corpus = stored_model(workspace, model), artifacts.load(workspace.blobs, Corpus, transcribed)
    dev, character_weight, tried = corpus.dev, loaded.recognizer.character_weight, []
    parts = np.linspace(0, 1, _MOST_SEARCHES + 2).tolist()
    for number in range(_MOST_SEARCHES):
        lattices = _search(workspace, loaded.recognizer, dev, (parts[number], parts[number + 1]))
        graded = list(lattices.values()), _truths(dev, lattices)
        tried.append((score_lattices(*graded, loaded.recognizer.weights), loaded, lattices))
        weights = tune_weights(*graded, loaded.recognizer.weights, character_weight)
        if weights == loaded.recognizer.weights:
            break
        loaded = _reweighted(loaded, weights)
    score, best, lattices = min(tried, key=lambda trial: trial[0].error(character_weight))

    observations = _observations(workspace, best, dev, lattices, (parts[-2], 1))
    for digest in more_evidence:
        observations += load_packed(workspace.blobs, tuple[Observation, ...], digest)
    inherited = [stored_model(workspace, parent).learned for parent in best.card.parents]
    learned = np.unique(np.concatenate([fingerprints(corpus.seed), *inherited]))
    tuned = Model(
        replace(best.card, dev=score), best.members, calibrate(observations), audit(observations), learned
    )
    return Scored(workspace.blobs.put(dump_model(tuned)), tuned.card, score)


def _reweighted(model: Model, weights: Weights) -> Model:
    """A witness from an earlier round keeps the weights that were tuned for it."""
    members = tuple(
        replace(member, recognizer=replace(member.recognizer, weights=weights))
        if member.folds or member is model.members[-1]
        else member
        for member in model.members
    )
    return replace(model, members=members)


def _search(
    workspace: Workspace, recognizer: System, dev: Sequence[Utterance], progress: tuple[float, float]
) -> dict[Span, Lattice]:
    recognized = recognize_all(recognizer, dev, feature_cache(workspace), workspace.threads)
    return {utterance.span: lattice for utterance, lattice in reporting(workspace, recognized, dev, progress)}


def _truths(dev: Sequence[Utterance], spans: Iterable[Span]) -> list[tuple[str, ...]]:
    words = {utterance.span: utterance.words for utterance in dev}
    return [words[span] for span in spans]


def _observations(
    workspace: Workspace,
    model: Model,
    dev: Sequence[Utterance],
    searched: Mapping[Span, Lattice] | None,
    progress: tuple[float, float],
) -> tuple[Observation, ...]:
    heard = model.hear(dev, feature_cache(workspace), workspace.threads, searched)
    return tuple(observe(*pair) for pair in reporting(workspace, heard, dev, progress))
