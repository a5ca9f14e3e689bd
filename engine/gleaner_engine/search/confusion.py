"""Confusion networks: a lattice's words gathered into a row of slots, each a choice between rivals.

A slot is an instant, and holds only arcs that span it. The words of one path don't overlap, so a path
passes each slot at most once and meets its slots in order, and a slot's posteriors add up to at most 1.
"""

from dataclasses import dataclass
from itertools import groupby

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


def confusion_network(
    lattice: Lattice, weights: Weights, sharpness: float = 1.0, least_posterior: float = 1e-3
) -> list[Slot]:
    """Each word of the best path has a slot of its own. Other words below `least_posterior` are left out."""
    posterior, is_word = lattice.posteriors(weights, sharpness), lattice.label != NO_WORD
    is_best = np.zeros(len(posterior), bool)
    is_best[lattice.best_path(weights)] = True
    arcs = np.flatnonzero(is_word)
    arcs = arcs[np.argsort(-(posterior + 2 * is_best)[arcs], kind="stable")]
    ids = {entry.word: index for index, entry in enumerate(lattice.words)}
    spelling = np.array([ids[entry.word] for entry in lattice.words], np.int64)[lattice.label[arcs]]
    tick = _rising(lattice.node_ms.astype(np.int64), lattice.source, lattice.target, is_word)
    at_ms, mass = _gather(
        tick[lattice.source[arcs]], tick[lattice.target[arcs]], spelling, posterior[arcs], len(lattice.words)
    )

    kept = np.flatnonzero((mass >= 0) & ((mass >= least_posterior) | is_best[arcs]))
    kept = kept[np.lexsort((-mass[kept], at_ms[kept]))]
    arcs = arcs[kept]
    entries = [lattice.words[label] for label in lattice.label[arcs].tolist()]
    starts, ends = lattice.node_ms[lattice.source[arcs]], lattice.node_ms[lattice.target[arcs]]
    columns = (own.tolist() for own in (starts, ends, mass[kept].clip(max=1), is_best[arcs]))
    choices = (Choice(own.word, own.units, *rest) for own, *rest in zip(entries, *columns, strict=True))
    return [Slot(at, tuple(next(choices) for _ in same)) for at, same in groupby(at_ms[kept].tolist())]


@kernel
def _rising(node_ms: Ints, source: Ints, target: Ints, is_word: Bools) -> Ints:
    """The nodes' times, put off as far as needed for every word to last a millisecond."""
    for arc in range(len(source)):
        node_ms[target[arc]] = max(node_ms[target[arc]], node_ms[source[arc]] + is_word[arc])
    return node_ms


@kernel
def _gather(start: Ints, end: Ints, spelling: Ints, posterior: Floats, spellings: int) -> tuple[Ints, Floats]:
    """Each arc in turn joins a slot that it spans, or else founds one at its middle.

    Returns each arc's instant, and its word's posterior in that slot: -1 for all but the word's first arc.
    """
    at_ms, mass = np.empty(len(start), np.int64), np.full(len(start), -1.0)
    founders, slots = np.empty(len(start), np.int64), 0
    latest, earlier = np.full(spellings, -1), np.full(len(start), -1)  # Chains of each word's first arcs.
    for arc in range(len(start)):
        twin = _likeliest_twin(arc, latest[spelling[arc]], earlier, start, end, at_ms, mass)
        if twin >= 0:
            at_ms[arc] = at_ms[twin]
            mass[twin] += posterior[arc]
            continue
        rival = _closest_rival(arc, founders[:slots], start, end, at_ms)
        if rival < 0:
            founders[slots] = arc
            slots += 1
        at_ms[arc] = at_ms[rival] if rival >= 0 else (start[arc] + end[arc]) // 2
        mass[arc], earlier[arc], latest[spelling[arc]] = posterior[arc], latest[spelling[arc]], arc
    return at_ms, mass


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
