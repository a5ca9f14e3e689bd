"""Graphs of phones: what may be said, before any acoustic model is chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gleaner_engine.acoustic.hmm_set import ENDS_WORD, FAR_RIGHT, SILENCE, STARTS_WORD, WILDCARD, HmmSet
from gleaner_engine.arrays import Ints
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.search.lattice import NO_WORD


class PhoneArc(NamedTuple):
    source: int
    target: int
    unit: int
    position: int
    word: int
    """The word that the phone belongs to. Where words share the phone, it is the first of them."""
    is_last: bool
    """Of its entry, which may be a fragment from the middle of a word."""
    far_left: int = SILENCE
    far_right: int = SILENCE


@dataclass(frozen=True)
class PhoneGraph:
    """Paths run from state 0 to `final`. Within a word, an arc comes before those that follow it."""

    arcs: list[PhoneArc]
    final: int


def ways_to_say(word: str, lexicon: Lexicon, unit_ids: Mapping[str, int]) -> list[list[int]]:
    """A word that the lexicon lacks is a run of wildcards, which costs training only its own frames."""
    ways = [[unit_ids[unit] for unit in units] for units in lexicon.pronunciations.get(word, ())]
    return ways or [[WILDCARD] * (1 + len(word) // 3)]


def transcript_graph(words: Sequence[str], lexicon: Lexicon, unit_ids: Mapping[str, int]) -> PhoneGraph:
    """The words in order, said in any of their ways, with optional pauses. Arcs number the words."""
    arcs = [_pause(state) for state in range(len(words) + 1)]
    states = len(words) + 1
    for place, word in enumerate(words):
        for units in ways_to_say(word, lexicon, unit_ids):
            path = [place, *range(states, states + len(units) - 1), place + 1]
            states += len(units) - 1
            for index, unit in enumerate(units):
                position, is_last = _position(index, len(units), lexicon.edges(word)), index == len(units) - 1
                far = _far_units(units, index)
                arcs.append(PhoneArc(path[index], path[index + 1], unit, position, place, is_last, *far))
    return PhoneGraph(arcs, len(words))


def prefix_tree(lexicon: Lexicon, hmm_set: HmmSet) -> PhoneGraph:
    """Any sequence of words and pauses. Arcs number the lexicon's entries; each has its own last phone.

    Words part early where the trees ask about the unit after next.
    """
    arcs, far_class = [_pause(0)], hmm_set.context_classes(FAR_RIGHT)
    children: dict[tuple[int, int, int, int], int] = {}
    for number, entry in enumerate(lexicon.entries):
        state, units, edges = 0, [hmm_set.unit_ids[name] for name in entry.units], lexicon.edges(entry.word)
        for index, unit in enumerate(units):
            position, far = _position(index, len(units), edges), _far_units(units, index)
            if index == len(units) - 1:
                arcs.append(PhoneArc(state, 0, unit, position, number, True, *far))
                break
            key = (state, unit, position, far_class[far[1]])
            if key not in children:
                children[key] = len(children) + 1
                arcs.append(PhoneArc(state, len(children), unit, position, number, False, *far))
            state = children[key]
    return PhoneGraph(arcs, 0)


def word_contexts(units: Sequence[int], hmm_set: HmmSet) -> Ints:
    """Each state in turn of a word that is said between pauses."""
    padded, rows = [SILENCE, *units, SILENCE], []
    for index, unit in enumerate(units):
        around = (padded[index], padded[index + 2], *_far_units(units, index))
        position = _position(index, len(units), (True, True))
        rows += [(unit, state, position, *around) for state in range(hmm_set.states[unit])]
    return np.array(rows, np.int16)


def _far_units(units: Sequence[int], index: int) -> tuple[int, int]:
    return units[index - 2] if index > 1 else SILENCE, units[index + 2] if index + 2 < len(units) else SILENCE


def _pause(state: int) -> PhoneArc:
    return PhoneArc(state, state, SILENCE, STARTS_WORD | ENDS_WORD, NO_WORD, is_last=True)


def _position(index: int, length: int, edges: tuple[bool, bool]) -> int:
    return STARTS_WORD * (edges[0] and index == 0) | ENDS_WORD * (edges[1] and index == length - 1)
