"""From what a CTC search leaves to a lattice, with times for its words and arcs for its pauses."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from gleaner_engine.acoustic.ctc_head import FIRST_CHARACTER
from gleaner_engine.arrays import Ints, offsets
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.features.encoder.packing import FRAME_MS
from gleaner_engine.hashing import mixed
from gleaner_engine.search.ctc_beam import NOTHING_SPELLED, Records, Trace
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights, near_best

_LEAD_MS, _TAIL_MS = 60, 80
"""CTC marks a letter with a frame or two. A word is taken to reach this far beyond its first and last."""
_SHORTEST_PAUSE_MS = 60


def lattice_of(
    trace: Trace, alphabet: Sequence[str], duration_ms: int, weights: Weights, beam: float
) -> Lattice:
    """The paths within `beam` of the best."""
    arcs = _arcs_near_best(trace, weights, beam)
    words, label = _words(trace.letters, arcs, alphabet)
    nodes, ends = np.unique(np.stack([arcs["source"], arcs["target"]]), return_inverse=True)
    source, target = ends.reshape(2, -1)
    node_ms = np.clip(FRAME_MS * trace.nodes["frame"][nodes] + FRAME_MS // 2, 0, duration_ms)

    # A space can fall anywhere in a pause, so a word far from its node gets a node of its own.
    start_ms = FRAME_MS * arcs["first_frame"] - _LEAD_MS
    end_ms = FRAME_MS * (arcs["last_frame"] + 1) + _TAIL_MS
    waits = (label != NO_WORD) & (start_ms - node_ms[source] >= _SHORTEST_PAUSE_MS)
    rests = (label != NO_WORD) & (node_ms[target] - end_ms >= _SHORTEST_PAUSE_MS)
    before, start = _distinct_pairs(source[waits], start_ms[waits])
    after, end = _distinct_pairs(target[rests], end_ms[rests])
    start_nodes = len(nodes) + np.arange(before.shape[1])
    end_nodes = len(nodes) + len(start_nodes) + np.arange(after.shape[1])
    source[waits], target[rests] = start_nodes[start], end_nodes[end]
    source = np.concatenate([source, before[0], end_nodes])
    target = np.concatenate([target, start_nodes, after[0]])
    node_ms = np.concatenate([node_ms, before[1], after[1]])

    in_time = np.argsort(node_ms, kind="stable")
    rank = np.argsort(in_time).astype(np.int32)
    order = np.argsort(rank[target], kind="stable")
    pauses = np.zeros(len(source) - len(arcs), np.int32)
    return Lattice(
        words=words,
        node_ms=node_ms[in_time].astype(np.int32),
        source=rank[source][order],
        target=rank[target][order],
        label=np.concatenate([label, pauses + NO_WORD])[order],
        acoustic_cost=np.concatenate([arcs["acoustic"], pauses])[order],
        lm_cost=np.concatenate([arcs["lm"], pauses])[order],
    )


def _arcs_near_best(trace: Trace, weights: Weights, beam: float) -> Records:
    arcs = trace.arcs[np.argsort(trace.arcs["target"], kind="stable")]
    penalty = weights.word_penalty * (arcs["length"] > 0) + weights.unit_penalty * arcs["length"]
    costs = arcs["acoustic"] / weights.lm_weight + arcs["lm"] + penalty
    return arcs[near_best(arcs["source"].copy(), arcs["target"].copy(), costs, len(trace.nodes), beam)]


def _distinct_pairs(nodes: Ints, times_ms: Ints) -> tuple[Ints, Ints]:
    """Nodes above times, in order, and the column of each pair."""
    keys, columns = np.unique(nodes.astype(np.int64) << 32 | times_ms, return_inverse=True)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF]), columns


def _words(
    letters: Records, arcs: Records, alphabet: Sequence[str]
) -> tuple[tuple[Pronunciation, ...], Ints]:
    """The distinct words, and each arc's label."""
    is_word, label = arcs["length"] > 0, np.full(len(arcs), NO_WORD, np.int32)
    last_letters = arcs["letter"][is_word]
    _, firsts, label[is_word] = np.unique(
        _spelling_hashes(letters, last_letters), return_index=True, return_inverse=True
    )
    ends = offsets(arcs["length"][is_word][firsts])
    text = tuple([alphabet[place] for place in _spellings(letters, last_letters[firsts], ends).tolist()])
    return tuple([_spelled(text[start:end]) for start, end in pairwise(ends.tolist())]), label


@lru_cache(maxsize=1 << 14)
def _spelled(units: tuple[str, ...]) -> Pronunciation:
    return Pronunciation("".join(units), units)


@kernel
def _spelling_hashes(letters: Records, last_letters: Ints) -> Ints:
    hashes = np.zeros(len(last_letters), np.int64)
    for word, letter in enumerate(last_letters):
        while letter != NOTHING_SPELLED:
            hashes[word], letter = mixed(hashes[word], letters[letter].output), letters[letter].previous
    return hashes


@kernel
def _spellings(letters: Records, last_letters: Ints, ends: Ints) -> Ints:
    """The words' places in the alphabet, end to end. `ends` are the offsets of their lengths."""
    places = np.empty(ends[-1], np.int32)
    for word, letter in enumerate(last_letters):
        for place in range(ends[word + 1] - 1, ends[word] - 1, -1):
            places[place], letter = letters[letter].output - FIRST_CHARACTER, letters[letter].previous
    return places
