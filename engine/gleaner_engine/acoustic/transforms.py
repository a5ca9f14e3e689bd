"""Linear transforms: LDA, MLLR of means, and Gales's MLLT and fMLLR, which share a row-by-row solver."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.occupancy import Moments, Occupancy
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel

_SWEEPS = 20
_CHUNK_FRAMES = 256


def lda(classes: Moments, scatter: Floats, dimensions: int) -> Floats:
    """The rows that best separate the classes, scaled to unit variance within a class.

    `scatter` is the sum of the outer products of the frames that `classes` counts.
    """
    frames, mean = classes.count.sum(), classes.pooled().means[0]
    explained = classes.sums.T @ classes.means / frames
    within = scatter / frames - explained + 1e-6 * np.eye(len(mean))
    _, directions = scipy.linalg.eigh(explained - np.outer(mean, mean), within)
    return directions[:, ::-1][:, :dimensions].T


@dataclass(frozen=True, eq=False)
class TransformStatistics:
    """The objective `frames · log|det A| + Σ (w·k - w·G·w / 2)` over the rows `w` of a transform."""

    frames: float
    linear: Floats
    """Rows × columns: `k` for each row."""
    quadratic: Floats
    """Rows × columns × columns: `G` for each row."""

    def __add__(self, other: "TransformStatistics") -> "TransformStatistics":
        return TransformStatistics(
            self.frames + other.frames, self.linear + other.linear, self.quadratic + other.quadratic
        )

    def __mul__(self, factor: float) -> "TransformStatistics":
        return TransformStatistics(factor * self.frames, factor * self.linear, factor * self.quadratic)

    def solve(self) -> Floats:
        """The best transform: square for MLLT, and with a last column of offsets for fMLLR."""
        steadied = self.quadratic + 1e-3 * np.eye(self.linear.shape[1])
        return _ascend(self.frames, self.linear, np.linalg.inv(steadied)).astype(np.float32)


def mllt_statistics(gmm: Gmm, features: Floats, gaussians: Occupancy) -> TransformStatistics:
    """For the rotation under which diagonal covariances fit best."""
    entries = gaussians.tocoo()
    residuals = features[entries.row] - gmm.means[entries.col]
    quadratic = _weighted_scatter(entries.data[:, None] / gmm.variances[entries.col], residuals)
    return TransformStatistics(float(entries.data.sum()), np.zeros(quadratic.shape[:2]), quadratic)


def fmllr_statistics(gmm: Gmm, features: Floats, gaussians: Occupancy) -> TransformStatistics:
    """For the affine map that brings one speaker's `features` closest to the model."""
    counted = np.diff(gaussians.indptr) > 0
    gaussians, extended = gaussians[counted], _with_one(features[counted])
    linear = (gaussians @ (gmm.means / gmm.variances)).T @ extended
    quadratic = _weighted_scatter(gaussians @ (1 / gmm.variances), extended)
    return TransformStatistics(float(gaussians.sum()), linear.astype(np.float64), quadratic)


def fmllr_prior(gmm: Gmm, frames: float) -> TransformStatistics:
    """The statistics that the model expects of `frames` frames. Alone, they solve to the identity.

    Added to a speaker's own, they let a transform be estimated from any amount of speech.
    """
    weights = (frames * gmm.weights / len(gmm.sizes))[:, None] / gmm.variances
    extended = _with_one(gmm.means)
    quadratic = _weighted_scatter(weights, extended)
    diagonal = np.arange(gmm.means.shape[1])
    quadratic[:, diagonal, diagonal] += weights.T @ gmm.variances
    return TransformStatistics(frames, ((weights * gmm.means).T @ extended).astype(np.float64), quadratic)


def mllr(gmm: Gmm, statistics: Moments, classes: Ints, prior_frames: float) -> Gmm:
    """The means of each class of Gaussians under the affine map that best fits one speaker's statistics.

    Each class also counts `prior_frames` frames that lie on its means, so it moves as far as data allows.
    """
    means = gmm.means.copy()
    for own in (classes == number for number in np.unique(classes)):
        extended, precisions = _with_one(gmm.means[own]), 1 / gmm.variances[own]
        count = statistics.count[own, None]
        quadratic = _weighted_scatter(
            (count + prior_frames / own.sum()).astype(np.float32) * precisions, extended
        )
        linear = ((statistics.sums[own] - count * gmm.means[own]) * precisions).T @ extended
        change = np.linalg.solve(quadratic + np.eye(extended.shape[1]), linear[..., None])[..., 0]
        means[own] += extended @ change.T
    return replace(gmm, means=means)


def apply_affine(transform: Floats, features: Floats) -> Floats:
    return features @ transform[:, :-1].T + transform[:, -1]


def _with_one(vectors: Floats) -> Floats:
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)


def _weighted_scatter(weights: Floats, vectors: Floats) -> Floats:
    """For each column of `weights`, the weighted sum of the vectors' outer products."""
    size = vectors.shape[1]
    rows, columns = np.tril_indices(size)
    packed = np.zeros((weights.shape[1], len(rows)))
    for start in range(0, len(vectors), _CHUNK_FRAMES):
        chunk = slice(start, start + _CHUNK_FRAMES)
        packed += weights[chunk].T @ _lower_triangles(vectors[chunk])
    place = np.empty((size, size), np.intp)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    return packed[:, place]


@kernel
def _lower_triangles(vectors: Floats) -> Floats:
    count, size = vectors.shape
    products = np.empty((count, size * (size + 1) // 2), np.float32)
    for index in range(count):
        for row in range(size):
            out, factor = products[index, row * (row + 1) // 2 :], vectors[index, row]
            for column in range(row + 1):
                out[column] = factor * vectors[index, column]
    return products


@kernel
def _ascend(frames: float, linear: Floats, inverse_quadratic: Floats) -> Floats:
    """From the identity, set each row in turn to its best given the others (Gales, 1998, appendix B)."""
    rows, columns = linear.shape
    transform = np.eye(rows, columns)
    # The transposed inverse of the square part: its rows are in proportion to the rows' cofactors.
    cofactors = np.eye(rows, columns)
    for _ in range(_SWEEPS):
        for row in range(rows):
            cofactor = cofactors[row].copy()
            direction = inverse_quadratic[row] @ cofactor
            curvature, slope = direction @ cofactor, direction @ linear[row]
            step = (np.sqrt(slope**2 + 4 * curvature * frames) - slope) / (2 * curvature)
            best = step * direction + inverse_quadratic[row] @ linear[row]
            factors = cofactors @ (best - transform[row]) / (best @ cofactor)  # Sherman-Morrison
            for other in range(rows):
                for column in range(rows):
                    cofactors[other, column] -= factors[other] * cofactor[column]
            transform[row] = best
    return transform
