"""Expanding a graph of phones into a graph of HMM states, with contexts that cross word boundaries."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from gleaner_engine.acoustic.hmm_set import FAR_LEFT, FAR_RIGHT, LEFT, RIGHT, SILENCE, HmmSet
from gleaner_engine.arrays import Bools, Ints, offsets
from gleaner_engine.card import USUAL_STATES
from gleaner_engine.search.phone_graph import PhoneArc, PhoneGraph

Classes = frozenset[int]
"""Units that stand for their context classes."""
START = 0
"""The junction where every path begins."""


class StateGraph(NamedTuple):
    """Every node emits a frame, and may repeat. Leaving it leads to a junction: a list of nodes.

    Within a word, nodes come before those that follow them.
    """

    pdf: Ints
    unit: Ints
    state: Ints
    position: Ints
    word: Ints
    ends_word: Bools
    junction: Ints
    first_successor: Ints
    """Where each junction's list starts in `successors`."""
    successors: Ints
    is_final: Bools
    """For each junction, whether a path may end there."""


@dataclass(frozen=True)
class _Node:
    pdf: int
    state: int
    onward: tuple[int, ...]
    """The phone's own next nodes. A last state has none."""
    rights: Classes
    """What may follow a last state."""


@dataclass(frozen=True)
class _Phone:
    """The smallest graph of one phone's states in all of its contexts."""

    nodes: list[_Node]
    entries: dict[int, tuple[int, ...]]
    """The first nodes after each left context."""


class Expander:
    """Expands graphs under one `HmmSet`, and remembers the phones that it has built."""

    def __init__(self, hmm_set: HmmSet) -> None:
        self.hmm_set = hmm_set
        self._left_class = hmm_set.context_classes(LEFT)
        self._right_class = hmm_set.context_classes(RIGHT)
        self._far_classes = hmm_set.context_classes(FAR_LEFT), hmm_set.context_classes(FAR_RIGHT)
        self._phones: dict[tuple[int, int, tuple[int, int], Classes, Classes], _Phone] = {}

    def expand(self, graph: PhoneGraph) -> StateGraph:
        arcs = graph.arcs
        lefts = _classes([(0, SILENCE), *((arc.target, self._left_class[arc.unit]) for arc in arcs)])
        rights = _classes([(graph.final, SILENCE), *((a.source, self._right_class[a.unit]) for a in arcs)])
        phones = [self._phone(arc, lefts[arc.source], rights[arc.target]) for arc in arcs]
        first_node = offsets([len(phone.nodes) for phone in phones]).tolist()
        leaving = defaultdict(list)
        for arc, phone, first in zip(arcs, phones, first_node, strict=False):
            leaving[arc.source].append((self._right_class[arc.unit], phone.entries, first))

        junctions: list[list[int]] = []
        finals: list[int] = []
        known: dict[tuple[int, int, Classes], int] = {}

        def between_phones(state: int, left: int, allowed: Classes) -> int:
            number = known.setdefault((state, left, allowed), len(junctions))
            if number == len(junctions):
                onward = ((entries, first) for right, entries, first in leaving[state] if right in allowed)
                junctions.append([first + node for entries, first in onward for node in entries[left]])
                if state == graph.final and SILENCE in allowed:
                    finals.append(number)
            return number

        between_phones(0, SILENCE, rights[0])
        rows: list[int] = []
        for arc, phone, first in zip(arcs, phones, first_node, strict=False):
            for node in phone.nodes:
                if node.onward:
                    junction = len(junctions)
                    junctions.append([first + onward for onward in node.onward])
                else:
                    junction = between_phones(arc.target, self._left_class[arc.unit], node.rights)
                ends_word = not node.onward and arc.is_last
                rows += (node.pdf, arc.unit, node.state, arc.position, arc.word, ends_word, junction)

        pdf, unit, state, position, word, ends, exits = np.array(rows, np.int32).reshape(-1, 7).T.copy()
        is_final = np.zeros(len(junctions), bool)
        is_final[finals] = True
        successors = np.fromiter(chain.from_iterable(junctions), np.int32)
        first_successor = offsets(list(map(len, junctions)))
        return StateGraph(
            pdf, unit, state, position, word, ends > 0, exits, first_successor, successors, is_final
        )

    def _phone(self, arc: PhoneArc, lefts: Classes, rights: Classes) -> _Phone:
        unit, position = arc.unit, arc.position
        far = self._far_classes[0][arc.far_left], self._far_classes[1][arc.far_right]
        key = (unit, position, far, lefts, rights)
        if key not in self._phones:
            pairs = list(product(sorted(lefts), sorted(rights)))
            states = range(self.hmm_set.states[max(unit, SILENCE)])
            contexts = np.array(
                [(unit, s, position, *pair, *far) for pair in pairs for s in states], np.int16
            )
            pdfs = self.hmm_set.pdfs(contexts).reshape(len(pairs), -1).tolist()
            sequences: dict[int, dict[int, list[int]]] = defaultdict(dict)
            for (left, right), sequence in zip(pairs, pdfs, strict=True):
                sequences[left][right] = sequence
            self._phones[key] = _minimal_phone(sequences)
        return self._phones[key]


def _classes(pairs: Iterable[tuple[int, int]]) -> dict[int, Classes]:
    by_state = defaultdict(set)
    for state, unit in pairs:
        by_state[state].add(unit)
    return {state: frozenset(units) for state, units in by_state.items()}


def _minimal_phone(sequences: dict[int, dict[int, list[int]]]) -> _Phone:
    """From the pdfs for each left and right context: a trie for each left, with equal subtrees shared."""
    numbers: dict[_Node, int] = {}

    def branches(by_right: dict[int, list[int]], state: int) -> tuple[int, ...]:
        by_pdf: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for right, pdfs in by_right.items():
            if state < len(pdfs):
                by_pdf[pdfs[state]][right] = pdfs
        nodes = []
        for pdf, own in by_pdf.items():
            onward = branches(own, state + 1)
            node = _Node(pdf, state, onward, frozenset(() if onward else own))
            nodes.append(numbers.setdefault(node, len(numbers)))
        return tuple(nodes)

    entries = {left: branches(by_right, 0) for left, by_right in sequences.items()}

    def forwards(nodes: tuple[int, ...]) -> tuple[int, ...]:  # They were numbered last state first.
        return tuple(len(numbers) - 1 - node for node in nodes)

    nodes = list(numbers)
    # A transcript's phones can't be left out, so a long topology must still fit one that is hardly said.
    may_skip = nodes[0].state >= USUAL_STATES

    def reached(node: _Node) -> tuple[int, ...]:
        skipping = (after for own in node.onward for after in nodes[own].onward if may_skip)
        return forwards((*node.onward, *skipping))

    return _Phone(
        [_Node(node.pdf, node.state, reached(node), node.rights) for node in reversed(nodes)],
        {left: forwards(nodes) for left, nodes in entries.items()},
    )
