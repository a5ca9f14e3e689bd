"""Who accounts for each frame, and the additive statistics that follow from it."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy.sparse

from gleaner_engine.arrays import Floats, Ints, offsets

Occupancy: TypeAlias = scipy.sparse.csr_array
"""Frames × classes (pdfs, Gaussians or contexts): the weight of each frame in each class."""


def viterbi_occupancy(labels: Ints, weights: Floats, classes: int) -> Occupancy:
    """Each frame wholly in one class. Frames of no weight are in none, whatever their label."""
    counts = weights > 0
    entries = (weights[counts].astype(np.float32), labels[counts].astype(np.int32), offsets(counts))
    return Occupancy(entries, shape=(len(labels), classes))


@dataclass(frozen=True, eq=False)
class Moments:
    """Classes × (1 + 2 × dimensions): the count, sum and sum of squares of each class's frames."""

    table: Floats

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.table + other.table)

    @property
    def count(self) -> Floats:
        return self.table[:, 0]

    @property
    def sums(self) -> Floats:
        return self.table[:, 1 : 1 + self.table.shape[1] // 2]

    @property
    def squares(self) -> Floats:
        return self.table[:, 1 + self.table.shape[1] // 2 :]

    @property
    def means(self) -> Floats:
        return self.sums / np.maximum(self.count, 1e-10)[:, None]

    @property
    def variances(self) -> Floats:
        return np.maximum(self.squares / np.maximum(self.count, 1e-10)[:, None] - self.means**2, 0)

    def merged(self, labels: Ints, classes: int) -> "Moments":
        """The moments of larger classes, given the one that each class belongs to."""
        return Moments(viterbi_occupancy(labels, np.ones(len(labels)), classes).T @ self.table)

    def of(self, dimensions: slice) -> "Moments":
        return Moments(np.column_stack([self.count, self.sums[:, dimensions], self.squares[:, dimensions]]))

    def pooled(self) -> "Moments":
        return Moments(self.table.sum(axis=0, keepdims=True))


def powers(features: Floats) -> Floats:
    """Each frame as (1, x, x²), in which both moments and Gaussian log densities are linear."""
    frames, dimensions = features.shape
    expanded = np.empty((frames, 1 + 2 * dimensions), np.float32)
    expanded[:, 0] = 1
    expanded[:, 1 : 1 + dimensions] = features
    np.square(features, out=expanded[:, 1 + dimensions :])
    return expanded


def moments(occupancy: Occupancy, features: Floats) -> Moments:
    return Moments((occupancy.T @ powers(features)).astype(np.float64))
