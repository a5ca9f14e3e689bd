"""How often each unit is said in the seed, in the pool, and in what is kept of the pool."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from gleaner_engine.transcript import Hypothesis


@dataclass(frozen=True)
class UnitCoverage:
    seed: int
    pool: int
    training: int


@dataclass(frozen=True)
class UnitTally:
    """The units of a pool's lines, kept so that they can be counted at any of its promise's thresholds."""

    thresholds: tuple[float, ...]
    """Rising."""
    counts: tuple[Counter[str], ...]
    """For the lines that reach each threshold, and not the next."""

    @classmethod
    def empty(cls, thresholds: Iterable[float]) -> "UnitTally":
        rising = tuple(sorted(thresholds))
        return cls(rising, tuple(Counter() for _ in rising))

    def add(self, hypothesis: Hypothesis) -> None:
        if reached := bisect_right(self.thresholds, hypothesis.confidence):
            self.counts[reached - 1].update(unit for token in hypothesis.tokens for unit in token.units)

    def at_least(self, threshold: float) -> Counter[str]:
        total = Counter[str]()
        for own, counts in zip(self.thresholds, self.counts, strict=True):
            total.update(counts if own >= threshold else ())
        return total
