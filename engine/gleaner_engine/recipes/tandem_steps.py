"""The steps of section 3 of the two-stage paper: train an MLP, adapt it, and build HMMs on its features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gleaner_engine.acoustic.hmm_set import UNIT
from gleaner_engine.blobs import Digest
from gleaner_engine.features.cepstra import Bands
from gleaner_engine.features.tandem import Mlp, tandem_of
from gleaner_engine.packing import load_packed, save_packed
from gleaner_engine.recipes.gmm_systems import Build, Builder
from gleaner_engine.recipes.parameters import NetworkParameters
from gleaner_engine.recipes.preparation import sample
from gleaner_engine.recipes.runner import Workspace
from gleaner_engine.recipes.self_training import Lesson, Trained
from gleaner_engine.recipes.step import step
from gleaner_engine.recipes.stored import report_between
from gleaner_engine.search.lattice import Weights
from gleaner_engine.training import ladder
from gleaner_engine.training.example import Example
from gleaner_engine.training.mlp_batches import Frames
from gleaner_engine.training.mlp_design import ADAPTATION, DESIGNS, SEED, TRAINING, Course
from gleaner_engine.training.training_set import Labels

_FIRST_WEIGHTS = Weights(lm_weight=38.0, word_penalty=0.5)
"""Where tuning a tandem system on dev starts."""
_ALIGNING = 0.2
"""The share of a step's progress that aligning takes."""


@dataclass(frozen=True)
class Network:
    mlp: Digest
    aligner: Digest
    """The model whose alignments gave its targets."""
    machine_seconds: float
    seed_labels: Digest | None = None
    """A packed `tuple[Labels, ...]` of the seed's blocks under the aligner, if a step has made them."""


@step(version=2, gpu=True)
def train_seed_network(
    workspace: Workspace, build: Build, aligner: Digest, parameters: NetworkParameters
) -> Network:
    return _trained(Builder(workspace, build), aligner, [], parameters, SEED)


@step(version=2, gpu=True)
def train_network(
    workspace: Workspace, build: Build, lesson: Lesson, parameters: NetworkParameters
) -> Network:
    """The paper's NN#1. With more audio than the seed's, it is wider."""
    builder = Builder(workspace, build)
    selected = {own.utterance: own for own in builder.selected(lesson)}
    machine = [selected[utterance] for utterance in sample(list(selected), 3600 * parameters.training_hours)]
    return _trained(builder, builder.kin(lesson.teacher, lesson.seed_model), machine, parameters, TRAINING)


@step(version=2, gpu=True)
def adapt_network(
    workspace: Workspace, build: Build, network: Network, parameters: NetworkParameters
) -> Network:
    """The paper's NN#2: NN#1, trained on with the seed alone."""
    mlp = load_packed(workspace.blobs, Mlp, network.mlp)
    adapted = _trained(Builder(workspace, build), network.aligner, [], parameters, ADAPTATION, mlp)
    return replace(adapted, machine_seconds=network.machine_seconds)


@step(version=3)
def train_tandem(workspace: Workspace, build: Build, network: Network, lesson: Lesson | None) -> Trained:
    """GMM-HMMs of the seed alone, on the MLP's features. `lesson` is what the MLP learned from."""
    builder, mlp = Builder(workspace, build), load_packed(workspace.blobs, Mlp, network.mlp)
    aligner = builder.recognizer(network.aligner)
    with builder.training_set([], ladder.REBUILDING_PASSES) as data:
        if network.seed_labels:
            data.relabel(load_packed(workspace.blobs, tuple[Labels, ...], network.seed_labels))
        else:
            ladder.align_adapted(data, aligner.acoustic)
        front_end = aligner.acoustic.front_end.with_tandem(tandem_of(mlp, data.spectra(mlp.spectrum)))
        data.load(front_end)
        acoustic = ladder.rebuild(data, front_end, aligner.acoustic.hmm_set, builder.size(data))
    weights = aligner.weights if aligner.acoustic.front_end.tandem else _FIRST_WEIGHTS
    return builder.store(acoustic, weights, data, lesson, network.machine_seconds)


def _trained(
    builder: Builder,
    aligner: Digest,
    machine: Sequence[Example],
    parameters: NetworkParameters,
    course: Course,
    start: Mlp | None = None,
) -> Network:
    # Here, so that `hmm` doesn't load torch.
    from gleaner_engine.training.mlp import train_mlp, untrained_mlp

    acoustic, design = builder.recognizer(aligner).acoustic, DESIGNS[parameters.network]
    hmm_set, spectrum = acoustic.hmm_set, Bands() if design.hears_bands else acoustic.front_end.cepstra
    with builder.training_set(machine, ladder.ALIGNING_PASSES + 1, progress=(0, _ALIGNING)) as data:
        ladder.align_adapted(data, acoustic)
        spectra = np.concatenate([own.astype(np.float16) for own in data.spectra(spectrum)])
        labels = tuple(block.labels.get() for block in data.blocks)
    contexts = np.concatenate([own.contexts for own in labels])
    targets = hmm_set.pdfs(contexts) if design.has_tied_targets else contexts[:, UNIT]
    # A wildcard's frames have no weight, so any target will do for them.
    frames = Frames(spectra, targets.clip(0), np.concatenate([own.weights for own in labels]))

    classes = hmm_set.pdf_count if design.has_tied_targets else len(hmm_set.units)
    mlp = start or untrained_mlp(design, spectrum, frames.seconds, classes)
    report = report_between(builder.workspace, (_ALIGNING, 1))
    mlp = train_mlp(mlp, frames, design, course, parameters.effort, report, builder.workspace.checkpoint)
    blobs = builder.workspace.blobs
    seed_labels = None if machine else save_packed(blobs, labels)
    return Network(save_packed(blobs, mlp), aligner, data.seconds(is_human=False), seed_labels)
