"""New Gaussians from statistics: by maximum likelihood or mutual information, by splitting, by sharing."""

from dataclasses import replace

import numpy as np

from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.occupancy import Moments
from gleaner_engine.arrays import Floats, Ints, offsets

_PRIOR_FRAMES = 10.0
"""Each variance is drawn towards the average as if by this many frames, which tames small Gaussians."""
_LEAST_FRAMES = 3.0
"""A Gaussian that accounts for fewer is dropped."""
_FRAMES_PER_GAUSSIAN = 20
"""A pdf is not split beyond this."""
_SHARE_POWER = 0.25
"""A pdf's share of the Gaussians grows as this power of its frames."""
_SPLIT_DEVIATIONS = 0.1
_WEIGHT_PRIOR_FRAMES = 30.0
"""A pdf's weights are drawn towards its codebook's as if by this many frames."""
_SMOOTHING_FRAMES = 100.0
"""Povey's I-smoothing: the frames that hold each Gaussian to its maximum-likelihood self."""
_DAMPING = 2.0
"""Extended Baum-Welch's constant for a Gaussian is this many times its frames in the denominator."""


def maximum_likelihood(statistics: Moments, pdf_of_gaussian: Ints) -> Gmm:
    """The Gaussians that fit the statistics. A pdf with no frames gets the Gaussian of all frames."""
    pooled = statistics.pooled()
    pdf_frames = np.bincount(pdf_of_gaussian, statistics.count)
    is_unseen = pdf_frames[pdf_of_gaussian] == 0
    statistics = Moments(
        np.where(is_unseen[:, None], pooled.table / max(pooled.count[0], 1), statistics.table)
    )
    count = statistics.count

    largest = np.zeros(len(pdf_frames))
    np.maximum.at(largest, pdf_of_gaussian, count)
    keep = count >= np.minimum(largest, _LEAST_FRAMES)[pdf_of_gaussian]

    pdfs = pdf_of_gaussian[keep]
    return Gmm(
        sizes=np.bincount(pdfs).astype(np.int32),
        weights=(count[keep] / np.bincount(pdfs, count[keep])[pdfs]).astype(np.float32),
        means=statistics.means[keep].astype(np.float32),
        variances=_variances(statistics)[keep],
    )


def same_shape(gmm: Gmm, statistics: Moments) -> Gmm:
    """Every Gaussian of `gmm`, with its weight, moved to fit other features of the same frames."""
    means = (statistics.sums + 1e-3 * gmm.means) / (statistics.count[:, None] + 1e-3)
    return Gmm(gmm.sizes, gmm.weights, means.astype(np.float32), _variances(statistics))


def split(gmm: Gmm, pdf_frames: Floats, gaussians: int, random: np.random.Generator) -> Gmm:
    """Grow towards `gaussians` in all, by halving each pdf's heaviest Gaussians, once at most."""
    share = pdf_frames**_SHARE_POWER
    wanted = np.minimum(np.round(gaussians * share / share.sum()), pdf_frames // _FRAMES_PER_GAUSSIAN)
    pdfs = gmm.pdf_of_gaussian
    rank = np.empty(len(pdfs), np.int64)
    rank[np.lexsort((-gmm.weights, pdfs))] = np.arange(len(pdfs)) - offsets(gmm.sizes)[pdfs]
    copies = 1 + (rank < (wanted - gmm.sizes)[pdfs])

    step = _SPLIT_DEVIATIONS * np.sqrt(gmm.variances) * random.standard_normal(gmm.means.shape, np.float32)
    rows = np.repeat(np.arange(len(pdfs)), copies)
    side = (copies[rows] - 1) * np.where(np.diff(rows, prepend=-1), 1, -1)
    return Gmm(
        sizes=np.bincount(pdfs[rows]).astype(np.int32),
        weights=(gmm.weights / copies)[rows].astype(np.float32),
        means=(gmm.means[rows] + side[:, None] * step[rows]).astype(np.float32),
        variances=gmm.variances[rows],
    )


def shared(gmm: Gmm, codebooks: Ints) -> Gmm:
    """A semi-continuous model, each of whose pdfs starts as the pdf of `gmm` that is its codebook."""
    rows = gmm.rows_of(codebooks)
    return Gmm(gmm.sizes[codebooks], gmm.weights[rows], gmm.means[rows], gmm.variances[rows], codebooks)


def reestimated(gmm: Gmm, statistics: Moments) -> Gmm:
    """By maximum likelihood, keeping every Gaussian and whatever is shared."""
    books, rows = gmm.distinct
    tied = statistics.merged(rows, len(books.weights))
    moved = same_shape(books, tied)
    usual = _normalized(tied.count + 1e-3, books.pdf_of_gaussian)[rows]
    weights = _normalized(statistics.count + _WEIGHT_PRIOR_FRAMES * usual, gmm.pdf_of_gaussian)
    return replace(gmm, weights=weights, means=moved.means[rows], variances=moved.variances[rows])


def extended_baum_welch(gmm: Gmm, numerator: Moments, denominator: Moments, prior: Gmm) -> Gmm:
    """Means and variances that favour the truth over its rivals. `prior` is the model before MMI."""
    books, rows = gmm.distinct
    truth, rivals = (own.merged(rows, len(books.weights)) for own in (numerator, denominator))
    excess = Moments(truth.table - rivals.table + _SMOOTHING_FRAMES * _one_frame(prior.distinct[0]))
    damping = _DAMPING * rivals.count + 1
    while True:  # Half of the damping must be enough to keep each variance positive.
        half = Moments(excess.table + damping[:, None] / 2 * _one_frame(books))
        is_low = (half.count <= 0) | (half.variances <= 0.01 * books.variances).any(axis=1)
        if not is_low.any():
            break
        damping[is_low] *= 1.5
    moved = Moments(excess.table + damping[:, None] * _one_frame(books))
    return replace(
        gmm, means=moved.means[rows].astype(np.float32), variances=moved.variances[rows].astype(np.float32)
    )


def _one_frame(gmm: Gmm) -> Floats:
    """The moments that each Gaussian expects of a frame."""
    means = gmm.means.astype(np.float64)
    return np.column_stack([np.ones(len(means)), means, gmm.variances + means**2])


def _normalized(counts: Floats, pdfs: Ints) -> Floats:
    return (counts / np.bincount(pdfs, counts)[pdfs]).astype(np.float32)


def _variances(statistics: Moments) -> Floats:
    count = statistics.count[:, None]
    scatter = count * statistics.variances
    usual = scatter.sum(axis=0) / count.sum() + 1e-3 * statistics.pooled().variances + 1e-6
    return np.maximum((scatter + _PRIOR_FRAMES * usual) / (count + _PRIOR_FRAMES), 0.01 * usual).astype(
        np.float32
    )
