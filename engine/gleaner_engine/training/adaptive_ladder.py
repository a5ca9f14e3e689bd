"""Section 3 of the multi-pass paper: from alignments to the VTLN and SAT models of one front end."""

from dataclasses import dataclass, replace

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm_update import shared
from gleaner_engine.acoustic.hmm_set import HmmSet
from gleaner_engine.acoustic.tying import grow_trees
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.features.front_end import FrontEnd, with_deltas
from gleaner_engine.search.adaptive_system import AdaptiveSystem
from gleaner_engine.training import ladder
from gleaner_engine.training.mmi import find_rivals, train_mmi
from gleaner_engine.training.training_set import TrainingSet

PASSES = 75
"""About how often it reads the training set, for showing progress."""
_WARP_ESTIMATES = 3
_VITERBI = ladder.Schedule(2, realign_at={1})
_ADAPTIVE = ladder.Schedule(7, realign_at={2, 5}, transform_at={1, 3, 5})


@dataclass(frozen=True)
class Design:
    cepstra: Cepstra
    size: ladder.Size
    """Its pdfs are the codebooks."""
    distributions: int
    mmi_iterations: int


def train_system(data: TrainingSet, aligner: AcousticModel, phone_set: int, design: Design) -> AdaptiveSystem:
    ladder.align_adapted(data, aligner)
    front_end = normalize_speakers(data, design.cepstra, aligner.hmm_set)
    codebooks = ladder.train_lda_mllt(data, front_end, aligner.hmm_set, design.size)
    model = share_codebooks(data, codebooks, design)
    if design.mmi_iterations:
        find_rivals(data, model)
    normalized = replace(model, gmm=train_mmi(data, model, design.mmi_iterations))
    data.adapt(model, afresh=True)
    model = ladder.refine(data, model, 0, _ADAPTIVE, ladder.adapting(data))
    return AdaptiveSystem(phone_set, normalized, train_mmi(data, model, design.mmi_iterations), model.gmm)


def normalize_speakers(data: TrainingSet, cepstra: Cepstra, hmm_set: HmmSet) -> FrontEnd:
    """Find each speaker's warp under single Gaussians. A mixture would learn the voices as they are."""
    front_end = with_deltas(cepstra)
    data.load(front_end)
    for _ in range(_WARP_ESTIMATES):
        data.project(front_end)
        data.warp(ladder.single_gaussians(front_end, hmm_set, ladder.statistics_by_context(data)))
    return front_end


def share_codebooks(data: TrainingSet, model: AcousticModel, design: Design) -> AcousticModel:
    """Grow the trees on. Each new leaf has its own weights over the Gaussians of the leaf it came from."""
    statistics = ladder.statistics_by_context(data)
    trees, codebooks = grow_trees(model.hmm_set, statistics, design.distributions, design.size.is_quinphone)
    return ladder.refine(
        data, AcousticModel(model.front_end, trees, shared(model.gmm, codebooks)), 0, _VITERBI
    )
