"""Expanding a graph of phones into a graph of HMM states, with contexts that cross word boundaries.

Each phone becomes the smallest graph that covers its contexts: for each left context a trie of its pdfs
over the right contexts, with equal subtrees shared. Units that no tree tells apart count as one context.
"""

from typing import NamedTuple

import numpy as np

from gleaner_engine.acoustic.hmm_set import (
    COLUMNS,
    FAR_LEFT,
    FAR_RIGHT,
    LEFT,
    POSITION,
    RIGHT,
    SILENCE,
    STATE,
    UNIT,
    HmmSet,
    descend,
)
from gleaner_engine.arrays import Bools, Ints
from gleaner_engine.card import USUAL_STATES
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.hashing import mixed
from gleaner_engine.language.ngram import first_at_least
from gleaner_engine.search.phone_graph import PhoneGraph

_Index = int | np.int32
"""Always 32 bits within kernels, so that each is compiled once."""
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


class _Trees(NamedTuple):
    """An `HmmSet` as kernels read it."""

    states: Ints
    first_state: Ints
    column: Ints
    yes_for: Bools
    target: Ints
    left_class: Ints
    right_class: Ints


class _Lists(NamedTuple):
    """List `n` is `items[first[n] : first[n + 1]]`."""

    first: Ints
    items: Ints


class _Phones(NamedTuple):
    """The nodes of all phones, which are not yet joined to each other."""

    arc: Ints
    pdf: Ints
    state: Ints
    onward: _Lists
    """Each node's next ones in its phone. For a last state, the right contexts that it allows."""
    entries: _Lists
    """The first nodes of each arc after each of its left contexts."""
    first_entry: Ints
    """The first of each arc's lists in `entries`."""


class _Ways(NamedTuple):
    """What may follow at each state of the phone graph."""

    arcs: np.ndarray
    final: int
    right_class: Ints
    lefts: _Lists
    leaving: _Lists
    entries: _Lists
    first_entry: Ints


class Expander:
    """Expands graphs under one `HmmSet`. Threads may share it."""

    def __init__(self, hmm_set: HmmSet) -> None:
        self.hmm_set = own = hmm_set
        classes = (np.array(own.context_classes(side), np.int32) for side in (LEFT, RIGHT))
        self._trees = _Trees(own.states, own.first_state, own.column, own.yes_for, own.target, *classes)

    def expand(self, graph: PhoneGraph) -> StateGraph:
        return _expand(self._trees, graph.arcs, graph.final)


@kernel
def _expand(trees: _Trees, arcs: np.ndarray, final: int) -> StateGraph:
    units, states = arcs["unit"].copy(), arcs["target"].max() + 1
    lefts = _grouped(arcs["target"], trees.left_class[units], states)
    rights = _grouped(arcs["source"], trees.right_class[units], states)
    phones = _phones(trees, arcs, lefts, rights)
    leaving = _grouped(arcs["source"], np.arange(len(arcs), dtype=np.int32), states)
    ways = _Ways(arcs, final, trees.right_class, lefts, leaving, phones.entries, phones.first_entry)

    successors, first = [0][:0], [0]  # A slice is how numba is given an empty list of a type.
    start = np.int32(0), np.int32(SILENCE), _items(rights, np.int32(0))
    is_final, known = [_add_successors(ways, *start, successors)], {_junction_key(*start): START}
    first.append(len(successors))
    unit, position, word, junction = np.empty((4, len(phones.arc)), np.int32)
    ends_word = np.zeros(len(phones.arc), np.bool_)
    for node in range(len(phones.arc)):
        arc, onward = arcs[phones.arc[node]], _items(phones.onward, np.int32(node))
        unit[node], position[node], word[node] = arc["unit"], arc["position"], arc["word"]
        junction[node] = len(is_final)
        if phones.state[node] < trees.states[max(arc["unit"], SILENCE)] - 1:
            for own in onward:
                successors.append(own)
            is_final.append(False)
        else:
            state, left, ends_word[node] = arc["target"], trees.left_class[arc["unit"]], arc["is_last"]
            junction[node] = known.setdefault(_junction_key(state, left, onward), len(is_final))
            if junction[node] < len(is_final):
                continue
            is_final.append(_add_successors(ways, state, left, onward, successors))
        first.append(len(successors))
    lists = np.array(first, np.int32), np.array(successors, np.int32), np.array(is_final)
    return StateGraph(phones.pdf, unit, phones.state, position, word, ends_word, junction, *lists)


@kernel
def _add_successors(ways: _Ways, state: _Index, left: _Index, allowed: Ints, successors: list[int]) -> bool:
    """The first nodes of the allowed phones that leave a state. Returns whether a path may end there."""
    lefts = _items(ways.lefts, state)
    after = first_at_least(lefts, 0, len(lefts), int(left))
    for arc in _items(ways.leaving, state):
        if ways.right_class[ways.arcs[arc]["unit"]] in allowed:
            for node in _items(ways.entries, np.int32(ways.first_entry[arc] + after)):
                successors.append(node)
    return state == ways.final and SILENCE in allowed


