"""Word lattices: their best path, and the posterior of each arc by forward-backward."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gleaner_engine.arrays import Bools, Floats, Ints, offsets
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import Pronunciation

NO_WORD = -1
"""The label of an arc over a pause, or of one that only ends the sentence."""


@dataclass(frozen=True)
class Weights:
    """How a path's costs add up: `acoustic / lm_weight + lm`, plus penalties for its length."""

    lm_weight: float
    word_penalty: float = 0.0
    unit_penalty: float = 0.0


@dataclass(frozen=True, eq=False)
class Lattice:
    """An acyclic graph of words from node 0 to the last node.

    Every arc into a node comes before every arc out of it, as when arcs are sorted by their target.
    Costs are negative natural logs, unscaled. Times count from the start of the utterance.
    """

    words: tuple[Pronunciation, ...]
    node_ms: Ints
    source: Ints
    target: Ints
    label: Ints
    """Indexes `words`, or is `NO_WORD`."""
    acoustic_cost: Floats
    lm_cost: Floats

    @cached_property
    def _unit_counts(self) -> Ints:
        return np.array([*(len(word.units) for word in self.words), 0])[self.label]

    def costs(self, weights: Weights) -> Floats:
        penalty = weights.word_penalty * (self.label != NO_WORD)
        if weights.unit_penalty:
            penalty = penalty + weights.unit_penalty * self._unit_counts
        return self.acoustic_cost / weights.lm_weight + self.lm_cost + penalty

    def best_path(self, weights: Weights) -> Ints:
        """The arcs that carry the words of the cheapest path, in order."""
        arcs = _best_path(self.source, self.target, self.costs(weights), len(self.node_ms))
        return arcs[self.label[arcs] != NO_WORD]

    def best_words(self, weights: Weights) -> list[str]:
        return [self.words[label].word for label in self.label[self.best_path(weights)].tolist()]

    def posteriors(self, weights: Weights, sharpness: float = 1.0) -> Floats:
        """The share of all paths' probability that passes through each arc.

        Costs are multiplied by `sharpness`: below 1, rivals of the best path count for more.
        """
        return self.forward_backward(weights, sharpness)[0]

    def forward_backward(self, weights: Weights, sharpness: float = 1.0) -> tuple[Floats, float]:
        """The posteriors, and the log of all paths' total probability."""
        return _posteriors(self.source, self.target, sharpness * self.costs(weights), len(self.node_ms))

    def pruned(self, weights: Weights, beam: float) -> "Lattice":
        """Only the arcs, nodes and words of paths within `beam` of the best."""
        is_kept = near_best(self.source, self.target, self.costs(weights), len(self.node_ms), float(beam))
        keep = np.flatnonzero(is_kept)
        nodes, source, target = _renumbered(self.source[keep], self.target[keep], len(self.node_ms))
        labels, label = np.unique(np.append(NO_WORD, self.label[keep]), return_inverse=True)
        return Lattice(
            words=tuple(self.words[index] for index in labels[1:].tolist()),
            node_ms=self.node_ms[nodes],
            source=source,
            target=target,
            label=(label[1:] - 1).astype(np.int32),
            acoustic_cost=self.acoustic_cost[keep],
            lm_cost=self.lm_cost[keep],
        )


def empty_lattice(duration_ms: int) -> Lattice:
    """One path with no words, for audio in which the search found nothing."""
    nodes, arc, cost = np.array([0, duration_ms], np.int32), np.zeros(1, np.int32), np.zeros(1, np.float32)
    return Lattice((), nodes, arc, arc + 1, arc + NO_WORD, cost, cost)


def chained(lattices: Sequence[Lattice]) -> Lattice:
    """One in which each starts where the last ends. Arcs keep their order, and nodes their own times."""
    first_node = offsets([len(own.node_ms) - 1 for own in lattices])
    first_word = offsets([len(own.words) for own in lattices])
    arcs = [len(own.label) for own in lattices]
    source, target, label, acoustic, lm = (
        np.concatenate([getattr(own, name) for own in lattices])
        for name in ("source", "target", "label", "acoustic_cost", "lm_cost")
    )
    return Lattice(
        words=tuple(word for own in lattices for word in own.words),
        node_ms=np.concatenate([[0], *(own.node_ms[1:] for own in lattices)], dtype=np.int32),
        source=source + first_node[:-1].repeat(arcs),
        target=target + first_node[:-1].repeat(arcs),
        label=np.where(label == NO_WORD, label, label + first_word[:-1].repeat(arcs)),
        acoustic_cost=acoustic,
        lm_cost=lm,
    )


@kernel
def _cheapest_from_start(source: Ints, target: Ints, cost: Floats, nodes: int) -> tuple[Floats, Ints]:
    """The cost of the cheapest path to each node, and its last arc."""
    best = np.full(nodes, np.inf)
    last_arc = np.full(nodes, -1, np.int32)
    best[0] = 0.0
    for arc in range(len(source)):
        if best[source[arc]] + cost[arc] < best[target[arc]]:
            best[target[arc]] = best[source[arc]] + cost[arc]
            last_arc[target[arc]] = arc
    return best, last_arc


@kernel
def _best_path(source: Ints, target: Ints, cost: Floats, nodes: int) -> Ints:
    _, last_arc = _cheapest_from_start(source, target, cost, nodes)
    path = np.empty(nodes, np.int32)
    first, arc = nodes, last_arc[nodes - 1]
    while arc >= 0:
        first -= 1
        path[first] = arc
        arc = last_arc[source[arc]]
    return path[first:]


@kernel
def near_best(source: Ints, target: Ints, cost: Floats, nodes: int, beam: float) -> Bools:
    before, _ = _cheapest_from_start(source, target, cost, nodes)
    after = np.full(nodes, np.inf)
    after[nodes - 1] = 0.0
    keep = np.empty(len(source), np.bool_)
    for arc in range(len(source) - 1, -1, -1):
        onward = cost[arc] + after[target[arc]]
        after[source[arc]] = min(after[source[arc]], onward)
        keep[arc] = before[source[arc]] + onward <= before[nodes - 1] + beam
    return keep


@kernel
def _renumbered(source: Ints, target: Ints, nodes: int) -> tuple[Ints, Ints, Ints]:
    """The nodes that these arcs touch, and the arcs' ends counted among those alone."""
    place, used = np.zeros(nodes, np.int32), 0
    for arc in range(len(source)):
        place[source[arc]] = place[target[arc]] = 1
    kept = np.empty(nodes, np.int32)
    for node in range(nodes):
        kept[used], is_used, place[node] = node, place[node], used
        used += is_used
    return kept[:used], place[source], place[target]


@kernel
def _posteriors(source: Ints, target: Ints, cost: Floats, nodes: int) -> tuple[Floats, float]:
    forward = np.full(nodes, -np.inf)
    backward = np.full(nodes, -np.inf)
    forward[0] = backward[nodes - 1] = 0.0
    for arc in range(len(source)):
        forward[target[arc]] = np.logaddexp(forward[target[arc]], forward[source[arc]] - cost[arc])
    posterior = np.empty(len(source))
    for arc in range(len(source) - 1, -1, -1):
        onward = backward[target[arc]] - cost[arc]
        backward[source[arc]] = np.logaddexp(backward[source[arc]], onward)
        posterior[arc] = np.exp(forward[source[arc]] + onward - forward[nodes - 1])
    return posterior, forward[nodes - 1]
