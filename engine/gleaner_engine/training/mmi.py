"""Lattice MMI: Gaussians move towards people's transcripts, and away from what could be mistaken for them."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import scipy.sparse

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.gmm_update import extended_baum_welch
from gleaner_engine.acoustic.hmm_set import LEFT, RIGHT, SILENCE, STATE, UNIT, HmmSet
from gleaner_engine.acoustic.occupancy import Moments, Occupancy, moments
from gleaner_engine.arrays import Bools, Floats, Ints, offsets
from gleaner_engine.card import USUAL_STATES
from gleaner_engine.compiled import kernel
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.search.beam_search import Beams, Decoder
from gleaner_engine.search.chain import align_chain
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.phone_graph import word_contexts
from gleaner_engine.training.training_set import Block, Shelved, TrainingSet

ITERATIONS = 3
_WEIGHTS = Weights(lm_weight=20.0)
_BEAMS = Beams(beam=10.0, most_tokens=300, lattice_beam=7.0)
_BOOST = 0.1
"""What a path gains for each frame in a wrong unit, so that errors count even where the model makes none."""


@dataclass(frozen=True, eq=False)
class Rivals:
    """What one utterance could be taken for, with each arc's states fixed to their frames."""

    lattice: Lattice
    cells: Occupancy
    """The frames × pdfs that any arc passes through."""
    arcs: scipy.sparse.csr_array
    """Arcs × the entries of `cells`."""


@dataclass(frozen=True, eq=False)
class MmiStatistics:
    numerator: Moments
    denominator: Moments
    objective: float
    """The log posterior of the transcripts, but for a constant."""

    def __add__(self, other: "MmiStatistics") -> "MmiStatistics":
        sums = self.numerator + other.numerator, self.denominator + other.denominator
        return MmiStatistics(*sums, self.objective + other.objective)


def find_rivals(data: TrainingSet, model: AcousticModel) -> None:
    """Decode what people transcribed with a unigram LM, which lets more confusions show."""
    transcripts = [example.words for block in data.blocks for example in block.examples if example.is_human]
    said = {word for words in transcripts for word in words} & data.lexicon.pronunciations.keys()
    decoder = Decoder(data.lexicon, model.hmm_set, estimate(transcripts, said, 1))

    def decode_block(block: Block) -> None:
        features, rivals = np.split(block.features.get(), block.first_frame[1:-1]), {}
        numbers = [n for n, own in enumerate(block.examples) if own.is_human and own not in block.unaligned]
        scores = [model.gmm.relative_log_likelihoods(features[number]) for number in numbers]
        for number, own, lattice in zip(
            numbers, scores, decoder.lattices(scores, FRAME_MS, _WEIGHTS, _BEAMS), strict=True
        ):
            if lattice.words:
                rivals[number] = rivals_in(lattice, model.hmm_set, own)
        _shelf(block).put(rivals)

    data.each(decode_block)


def train_mmi(data: TrainingSet, model: AcousticModel, iterations: int = ITERATIONS) -> Gmm:
    """On the data's features and alignments as they are, after `find_rivals` with the same trees."""
    prior = model.gmm
    for _ in range(iterations):
        statistics = mmi_statistics(data, model)
        model = replace(
            model, gmm=extended_baum_welch(model.gmm, statistics.numerator, statistics.denominator, prior)
        )
    return model.gmm


def mmi_statistics(data: TrainingSet, model: AcousticModel) -> MmiStatistics:
    gmm = model.gmm

    def of_block(block: Block) -> MmiStatistics:
        features, labels, by_example = block.features.get(), block.labels.get(), _shelf(block).get()
        weights, mistaken, objective = np.zeros_like(labels.weights), [], 0.0
        for number, (start, end) in enumerate(pairwise(block.first_frame)):
            occupancy = Occupancy((end - start, model.hmm_set.pdf_count), dtype=np.float32)
            if rivals := by_example.get(number):
                weights[start:end] = labels.weights[start:end]
                occupancy, total = _occupancy(
                    rivals, model, features[start:end], labels.contexts[start:end, UNIT]
                )
                objective -= total
            mistaken.append(occupancy)
        truth = model.occupancy(labels.contexts, weights)
        rival = Occupancy(scipy.sparse.vstack(mistaken, "csr").multiply(weights[:, None]))
        objective += gmm.log_likelihoods_at(features, truth).sum() / _WEIGHTS.lm_weight
        right, wrong = (moments(gmm.gaussian_occupancy(features, own), features) for own in (truth, rival))
        return MmiStatistics(right, wrong, objective)

    return data.total(of_block)


