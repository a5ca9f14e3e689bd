"""What trials count: phone errors at each model size and penalty, and which phones were taken for which."""

from collections import Counter
from dataclasses import astuple, dataclass, replace
from itertools import groupby
from operator import add

from gleaner_engine.card import UnitSettings

GAUSSIANS = (1, 2, 4, 8, 16, 32, 50)
PENALTIES = tuple(float(-own) for own in (0, 1, 2, 4, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60, 80, 120))
"""They go past the paper's -60, where short topologies on slow speech still gain."""


@dataclass(frozen=True)
class Errors:
    phones: int
    substitutions: int
    deletions: int
    insertions: int

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*map(add, astuple(self), astuple(other)))

    @property
    def total(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def accuracy(self) -> float:
        return 100 - 100 * self.total / max(self.phones, 1)

    @property
    def figures(self) -> dict[str, float]:
        """In percent. Only `correct` leaves insertions out."""
        correct = self.accuracy + 100 * self.insertions / max(self.phones, 1)
        figures = {"correct": correct, "accuracy": self.accuracy, "per": 100 - self.accuracy}
        return {name: round(value, 2) for name, value in figures.items()}


@dataclass(frozen=True)
class Point:
    gaussians: int
    penalty: float
    errors: Errors
    as_merged: Errors
    """As the paper counts them: with the members of a group as one phone."""


@dataclass(frozen=True)
class Tally:
    """Those of several folds add up."""

    points: tuple[Point, ...]
    confusions: tuple[tuple[str, str, int], ...]
    """Said, heard, and how often. An insertion has nothing said, and a deletion nothing heard."""

    def __add__(self, other: "Tally") -> "Tally":
        points = (
            replace(own, errors=own.errors + more.errors, as_merged=own.as_merged + more.as_merged)
            for own, more in zip(self.points, other.points, strict=True)
        )
        both = sorted((self.matrix + other.matrix).items())
        return Tally(tuple(points), tuple((*pair, count) for pair, count in both))

    @property
    def best(self) -> Point:
        """Of equals, the smallest model."""
        return min(self.points, key=lambda point: point.errors.total)

    @property
    def best_of_each_size(self) -> list[Point]:
        by_size = groupby(self.points, lambda point: point.gaussians)
        return [min(points, key=lambda point: point.errors.total) for _, points in by_size]

    def at(self, design: UnitSettings) -> Point:
        wanted = design.gaussians, design.insertion_penalty
        return next(point for point in self.points if (point.gaussians, point.penalty) == wanted)

    @property
    def matrix(self) -> Counter[tuple[str, str]]:
        return Counter({(said, heard): count for said, heard, count in self.confusions})