@kernel
def _phones(trees: _Trees, arcs: np.ndarray, lefts: _Lists, rights: _Lists) -> _Phones:
    arc_of, pdf_of, state_of, onward, entries = [0][:0], [0][:0], [0][:0], [0][:0], [0][:0]
    first_onward, first_of_entries, first_entry = [0], [0], np.empty(len(arcs), np.int32)
    for number in range(len(arcs)):
        arc, first = arcs[number], len(arc_of)
        after = _items(rights, arc["target"])
        pdfs = _pdfs(trees, arc, _items(lefts, arc["source"]), after)
        nodes, founders = _shared_tries(pdfs)
        # A transcript's phones can't be left out, so a long topology must still fit one that is hardly said.
        reach = 2 if len(pdfs) > USUAL_STATES else 1
        for node, (state, left, founder) in enumerate(founders):
            arc_of.append(number)
            pdf_of.append(pdfs[state, left, founder])
            state_of.append(state)
            for later in range(state + 1, min(state + reach + 1, len(pdfs))):
                for right in range(founder, len(after)):
                    if nodes[state, left, right] == node:
                        _add_once(onward, first_onward[-1], first + nodes[later, left, right])
            for right in range(founder, len(after) if state == len(pdfs) - 1 else 0):
                if nodes[state, left, right] == node:
                    onward.append(after[right])
            first_onward.append(len(onward))
        first_entry[number] = len(first_of_entries) - 1
        for left in range(pdfs.shape[1]):
            for right in range(len(after)):
                _add_once(entries, first_of_entries[-1], first + nodes[0, left, right])
            first_of_entries.append(len(entries))
    return _Phones(
        np.array(arc_of, np.int32),
        np.array(pdf_of, np.int32),
        np.array(state_of, np.int32),
        _Lists(np.array(first_onward, np.int32), np.array(onward, np.int32)),
        _Lists(np.array(first_of_entries, np.int32), np.array(entries, np.int32)),
        first_entry,
    )


@kernel
def _pdfs(trees: _Trees, arc: np.void, lefts: Ints, rights: Ints) -> Ints:
    """States × left contexts × right contexts."""
    shape = (np.int64(trees.states[max(arc["unit"], SILENCE)]), len(lefts), len(rights))
    contexts = np.empty((shape[0] * shape[1] * shape[2], COLUMNS), np.int16)
    for row, (state, left, right) in enumerate(np.ndindex(shape)):
        contexts[row, UNIT], contexts[row, POSITION] = arc["unit"], arc["position"]
        contexts[row, STATE] = state
        contexts[row, LEFT], contexts[row, RIGHT] = lefts[left], rights[right]
        contexts[row, FAR_LEFT], contexts[row, FAR_RIGHT] = arc["far_left"], arc["far_right"]
    return descend(contexts, trees.first_state, trees.column, trees.yes_for, trees.target).reshape(shape)


@kernel
def _shared_tries(pdfs: Ints) -> tuple[Ints, list[tuple[int, int, int]]]:
    """The node for each of `pdfs`, and the first place that has each node. Earlier states come first.

    A node is known by a hash of its right contexts, each with the pdfs that are still to come there.
    """
    states, lefts, rights = pdfs.shape
    nodes, founders, keys = np.zeros(pdfs.shape, np.int32), [(0, 0, 0)][:0], [0][:0]
    branch, key = np.empty((2, rights), np.int64)
    for state in range(states):
        first = len(keys)
        for left in range(lefts):
            for right in range(rights):  # A branch of the trie is known by its first right context.
                same, future = 0, mixed(1, right)
                while pdfs[state, left, same] != pdfs[state, left, right] or (
                    state and nodes[state - 1, left, same] != nodes[state - 1, left, right]
                ):
                    same += 1
                for later in range(state, states):
                    future = mixed(future, pdfs[later, left, right])
                branch[right], key[right] = same, 0
                key[same] ^= future
            for right in range(rights):
                node = first if branch[right] == right else nodes[state, left, branch[right]]
                while node < len(keys) and keys[node] != key[branch[right]]:
                    node += 1
                if node == len(keys):
                    keys.append(key[right])
                    founders.append((state, left, right))
                nodes[state, left, right] = node
    return nodes, founders


@kernel
def _grouped(keys: Ints, values: Ints, count: int) -> _Lists:
    """The distinct values of each key, in order."""
    head, following = np.empty(count, np.int32), np.empty(len(keys), np.int32)
    first, items, end = np.empty(count + 1, np.int32), np.empty(len(keys), np.int32), 0
    head[:], first[0] = -1, 0
    for place in range(len(keys) - 1, -1, -1):
        following[place], head[keys[place]] = head[keys[place]], place
    for key in range(count):
        place = head[key]
        while place >= 0:
            at = first_at_least(items, first[key], end, values[place])
            if at == end or items[at] != values[place]:
                for later in range(end, at, -1):
                    items[later] = items[later - 1]
                items[at], end = values[place], end + 1
            place = following[place]
        first[key + 1] = end
    return _Lists(first, items)


@kernel
def _add_once(items: list[int], first: int, item: int) -> None:
    for place in range(first, len(items)):
        if items[place] == item:
            return
    items.append(item)


@kernel
def _items(lists: _Lists, number: _Index) -> Ints:
    return lists.items[lists.first[number] : lists.first[number + 1]]


@inlined
def _junction_key(state: _Index, left: _Index, allowed: Ints) -> int:
    key = mixed(mixed(1, int(state)), int(left))
    for right in allowed:
        key = mixed(key, right)
    return key
