"""Graphs of phones: what may be said, before any acoustic model is chosen."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from gleaner_engine.acoustic.hmm_set import ENDS_WORD, FAR_RIGHT, SILENCE, STARTS_WORD, WILDCARD, HmmSet
from gleaner_engine.arrays import Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.search.lattice import NO_WORD

# Where words share a phone, `word` is the first of them. `is_last` is of its entry, which may be a fragment
# from the middle of a word.
_FIELDS = ("source", "target", "unit", "position", "word", "is_last", "far_left", "far_right")
_ARC = np.dtype([(name, np.int32) for name in _FIELDS])
_WHOLE = STARTS_WORD | ENDS_WORD


class PhoneGraph(NamedTuple):
    """Paths run from state 0 to `final`, and may pause at both. A word's arcs are in order."""

    arcs: np.ndarray
    final: int


class _Way(NamedTuple):
    """A pronunciation or a pause, from one state to another."""

    source: int
    target: int
    word: int
    edges: int
    length: int


def ways_to_say(word: str, lexicon: Lexicon, unit_ids: Mapping[str, int]) -> list[list[int]]:
    """A word that the lexicon lacks is a run of wildcards, which costs training only its own frames."""
    ways = [[unit_ids[unit] for unit in units] for units in lexicon.pronunciations.get(word, ())]
    return ways or [[WILDCARD] * (1 + len(word) // 3)]


def transcript_graph(words: Sequence[str], lexicon: Lexicon, unit_ids: Mapping[str, int]) -> PhoneGraph:
    """The words in order, said in any of their ways, with optional pauses. Arcs number the words."""
    ways = [_pause(state) for state in range(len(words) + 1)]
    units = [SILENCE] * len(ways)
    for place, word in enumerate(words):
        for own in ways_to_say(word, lexicon, unit_ids):
            ways.append(_Way(place, place + 1, place, _edges(lexicon, word), len(own)))
            units += own
    return PhoneGraph(_chains(_array(ways), np.array(units, np.int32), len(words) + 1), len(words))


def prefix_tree(lexicon: Lexicon, hmm_set: HmmSet) -> PhoneGraph:
    """Any sequence of words and pauses. Arcs number the lexicon's entries; each has its own last phone.

    Words part early where the trees ask about the unit after next.
    """
    numbered = enumerate(lexicon.entries)
    ways = [_pause(0), *(_Way(0, 0, n, _edges(lexicon, own.word), len(own.units)) for n, own in numbered)]
    names = chain.from_iterable(entry.units for entry in lexicon.entries)
    units = np.array([SILENCE, *map(hmm_set.unit_ids.__getitem__, names)], np.int32)
    return PhoneGraph(
        _merged(_chains(_array(ways), units, 1), np.array(hmm_set.context_classes(FAR_RIGHT))), 0
    )


def word_contexts(units: Sequence[int], hmm_set: HmmSet) -> Ints:
    """Each state in turn of a word that is said between pauses."""
    arcs = _chains(_array([_Way(0, 0, 0, _WHOLE, len(units))]), np.array(units, np.int32), 1).tolist()
    around = [SILENCE, *units, SILENCE]
    rows = [
        (unit, state, position, around[index], around[index + 2], far_left, far_right)
        for index, (_, _, unit, position, _, _, far_left, far_right) in enumerate(arcs)
        for state in range(hmm_set.states[unit])
    ]
    return np.array(rows, np.int16)


def _pause(state: int) -> _Way:
    return _Way(state, state, NO_WORD, _WHOLE, 1)


def _edges(lexicon: Lexicon, word: str) -> int:
    starts, ends = lexicon.edges(word)
    return STARTS_WORD * starts | ENDS_WORD * ends


def _array(ways: Sequence[_Way]) -> Ints:
    return np.fromiter(chain.from_iterable(ways), np.int32).reshape(len(ways), -1)


@kernel
def _chains(ways: Ints, units: Ints, states: int) -> np.ndarray:
    """An arc for each unit. The states within words are numbered from `states` on."""
    arcs, first = np.empty(len(units), _ARC), 0
    for way in range(len(ways)):
        source, target, word, edges, length = ways[way]
        for index in range(length):
            arc, is_last = arcs[first + index], index == length - 1
            arc["unit"], arc["word"], arc["is_last"] = units[first + index], word, is_last
            arc["source"], arc["target"] = states - 1 if index else source, target if is_last else states
            arc["position"] = edges & (STARTS_WORD * (index == 0) | ENDS_WORD * is_last)
            arc["far_left"] = units[first + index - 2] if index > 1 else SILENCE
            arc["far_right"] = units[first + index + 2] if index + 2 < length else SILENCE
            states += not is_last
        first += length
    return arcs


@kernel
def _merged(arcs: np.ndarray, far_class: Ints) -> np.ndarray:
    """Chains from state 0 share their arcs for as long as no tree can tell them apart."""
    children, count, state = {-1: 0}, 0, 0
    for place in range(len(arcs)):
        arc, known = arcs[place], len(children)
        arc["source"] = state
        if not arc["is_last"]:
            key = (state * len(far_class) + arc["unit"]) * len(far_class) + far_class[arc["far_right"]]
            arc["target"] = children.setdefault(key * (_WHOLE + 1) + arc["position"], known)
        state = arc["target"]
        if arc["is_last"] or len(children) > known:
            arcs[count] = arc
            count += 1
    return arcs[:count]
