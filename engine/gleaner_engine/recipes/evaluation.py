"""The steps that read transcribed speech that no model trained on: to score, tune and calibrate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gleaner_engine import artifacts
from gleaner_engine.arrays import Ints
from gleaner_engine.blobs import Digest, read_blob
from gleaner_engine.card import Card, Score
from gleaner_engine.corpus.utterance import Corpus, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.model import Model, Single, System, dump_model
from gleaner_engine.model_file import read_model_file
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import feature_cache, reporting, stored_model
from gleaner_engine.recipes.tuning import dev_for, tuned
from gleaner_engine.search.lattice import Lattice
from gleaner_engine.selection.calibration import audit, calibrate
from gleaner_engine.selection.evidence import Observation, observe

_TUNING = 0.75
"""The share of `tune`'s progress that comes before calibration."""


@dataclass(frozen=True)
class Scored:
    model: Digest
    card: Card
    dev: Score | None
    obstacle: str | None = None
    """Why it has no score, though there may be a dev set."""


@step(version=2)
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
    grouped = dev_for(workspace, loaded.recognizer, dev)
    return Scored(
        model, loaded.card, grouped.score(grouped.search(loaded.recognizer), loaded.recognizer.weights)
    )


@step(version=2)
def cross_examine(workspace: Workspace, model: Digest, transcribed: Digest) -> Digest:
    """A packed `tuple[Observation, ...]`: the evidence about the model's words on dev, and their truth."""
    dev = artifacts.load(workspace.blobs, Corpus, transcribed).dev
    return save_packed(
        workspace.blobs, _observations(workspace, stored_model(workspace, model), dev, None, (0, 1))
    )


@step(version=3)
def tune(workspace: Workspace, model: Digest, transcribed: Digest, more_evidence: Sequence[Digest]) -> Scored:
    """The model with the weights that suit dev best, a calibration, and its score on its card."""
    loaded, corpus = stored_model(workspace, model), artifacts.load(workspace.blobs, Corpus, transcribed)
    dev = replace(dev_for(workspace, loaded.recognizer, corpus.dev), progress=(0, _TUNING))
    recognizer, lattices = tuned(loaded.recognizer, dev)
    best, score = _with_recognizer(loaded, recognizer), dev.score(lattices, recognizer.weights)

    observations = _observations(workspace, best, corpus.dev, dev.by_span(lattices), (_TUNING, 1))
    for digest in more_evidence:
        observations += load_packed(workspace.blobs, tuple[Observation, ...], digest)
    learned = learned_spans(workspace, best.card, corpus)
    checked = Model(
        replace(best.card, dev=score), best.members, calibrate(observations), audit(observations), learned
    )
    return Scored(workspace.blobs.put(dump_model(checked)), checked.card, score)


def learned_spans(workspace: Workspace, card: Card, corpus: Corpus) -> Ints:
    """For `Model.learned`: the corpus's seed, and all that the model's parents learned."""
    inherited = [stored_model(workspace, parent).learned for parent in card.parents]
    return np.unique(np.concatenate([fingerprints(corpus.seed), *inherited]))


def _with_recognizer(model: Model, recognizer: System) -> Model:
    """Its fellow students take its weights. A witness from an earlier round keeps those tuned for it."""
    *others, last = model.members
    members = (
        replace(member, recognizer=replace(member.recognizer, weights=recognizer.weights))
        if member.folds and isinstance(recognizer, Single) and isinstance(member.recognizer, Single)
        else member
        for member in others
    )
    return replace(model, members=(*members, replace(last, recognizer=recognizer)))


def _observations(
    workspace: Workspace,
    model: Model,
    dev: Sequence[Utterance],
    searched: Mapping[Span, Lattice] | None,
    progress: tuple[float, float],
) -> tuple[Observation, ...]:
    heard = model.hear(dev, feature_cache(workspace), workspace.threads, searched)
    return tuple(observe(*pair) for pair in reporting(workspace, heard, dev, progress))