def rivals_in(lattice: Lattice, hmm_set: HmmSet, scores: Floats) -> Rivals:
    """Align each arc between its nodes' times. `scores` is frames × pdfs."""
    ways = [word_contexts([hmm_set.unit_ids[unit] for unit in word.units], hmm_set) for word in lattice.words]
    ways.append(word_contexts([SILENCE], hmm_set))
    contexts = [ways[label] for label in lattice.label.tolist()]
    first_state, states = offsets([len(own) for own in contexts]), np.concatenate(contexts)
    _join_words(states, first_state, lattice)
    frames = lattice.node_ms // FRAME_MS
    start, end = frames[lattice.source], frames[lattice.target]
    # As in search.
    may_skip_to = (hmm_set.states[states[:, UNIT]] > USUAL_STATES) & (states[:, STATE] > 1)
    cell = _align_arcs(scores, hmm_set.pdfs(states).astype(np.intp), may_skip_to, first_state, start, end)
    distinct, column = np.unique(cell, return_inverse=True)
    frame, pdf = np.divmod(distinct, scores.shape[1])
    entries = (
        np.ones(len(pdf), np.float32),
        pdf.astype(np.int32),
        offsets(np.bincount(frame, minlength=len(scores))),
    )
    passing = np.ones(len(cell), np.float32), column.astype(np.int32), offsets(end - start)
    arcs = scipy.sparse.csr_array(passing, shape=(len(start), len(distinct)))
    return Rivals(lattice, Occupancy(entries, shape=scores.shape), arcs)


def _shelf(block: Block) -> Shelved[dict[int, Rivals]]:
    return Shelved(block.stem.with_suffix(".rivals"))


def _occupancy(
    rivals: Rivals, model: AcousticModel, features: Floats, true_units: Ints
) -> tuple[Occupancy, float]:
    """Frames × pdfs under all the paths, and the log of their total score."""
    cells = rivals.cells
    is_wrong = model.hmm_set.unit_of_pdf[cells.indices] != np.repeat(true_units, np.diff(cells.indptr))
    scores = model.gmm.log_likelihoods_at(features, cells) + _BOOST * _WEIGHTS.lm_weight * is_wrong
    posteriors, total = replace(rivals.lattice, acoustic_cost=-(rivals.arcs @ scores)).forward_backward(
        _WEIGHTS
    )
    shares = (rivals.arcs.T @ posteriors).astype(np.float32)
    occupancy = Occupancy(
        (shares * (shares > 1e-3), cells.indices, cells.indptr), shape=cells.shape, copy=True
    )
    occupancy.eliminate_zeros()
    return occupancy, total


def _join_words(states: Ints, first_state: Ints, lattice: Lattice) -> None:
    """Give edge phones their neighbours. Search joins arcs at a node only where any of them will do."""
    before, after = np.full((2, len(lattice.node_ms)), SILENCE)
    before[lattice.target], after[lattice.source] = (
        states[first_state[1:] - 1, UNIT],
        states[first_state[:-1], UNIT],
    )
    arc = np.repeat(np.arange(len(lattice.label)), np.diff(first_state))
    phone = np.cumsum(states[:, STATE] == 0)
    is_first, is_last = phone == phone[first_state[:-1]][arc], phone == phone[first_state[1:] - 1][arc]
    states[is_first, LEFT] = before[lattice.source][arc[is_first]]
    states[is_last, RIGHT] = after[lattice.target][arc[is_last]]


@kernel
def _align_arcs(
    scores: Floats, pdfs: Ints, may_skip_to: Bools, first_state: Ints, start: Ints, end: Ints
) -> Ints:
    """Arc after arc, the place in `scores` of each frame on the best path through the arc's states."""
    cells, used = np.empty((end - start).sum(), np.int64), 0
    for arc in range(len(start)):
        if end[arc] > start[arc]:
            own = slice(first_state[arc], first_state[arc + 1])
            path = align_chain(scores[start[arc] : end[arc]], pdfs[own], may_skip_to[own])
            for frame, state in enumerate(path, start[arc]):
                cells[used] = frame * scores.shape[1] + pdfs[first_state[arc] + state]
                used += 1
    return cells
