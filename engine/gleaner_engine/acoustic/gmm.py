"""Mixtures of diagonal Gaussians, one for each pdf (tied HMM state), and how they score frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gleaner_engine.acoustic.occupancy import Occupancy, expand, powers
from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.compiled import inlined, kernel

_CHUNK_FRAMES = 256
"""Frames scored at once: enough for the matrix product, few enough to stay in the cache."""
_LEAST_POSTERIOR = 0.01


@dataclass(frozen=True, eq=False)
class Gmm:
    sizes: Ints
    """The number of Gaussians in each pdf. Their rows follow each other in the other arrays."""
    weights: Floats
    means: Floats
    variances: Floats
    codebooks: Ints | None = None
    """In a semi-continuous model, each pdf's. Those of one codebook differ only in their weights."""

    def __post_init__(self) -> None:
        is_sound = (
            self.sizes.min() > 0
            and self.means.shape == self.variances.shape == (self.sizes.sum(), self.means.shape[1])
            and self.weights.shape == (len(self.means),)
            and np.isfinite(self.means).all()
            and (self.weights > 0).all()
            and (self.variances > 0).all()
            and (self.codebooks is None or self._shares_soundly(self.codebooks))
        )
        if not is_sound:
            raise ValueError("the Gaussians are not well formed")

    def _shares_soundly(self, codebooks: Ints) -> bool:
        numbers, leaders = np.unique(codebooks, return_index=True)
        return np.array_equal(numbers, np.arange(len(numbers))) and np.array_equal(
            self.sizes[leaders][codebooks], self.sizes
        )

    @cached_property
    def pdf_of_gaussian(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def _first(self) -> Ints:
        return offsets(self.sizes)

    @cached_property
    def distinct(self) -> "tuple[Gmm, Ints]":
        """The codebooks as pdfs whose weights are all 1, and the row among them of each of this model's."""
        codebooks = np.arange(len(self.sizes)) if self.codebooks is None else self.codebooks
        _, leaders = np.unique(codebooks, return_index=True)
        rows = self.rows_of(leaders)
        books = Gmm(
            self.sizes[leaders], np.ones(len(rows), np.float32), self.means[rows], self.variances[rows]
        )
        return books, books.rows_of(codebooks)

    def rows_of(self, pdfs: Ints) -> Ints:
        first = offsets(self.sizes[pdfs])
        return np.repeat(self._first[pdfs] - first[:-1], self.sizes[pdfs]) + np.arange(first[-1])

    @cached_property
    def _coefficients(self) -> Floats:
        """Each weighted Gaussian's log density, as a linear function of `powers(x)`."""
        means, variances = self.means.astype(np.float64), self.variances.astype(np.float64)
        constant = (
            np.log(self.weights) - (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1) / 2
        )
        return np.column_stack([constant, means / variances, -0.5 / variances]).astype(np.float32)

    def log_likelihoods(self, features: Floats, pdfs: Ints | None = None) -> Floats:
        """Frames × pdfs: all of them, or only those named."""
        first, coefficients = self._first, self._coefficients
        if pdfs is not None:
            first, coefficients = offsets(self.sizes[pdfs]), coefficients[self.rows_of(pdfs)]
        scores = np.empty((len(features), len(first) - 1), np.float32)
        for start in range(0, len(features), _CHUNK_FRAMES):
            chunk = slice(start, start + _CHUNK_FRAMES)
            expanded = powers(features[chunk]).T
            if pdfs is None and self.codebooks is not None:
                books, _ = self.distinct
                densities = books._coefficients @ expanded
                peak, total = _mix_shared(
                    densities, books._first, self.codebooks.astype(np.int32), self.weights
                )
            else:
                peak, total = _mix(coefficients @ expanded, first)
            scores[chunk] = (peak + np.log(total)).T
        return scores

    def relative_log_likelihoods(self, features: Floats) -> Floats:
        """Counted from each frame's best pdf, a path's cost says how well its words fit the audio."""
        scores = self.log_likelihoods(features)
        scores -= scores.max(axis=1, keepdims=True)
        return scores

    def log_likelihoods_at(self, features: Floats, occupancy: Occupancy) -> Floats:
        """For each entry of frames × pdfs, in the order of its `data`."""
        frames = np.ascontiguousarray(features, np.float32)
        return _score_entries(self._coefficients, self._first, frames, occupancy.indices, occupancy.indptr)

    def gaussian_occupancy(self, features: Floats, occupancy: Occupancy) -> Occupancy:
        """Share out each pdf's occupancy among its Gaussians, by their posteriors."""
        frames, pdfs = np.ascontiguousarray(features, np.float32), occupancy.indices
        entries = _share_out(self._coefficients, self._first, frames, occupancy.data, pdfs, occupancy.indptr)
        return Occupancy(entries, shape=(len(features), len(self.weights)))


@inlined
def _exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) to within 1e-5, for x ≤ 0. Unlike the library's, it runs in vector registers."""
    small = max(x, np.float32(-24)) * np.float32(1 / 32)
    value = np.float32(1 / 6) + small * np.float32(1 / 24)
    value = np.float32(1) + small * (np.float32(1) + small * (np.float32(1 / 2) + small * value))
    for _ in range(5):
        value *= value
    return value


