"""Acoustic models for a language that no model has heard: seeded from a source's, and adapted by MAP."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.ctc_head import BLANK, FIRST_CHARACTER, SPACE, CtcHead
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.hmm_set import HmmSet, monophones
from gleaner_engine.acoustic.occupancy import Moments
from gleaner_engine.arrays import Floats, Ints

_BLANK_PENALTY, _RENEWED_PENALTY = 2.0, 1.5
"""A head hears blanks in sounds that it doesn't know, and would drop a third of the letters."""
_SILENT_PENALTY = 4.0
"""A silent letter is heard as a blank is, but less readily, so that only the LM puts it in."""
_PRIOR_FRAMES = 10.0
"""What a Gaussian's old mean counts for in MAP adaptation."""


def seeded_head(head: CtcHead, mapping: Mapping[str, Sequence[str]]) -> CtcHead:
    """A head for the mapping's characters. Each output starts as a copy of its first source letter's."""
    row = {letter: FIRST_CHARACTER + index for index, letter in enumerate(head.alphabet)}
    rows = [BLANK, SPACE, *(row[units[0]] if units else BLANK for units in mapping.values())]
    penalty = [_BLANK_PENALTY, 0, *(0 if units else _SILENT_PENALTY for units in mapping.values())]
    kernels = (*head.kernels[:-1], head.kernels[-1][rows])
    biases = (*head.biases[:-1], head.biases[-1][rows] - np.array(penalty, np.float32))
    return replace(head, alphabet=tuple(mapping), kernels=kernels, biases=biases)


def less_blank(head: CtcHead) -> CtcHead:
    """For a head that has learned machine transcripts, which teach it to leave out what they left out."""
    bias = head.biases[-1].copy()
    bias[BLANK] -= _RENEWED_PENALTY
    return replace(head, biases=(*head.biases[:-1], bias))


def seeded_model(source: AcousticModel, mapping: Mapping[str, Sequence[str]]) -> AcousticModel:
    """The original transfer: each target unit has its source units' states, with their contexts pooled."""
    states = [_states(source.hmm_set, units) for units in ([""], *mapping.values())]
    hmm_set = monophones(tuple(mapping), [len(own) for own in states])
    state_of_gaussian = source.hmm_set.state_of_pdf[source.gmm.pdf_of_gaussian]
    members = [np.flatnonzero(state_of_gaussian == state) for own in states for state in own]
    sizes, rows = np.array([len(own) for own in members], np.int32), np.concatenate(members)

    def pooled(gmm: Gmm) -> Gmm:
        weights = np.concatenate([gmm.weights[own] / gmm.weights[own].sum() for own in members])
        return Gmm(sizes, weights, gmm.means[rows], gmm.variances[rows])

    twin = source.unadapted_gmm
    return AcousticModel(source.front_end, hmm_set, pooled(source.gmm), twin and pooled(twin))


def map_adapted(gmm: Gmm, statistics: Moments) -> Gmm:
    """Each mean moves towards its new frames, as far as their number warrants."""
    means = (statistics.sums + _PRIOR_FRAMES * gmm.means) / (statistics.count[:, None] + _PRIOR_FRAMES)
    return replace(gmm, means=means.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Inventory:
    """The pooled multilingual inventory: each target unit is scored by the sources that are nearest to it.

    Sources have front ends of their own, so each one's likelihoods count relative to its mean over states.
    """

    hmm_set: HmmSet
    seeded: tuple[AcousticModel, ...]
    """Each source's `seeded_model`, for the same units."""
    distances: Floats
    """Sources × units, after silence."""

    def scores(self, features: Sequence[Floats]) -> Floats:
        """Frames × the pdfs of `hmm_set`, from one utterance under each source's front end."""
        is_nearest = np.pad(self.distances <= self.distances.min(axis=0) + 0.1, ((0, 0), (1, 0)))
        is_nearest[:, 0] = True
        unit = self.hmm_set.unit_of_pdf
        place = (np.arange(len(unit)) - self.hmm_set.first_state[unit] + 0.5) / self.hmm_set.states[unit]
        total = np.zeros((len(features[0]), len(unit)), np.float32)
        for model, own, share in zip(self.seeded, features, is_nearest / is_nearest.sum(axis=0), strict=True):
            heard = (model.unadapted_gmm or model.gmm).log_likelihoods(own)
            pdfs = model.hmm_set.first_state[unit] + (place * model.hmm_set.states[unit]).astype(int)
            total += share[unit] * (heard[:, pdfs] - logsumexp(heard, axis=1, keepdims=True))
        return total

    def log_likelihoods(self, features: Floats, pdfs: Ints | None = None) -> Floats:
        """As `Emissions`, for alignment: the features are `scores`."""
        return features if pdfs is None else features[:, pdfs]


def _states(hmm_set: HmmSet, units: Sequence[str]) -> list[int]:
    ids = (hmm_set.unit_ids[unit] for unit in units)
    return [state for own in ids for state in range(hmm_set.first_state[own], hmm_set.first_state[own + 1])]
