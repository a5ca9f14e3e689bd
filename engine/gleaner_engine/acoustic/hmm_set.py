"""Units, their left-to-right states, and the decision trees that tie states in context to pdfs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gleaner_engine.arrays import Bools, Ints, offsets
from gleaner_engine.compiled import kernel

SILENCE = 0
"""The unit of pauses. It is also the context at each end of an utterance."""
WILDCARD = -1
"""The unit, and the pdf, of speech that has no pronunciation. As a context it counts as silence."""
STARTS_WORD, ENDS_WORD = 1, 2
"""The bits of a phone's position."""
POSITIONS = 4

COLUMNS = 7
UNIT, STATE, POSITION, LEFT, RIGHT, FAR_LEFT, FAR_RIGHT = range(COLUMNS)
"""The columns of an array of contexts. A tree may ask about those from `POSITION` on.

The far units are two places away. Beyond the word they count as silence, which keeps networks small.
"""
LEAF = -1


@dataclass(frozen=True, eq=False)
class HmmSet:
    """Node `i` of the forest is the root for the `i`th state of all units; other nodes follow."""

    units: tuple[str, ...]
    """The first, `SILENCE`, has the empty name."""
    states: Ints
    """The number of emitting states of each unit."""
    column: Ints
    """The part of the context that each node asks about, or `LEAF`."""
    yes_for: Bools
    """Nodes × values: those that send a context to the node's second child."""
    target: Ints
    """A leaf's pdf, or the first of a node's two children."""

    def __post_init__(self) -> None:
        nodes, asks = len(self.column), self.column != LEAF
        is_sound = (
            self.states.shape == (len(self.units),)
            and self.states.min() > 0
            and self.states.sum() <= nodes
            and self.yes_for.shape == (nodes, max(len(self.units), POSITIONS))
            and self.target.shape == (nodes,)
            and np.isin(self.column, (LEAF, *range(POSITION, COLUMNS))).all()
            and ((np.flatnonzero(asks) < self.target[asks]) & (self.target[asks] < nodes - 1)).all()
            and np.array_equal(np.sort(self.target[~asks]), np.arange(self.pdf_count))
        )
        if not is_sound:
            raise ValueError("the decision trees are not well formed")

    @property
    def pdf_count(self) -> int:
        return int((self.column == LEAF).sum())

    @cached_property
    def unit_ids(self) -> dict[str, int]:
        return {unit: index for index, unit in enumerate(self.units)}

    @cached_property
    def first_state(self) -> Ints:
        return offsets(self.states)

    @cached_property
    def state_of_pdf(self) -> Ints:
        """The root that each pdf descends from: its state, counted over all units."""
        root = np.arange(len(self.column))
        for node in np.flatnonzero(self.column != LEAF):
            root[self.target[node] : self.target[node] + 2] = root[node]
        is_leaf = self.column == LEAF
        return root[is_leaf][np.argsort(self.target[is_leaf])]

    @cached_property
    def unit_of_pdf(self) -> Ints:
        return np.repeat(np.arange(len(self.units), dtype=np.int32), self.states)[self.state_of_pdf]

    def pdfs(self, contexts: Ints) -> Ints:
        """The pdf of each row of contexts."""
        return descend(contexts, self.first_state, self.column, self.yes_for, self.target)

    def context_classes(self, side: int) -> list[int]:
        """For each unit and then `WILDCARD`, the first unit that no tree tells from it on that side."""
        answers = self.yes_for[self.column == side, : len(self.units)].T
        first: dict[bytes, int] = {}
        return [*(first.setdefault(own.tobytes(), unit) for unit, own in enumerate(answers)), SILENCE]


def blank_contexts(frames: int) -> Ints:
    return np.zeros((frames, COLUMNS), np.int16)


def monophones(units: Sequence[str], states: int | Sequence[int] = 3) -> HmmSet:
    """Silence and the given units, with a pdf for each state whatever its context.

    `states` is one count for all, or silence's and then each unit's.
    """
    names = ("", *units)
    counts = np.full(len(names), states, np.int32)
    nodes = int(counts.sum())
    return HmmSet(
        units=names,
        states=counts,
        column=np.full(nodes, LEAF, np.int32),
        yes_for=np.zeros((nodes, max(len(names), POSITIONS)), bool),
        target=np.arange(nodes, dtype=np.int32),
    )


@kernel
def descend(contexts: Ints, first_state: Ints, column: Ints, yes_for: Bools, target: Ints) -> Ints:
    pdfs = np.full(len(contexts), WILDCARD, np.int32)
    for row in range(len(contexts)):
        if contexts[row, UNIT] != WILDCARD:
            node = first_state[contexts[row, UNIT]] + contexts[row, STATE]
            while column[node] != LEAF:
                node = target[node] + yes_for[node, contexts[row, column[node]]]
            pdfs[row] = target[node]
    return pdfs