@kernel
def _mix(densities: Floats, first: Ints) -> tuple[Floats, Floats]:
    """From Gaussians × frames, each pdf's best log density, and its total relative to that best."""
    frames = densities.shape[1]
    peak = np.full((len(first) - 1, frames), -np.inf, np.float32)
    total = np.zeros((len(first) - 1, frames), np.float32)
    for pdf in range(len(first) - 1):
        for gaussian in range(first[pdf], first[pdf + 1]):
            for frame in range(frames):
                peak[pdf, frame] = max(peak[pdf, frame], densities[gaussian, frame])
        for gaussian in range(first[pdf], first[pdf + 1]):
            for frame in range(frames):
                total[pdf, frame] += _exp_of_negative(densities[gaussian, frame] - peak[pdf, frame])
    return peak, total


@kernel
def _mix_shared(densities: Floats, first: Ints, codebooks: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """As `_mix`, with each codebook's Gaussians scored once. It overwrites `densities`."""
    frames = densities.shape[1]
    peak = np.full((len(first) - 1, frames), -np.inf, np.float32)
    for book in range(len(first) - 1):
        for gaussian in range(first[book], first[book + 1]):
            for frame in range(frames):
                peak[book, frame] = max(peak[book, frame], densities[gaussian, frame])
        for gaussian in range(first[book], first[book + 1]):
            for frame in range(frames):
                densities[gaussian, frame] = _exp_of_negative(densities[gaussian, frame] - peak[book, frame])
    total, row = np.zeros((len(codebooks), frames), np.float32), 0
    for pdf, book in enumerate(codebooks):
        for gaussian in range(first[book], first[book + 1]):
            for frame in range(frames):
                total[pdf, frame] += weights[row] * densities[gaussian, frame]
            row += 1
    return peak[codebooks], total


@inlined
def _densities(coefficients: Floats, expanded: Floats, out: Floats) -> np.float32:
    """Fill `out` with each weighted Gaussian's log density, and return the highest."""
    peak = np.float32(-np.inf)
    for gaussian in range(len(coefficients)):
        density = np.float32(0)
        for term in range(len(expanded)):
            density += coefficients[gaussian, term] * expanded[term]
        out[gaussian] = density
        peak = max(peak, density)
    return peak


@kernel
def _score_entries(coefficients: Floats, first: Ints, features: Floats, pdf: Ints, row_start: Ints) -> Floats:
    scores, densities = np.empty(len(pdf)), np.empty(len(coefficients), np.float32)
    expanded = np.empty(coefficients.shape[1], np.float32)
    for frame in range(len(features)):
        expand(features[frame], expanded)
        for entry in range(row_start[frame], row_start[frame + 1]):
            own = coefficients[first[pdf[entry]] : first[pdf[entry] + 1]]
            peak, total = _densities(own, expanded, densities), np.float32(0)
            for gaussian in range(len(own)):
                total += _exp_of_negative(densities[gaussian] - peak)
            scores[entry] = peak + np.log(total)
    return scores


@inlined
def _posteriors(coefficients: Floats, expanded: Floats, out: Floats) -> np.float32:
    """Fill `out` in proportion to each Gaussian's posterior, zero where negligible, and return the sum."""
    peak, total = _densities(coefficients, expanded, out), np.float32(0)
    for gaussian in range(len(coefficients)):
        share = _exp_of_negative(out[gaussian] - peak)
        out[gaussian] = share if share > _LEAST_POSTERIOR else np.float32(0)
        total += out[gaussian]
    return total


@kernel
def _share_out(
    coefficients: Floats, first: Ints, features: Floats, weight: Floats, pdf: Ints, row_start: Ints
) -> tuple[Floats, Ints, Ints]:
    most = (first[pdf + 1] - first[pdf]).sum()
    shares, gaussians = np.empty(most + 1, np.float32), np.empty(most + 1, np.int32)
    starts = np.zeros(len(row_start), np.int32)
    posterior = np.empty(len(coefficients), np.float32)
    used = 0
    expanded = np.empty(coefficients.shape[1], np.float32)
    for frame in range(len(features)):
        expand(features[frame], expanded)
        for entry in range(row_start[frame], row_start[frame + 1]):
            low, high = first[pdf[entry]], first[pdf[entry] + 1]
            scale = weight[entry] / _posteriors(coefficients[low:high], expanded, posterior)
            for gaussian in range(low, high):
                shares[used], gaussians[used] = scale * posterior[gaussian - low], gaussian
                used += posterior[gaussian - low] > 0
        starts[frame + 1] = used
    return shares[:used].copy(), gaussians[:used].copy(), starts
