"""Confusion networks: a lattice's words gathered into a row of slots, each a choice between rivals.

A slot is an instant, and holds only arcs that span it. The words of one path don't overlap, so a path
passes each slot at most once and meets its slots in order, and a slot's posteriors add up to at most 1.
"""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Bools, Floats, Ints
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights


@dataclass(frozen=True, slots=True)
class Choice:
    """A word in a slot. Its units and times are those of the best path, or else of its likeliest arc."""

    word: str
    units: tuple[str, ...]
    start_ms: int
    end_ms: int
    posterior: float
    is_on_best_path: bool


@dataclass(frozen=True, slots=True)
class Slot:
    """Times count from the start of the utterance."""

    at_ms: int
    """The instant that all its words span. It rises from slot to slot, while words may overlap."""
    choices: tuple[Choice, ...]
    """One for each spelling, likeliest first. There is at least one."""

    @property
    def start_ms(self) -> int:
        return self.choices[0].start_ms

    @property
    def end_ms(self) -> int:
        return self.choices[0].end_ms

    @property
    def no_word(self) -> float:
        """The posterior that is left over."""
        return max(1 - sum(choice.posterior for choice in self.choices), 0.0)


class Gathered(NamedTuple):
    """The choices of all slots in turn. An arc stands for each."""

    arcs: Ints
    at_ms: Ints
    posterior: Floats
    is_on_best_path: Bools


def confusion_network(
    lattice: Lattice, weights: Weights, sharpness: float = 1.0, least_posterior: float = 1e-3
) -> list[Slot]:
    """Each word of the best path has a slot of its own. Other words below `least_posterior` are left out."""
    arcs, at_ms, *rest = gathered(lattice, weights, sharpness, least_posterior)
    entries = [lattice.words[label] for label in lattice.label[arcs].tolist()]
    columns = (own.tolist() for own in (*times_of(lattice, arcs), *rest))
    choices = (Choice(own.word, own.units, *rest) for own, *rest in zip(entries, *columns, strict=True))
    return [Slot(at, tuple(next(choices) for _ in same)) for at, same in groupby(at_ms.tolist())]


def gathered(lattice: Lattice, weights: Weights, sharpness: float, least_posterior: float) -> Gathered:
    """`confusion_network` as arrays."""
    posterior, is_best = lattice.posteriors(weights, sharpness), np.zeros(len(lattice.label), bool)
    is_best[lattice.best_path(weights)] = True
    in_turn = (-2 * is_best - posterior).argsort(kind="stable")
    nodes = lattice.node_ms.astype(np.int64), lattice.source, lattice.target
    arcs, at_ms, mass = _choices(
        *nodes, spellings(lattice)[1], in_turn, posterior, is_best, float(least_posterior)
    )
    order = np.lexsort((-mass, at_ms))
    return Gathered(arcs[order], at_ms[order], np.minimum(mass[order], 1), is_best[arcs[order]])


def spellings(lattice: Lattice) -> tuple[dict[str, int], Ints]:
    """A number for each word, whatever its pronunciation, and each arc's: `NO_WORD` if it has none."""
    ids: dict[str, int] = {}
    numbers = [ids.setdefault(entry.word, len(ids)) for entry in lattice.words]
    return ids, np.array([*numbers, NO_WORD], np.int64)[lattice.label]


def times_of(lattice: Lattice, arcs: Ints | slice) -> tuple[Ints, Ints]:
    return lattice.node_ms[lattice.source[arcs]], lattice.node_ms[lattice.target[arcs]]


@kernel
def _choices(
    tick: Ints, source: Ints, target: Ints, spelling: Ints, in_turn: Ints, posterior: Floats, is_best: Bools,
    least_posterior: float,
) -> tuple[Ints, Ints, Floats]:  # fmt: skip
    """The arcs that stand for their words, with their instants and their words' posteriors there.

    Each arc in turn joins a slot that it spans, or else founds one at its middle.
    """
    count, spellings = len(source), 0
    for arc in range(count):  # Times are put off as far as needed for every word to last a millisecond.
        tick[target[arc]] = max(tick[target[arc]], tick[source[arc]] + (spelling[arc] != NO_WORD))
        spellings = max(spellings, spelling[arc] + 1)
    start, end, at_ms = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    founders, slots, mass = np.empty(count, np.int64), 0, np.full(count, -1.0)
    latest, earlier = np.full(spellings, -1), np.full(count, -1)  # Chains of each word's first arcs.
    for arc in in_turn:
        if spelling[arc] == NO_WORD:
            continue
        start[arc], end[arc] = tick[source[arc]], tick[target[arc]]
        twin = _likeliest_twin(arc, latest[spelling[arc]], earlier, start, end, at_ms, mass)
        if twin >= 0:
            mass[twin] += posterior[arc]
            continue
        rival = _closest_rival(arc, founders[:slots], start, end, at_ms)
        if rival < 0:
            founders[slots] = arc
            slots += 1
        at_ms[arc] = at_ms[rival] if rival >= 0 else (start[arc] + end[arc]) // 2
        mass[arc], earlier[arc], latest[spelling[arc]] = posterior[arc], latest[spelling[arc]], arc
    arcs, kept = np.empty(count, np.int64), 0
    for arc in in_turn:
        if mass[arc] >= 0 and (mass[arc] >= least_posterior or is_best[arc]):
            arcs[kept], kept = arc, kept + 1
    return arcs[:kept], at_ms[arcs[:kept]], mass[arcs[:kept]]


@inlined
def _likeliest_twin(
    arc: int, other: int, earlier: Ints, start: Ints, end: Ints, at_ms: Ints, mass: Floats
) -> int:
    """The arc that stands for the same word in a slot that this one spans, or -1."""
    best = -1
    while other >= 0:
        if start[arc] <= at_ms[other] < end[arc] and (best < 0 or mass[other] > mass[best]):
            best = other
        other = earlier[other]
    return best


@inlined
def _closest_rival(arc: int, founders: Ints, start: Ints, end: Ints, at_ms: Ints) -> int:
    """Of the slots that the arc spans, the founder whose times are most like its own, or -1."""
    best, most = -1, 0.0
    for other in founders:
        if start[arc] <= at_ms[other] < end[arc]:
            shared = min(end[arc], end[other]) - max(start[arc], start[other])
            likeness = shared / (max(end[arc], end[other]) - min(start[arc], start[other]))
            if likeness > most:
                best, most = other, likeness
    return best
