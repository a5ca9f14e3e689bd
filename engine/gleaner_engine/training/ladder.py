"""The ladder of GMM-HMM training. Each rung starts from the alignments that the last one left."""

import json
from collections.abc import Callable, Container
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm_update import maximum_likelihood, reestimated, same_shape, split
from gleaner_engine.acoustic.hmm_set import SILENCE, UNIT, HmmSet, monophones
from gleaner_engine.acoustic.occupancy import Moments, Occupancy, moments, viterbi_occupancy
from gleaner_engine.acoustic.transforms import TransformStatistics, lda, mllt_statistics
from gleaner_engine.acoustic.tying import ContextStatistics, context_statistics, tie_states
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.errors import InputError
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.features.front_end import FrontEnd, with_deltas
from gleaner_engine.training.training_set import Block, TrainingSet

PASSES_FROM_SCRATCH, REBUILDING_PASSES, RETRAINING_PASSES, ALIGNING_PASSES = 118, 69, 31, 5
"""About how often each reads the training set, for showing progress."""
LDA_DIMENSIONS = 40
_TANDEM_DIMENSIONS = (32, 16)
"""Of the cepstra, and of an MLP's features. One LDA over both would trust the MLP as on its training data."""
_MOST_MONOPHONE_GAUSSIANS = 1000
"""Aligning scores nearly all of them, so without a limit its time would grow faster than the audio."""
_MLLT_STRIDE = 3
"""Neighbouring frames say much the same, so MLLT reads one in this many."""


@dataclass(frozen=True)
class Size:
    pdfs: int
    gaussians: int
    is_quinphone: bool = False


def size_for(seconds: float, scale: float = 1.0) -> Size:
    """The size of model that this much audio can train."""
    return Size(round(scale * 8.5 * seconds**0.5), round(scale * 70 * seconds**0.5))


@dataclass(frozen=True)
class Schedule:
    passes: int
    realign_at: Container[int]
    transform_at: Container[int] = ()


_MONOPHONES = Schedule(24, realign_at={*range(1, 9), 10, 12, 14, 17, 20})
_TRIPHONES = Schedule(14, realign_at={5, 10})
_TRANSFORMED = Schedule(18, realign_at={6, 13}, transform_at={2, 4, 7, 11})


@dataclass(frozen=True, eq=False)
class _Progress:
    """All that a pass needs, if it begins by aligning."""

    number: int
    model: AcousticModel
    transforms: tuple[tuple[Floats, ...], ...]
    random: str


