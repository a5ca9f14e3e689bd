"""Who accounts for each frame, and the additive statistics that follow from it."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy.sparse

from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.compiled import inlined, kernel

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
        return Moments(_summed(np.ascontiguousarray(self.table, np.float64), labels.astype(np.intp), classes))

    def of(self, dimensions: slice) -> "Moments":
        return Moments(np.column_stack([self.count, self.sums[:, dimensions], self.squares[:, dimensions]]))

    def pooled(self) -> "Moments":
        return Moments(self.table.sum(axis=0, keepdims=True))


@kernel
def _summed(table: Floats, labels: Ints, classes: int) -> Floats:
    sums = np.zeros((classes, table.shape[1]))
    for row, label in enumerate(labels):
        for column in range(table.shape[1]):
            sums[label, column] += table[row, column]
    return sums


@inlined
def expand(frame: Floats, out: Floats) -> None:
    """A frame as (1, x, x²), in which both moments and Gaussian log densities are linear."""
    out[0] = 1
    linear, squares = out[1:], out[1 + len(frame) :]
    for dimension in range(len(frame)):
        linear[dimension] = frame[dimension]
    for dimension in range(len(frame)):
        squares[dimension] = frame[dimension] * frame[dimension]


def powers(features: Floats) -> Floats:
    """Each frame expanded."""
    return _expanded(np.ascontiguousarray(features, np.float32))


@kernel
def _expanded(features: Floats) -> Floats:
    expanded = np.empty((len(features), 1 + 2 * features.shape[1]), np.float32)
    for frame in range(len(features)):
        expand(features[frame], expanded[frame])
    return expanded


def moments(occupancy: Occupancy, features: Floats) -> Moments:
    return Moments((occupancy.T @ powers(features)).astype(np.float64))