def train_from_scratch(
    data: TrainingSet, cepstra: Cepstra, size: Size, topology: HmmSet | None = None
) -> AcousticModel:
    """`topology` is monophones of the lexicon's units. By default each has three states."""
    model = train_monophones(data, cepstra, size.gaussians // 3, topology)
    model = train_triphones(data, model, size)
    return rebuild(data, model.front_end, model.hmm_set, size)


def rebuild(data: TrainingSet, front_end: FrontEnd, topology: HmmSet, size: Size) -> AcousticModel:
    """New transforms, trees and Gaussians, from the alignments that the data has."""
    return train_speaker_adaptive(data, train_lda_mllt(data, front_end, topology, size), size)


def retrain(data: TrainingSet, teacher: AcousticModel, size: Size) -> AcousticModel:
    """New trees and Gaussians, from the alignments of a speaker-adaptive model."""
    _align_unadapted(data, teacher)
    return train_speaker_adaptive(data, teacher, size)


def retrain_wholly(data: TrainingSet, teacher: AcousticModel, size: Size) -> AcousticModel:
    """As `retrain`, with new transforms too. The teacher gives only the first alignments."""
    align_adapted(data, teacher)
    return rebuild(data, teacher.front_end, teacher.hmm_set, size)


def align_adapted(data: TrainingSet, model: AcousticModel) -> None:
    """The best alignments that a speaker-adaptive model can give."""
    _align_unadapted(data, model)
    data.adapt(model, afresh=True)
    data.align(model.hmm_set, model.gmm)


def train_monophones(
    data: TrainingSet, cepstra: Cepstra, gaussians: int, topology: HmmSet | None = None
) -> AcousticModel:
    front_end, hmm_set = with_deltas(cepstra), topology or monophones(data.lexicon.units)
    data.load(front_end)
    data.project(front_end)
    data.align_evenly(hmm_set)
    _require_speech(data)
    model = single_gaussians(front_end, hmm_set, statistics_by_context(data))
    return refine(data, model, min(gaussians, _MOST_MONOPHONE_GAUSSIANS), _MONOPHONES)


def train_triphones(data: TrainingSet, model: AcousticModel, size: Size) -> AcousticModel:
    return refine(data, _retied(data, model.front_end, model.hmm_set, size), size.gaussians, _TRIPHONES)


def train_lda_mllt(data: TrainingSet, front_end: FrontEnd, hmm_set: HmmSet, size: Size) -> AcousticModel:
    def rotate(model: AcousticModel) -> AcousticModel:
        rotation = data.total(lambda block: _mllt_statistics(block, model)).solve()
        front_end = replace(model.front_end, projection=rotation @ model.front_end.projection)
        data.project(front_end)
        return replace(model, front_end=front_end, gmm=replace(model.gmm, means=model.gmm.means @ rotation.T))

    statistics = data.total(lambda block: _lda_statistics(block, front_end, hmm_set))
    streams = [(slice(None), LDA_DIMENSIONS)]
    if front_end.tandem:
        spliced = front_end.spliced_size
        streams = list(zip((slice(spliced), slice(spliced, None)), _TANDEM_DIMENSIONS, strict=True))
    parts = (lda(statistics.classes.of(own), statistics.scatter[own, own], size) for own, size in streams)
    projection = scipy.linalg.block_diag(*parts).astype(np.float32)
    front_end = replace(front_end, projection=projection)
    data.project(front_end)
    return refine(data, _retied(data, front_end, hmm_set, size), size.gaussians, _TRANSFORMED, rotate)


def train_speaker_adaptive(data: TrainingSet, model: AcousticModel, size: Size) -> AcousticModel:
    data.adapt(model, afresh=True)
    data.align(model.hmm_set, model.gmm)
    model = refine(
        data,
        _retied(data, model.front_end, model.hmm_set, size),
        size.gaussians,
        _TRANSFORMED,
        adapting(data),
    )
    plain = data.total(
        lambda block: moments(_gaussians(block, model)[0], block.plain_features(model.front_end))
    )
    return replace(model, unadapted_gmm=same_shape(model.gmm, plain))


def adapting(data: TrainingSet) -> Callable[[AcousticModel], AcousticModel]:
    """The transform of speaker-adaptive training, which moves the features and leaves the model."""

    def adapt(model: AcousticModel) -> AcousticModel:
        data.adapt(model, afresh=False)
        return model

    return adapt


def refine(
    data: TrainingSet,
    model: AcousticModel,
    gaussians: int,
    schedule: Schedule,
    transform: Callable[[AcousticModel], AcousticModel] = lambda model: model,
) -> AcousticModel:
    """Viterbi training. Gaussians that aren't shared grow in number for two thirds of the passes."""
    random, first, checkpoint = np.random.default_rng(0), 0, next(data.checkpoints)
    growth = np.linspace(model.hmm_set.pdf_count, gaussians, 2 * schedule.passes // 3 + 1)[1:]
    if kept := checkpoint.load(_Progress):
        first, model, random.bit_generator.state = kept.number, kept.model, json.loads(kept.random)
        data.project(model.front_end, kept.transforms)

    def progress() -> _Progress:
        transforms = tuple(block.transforms for block in data.blocks)
        return _Progress(number, model, transforms, json.dumps(random.bit_generator.state))

    for number in range(first, schedule.passes):
        if number in schedule.realign_at:
            checkpoint.keep(progress)
            data.align(model.hmm_set, model.gmm)
        if number in schedule.transform_at:
            model = transform(model)
        statistics = _gaussian_statistics(data, model)
        if model.gmm.codebooks is not None:
            model = replace(model, gmm=reestimated(model.gmm, statistics))
            continue
        pdf_frames = np.bincount(model.gmm.pdf_of_gaussian, statistics.count).astype(float)
        gmm = maximum_likelihood(statistics, model.gmm.pdf_of_gaussian)
        if number < len(growth):
            gmm = split(gmm, pdf_frames, int(growth[number]), random)
        model = replace(model, gmm=gmm)
    return model


def _align_unadapted(data: TrainingSet, model: AcousticModel) -> None:
    data.load(model.front_end)
    data.project(model.front_end)
    data.align(model.hmm_set, model.unadapted_gmm or model.gmm)
    _require_speech(data)


def _require_speech(data: TrainingSet) -> None:
    if data.seconds(True) + data.seconds(False) == 0:
        raise InputError(
            "No seed utterance can be trained on: each transcript is too long for its audio. "
            "Check that the transcripts belong to these recordings."
        )


def _retied(data: TrainingSet, front_end: FrontEnd, topology: HmmSet, size: Size) -> AcousticModel:
    statistics = statistics_by_context(data)
    trees = tie_states(topology, statistics, size.pdfs, size.is_quinphone)
    return single_gaussians(front_end, trees, statistics)


def single_gaussians(front_end: FrontEnd, hmm_set: HmmSet, statistics: ContextStatistics) -> AcousticModel:
    by_pdf = statistics.moments.merged(hmm_set.pdfs(statistics.contexts), hmm_set.pdf_count)
    return AcousticModel(front_end, hmm_set, maximum_likelihood(by_pdf, np.arange(hmm_set.pdf_count)))


def statistics_by_context(data: TrainingSet) -> ContextStatistics:
    def of_block(block: Block) -> ContextStatistics:
        labels = block.labels.get()
        return context_statistics(labels.contexts, labels.weights, block.features.get())

    return data.total(of_block)


def _gaussians(block: Block, model: AcousticModel) -> tuple[Occupancy, Floats]:
    labels, features = block.labels.get(), block.features.get()
    return model.gmm.gaussian_occupancy(features, model.occupancy(labels.contexts, labels.weights)), features


def _gaussian_statistics(data: TrainingSet, model: AcousticModel) -> Moments:
    return data.total(lambda block: moments(*_gaussians(block, model)))


def _speech_weights(block: Block) -> tuple[Ints, Floats]:
    labels = block.labels.get()
    return labels.contexts, labels.weights * (labels.contexts[:, UNIT] != SILENCE)


def _mllt_statistics(block: Block, model: AcousticModel) -> TransformStatistics:
    contexts, weights = _speech_weights(block)
    features = block.features.get()
    weights[np.arange(len(weights)) % _MLLT_STRIDE > 0] = 0
    gaussians = model.gmm.gaussian_occupancy(features, model.occupancy(contexts, weights))
    return mllt_statistics(model.gmm, features, gaussians)


@dataclass(frozen=True, eq=False)
class _LdaStatistics:
    classes: Moments
    scatter: Floats

    def __add__(self, other: "_LdaStatistics") -> "_LdaStatistics":
        return _LdaStatistics(self.classes + other.classes, self.scatter + other.scatter)


def _lda_statistics(block: Block, front_end: FrontEnd, hmm_set: HmmSet) -> _LdaStatistics:
    contexts, weights = _speech_weights(block)
    spliced = np.concatenate([front_end.stacked(own) for own in block.inputs.get()])
    scatter = (spliced.T * weights).astype(np.float64) @ spliced
    occupancy = viterbi_occupancy(hmm_set.pdfs(contexts), weights, hmm_set.pdf_count)
    return _LdaStatistics(moments(occupancy, spliced), scatter)
