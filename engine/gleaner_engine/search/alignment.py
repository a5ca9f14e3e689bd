"""Forced alignment: the best path of some frames through a transcript's states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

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
    WILDCARD,
)
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.search.lattice import NO_WORD
from gleaner_engine.search.state_graph import START, StateGraph

_BEAMS = (200.0, np.inf)
"""In unscaled log likelihood. The second is for paths that the first loses."""
_WILDCARD_COST = 4.0
"""How far below a frame's best pdf the wildcard scores. Lower, it eats into the words beside it."""


class Emissions(Protocol):
    def log_likelihoods(self, features: Floats, pdfs: Ints | None = None) -> Floats:
        """Frames × pdfs: all of them, or only those named."""


class Scored:
    """The emissions of features that already are the scores of every pdf."""

    def log_likelihoods(self, features: Floats, pdfs: Ints | None = None) -> Floats:
        return features if pdfs is None else features.take(pdfs, axis=1)


@dataclass(frozen=True, eq=False)
class Alignment:
    """A state in context for each frame. It names no pdf, so it outlives the trees that made it."""

    contexts: Ints
    """Frames × the columns that `hmm_set` names."""
    word: Ints
    """Each frame's place in the transcript, or `NO_WORD` in a pause."""

    def frame_weights(self, word_weights: Sequence[float], has_pauses: bool = True) -> Floats:
        """A word's frames take its weight, a pause the lower of its neighbours', and a wildcard none."""
        around = np.array([1.0, *word_weights, 1.0], np.float32)
        passed = np.maximum.accumulate(self.word) + 1
        pause = np.minimum(around[passed], around[passed + 1]) * has_pauses
        return np.where(self.word == NO_WORD, pause, around[passed]) * (self.contexts[:, 0] != WILDCARD)


def align(graph: StateGraph, emissions: Emissions, features: Floats) -> Alignment | None:
    """There is none if the frames are too few for the transcript."""
    pdfs, columns = np.unique(graph.pdf, return_inverse=True)
    if pdfs[0] == WILDCARD:
        every = emissions.log_likelihoods(features)
        scores = np.column_stack([every.max(axis=1) - np.float32(_WILDCARD_COST), every[:, pdfs[1:]]])
    else:
        scores = emissions.log_likelihoods(features, pdfs)
    for beam in _BEAMS:
        path = viterbi(graph, columns, np.ascontiguousarray(scores), beam)
        if len(path):
            return Alignment(_contexts(graph, path), graph.word[path])
    return None


@kernel
def viterbi(graph: StateGraph, column: Ints, scores: Floats, beam: float) -> Ints:
    """The node at each frame, or nothing if no path ends. Node `n` scores `scores[:, column[n]]`."""
    nodes = len(graph.pdf)
    # The trace holds every (node, previous place) that survived, frame after frame.
    trace = np.empty((32 * len(scores) + nodes, 2), np.int32)
    score = np.empty(nodes)
    arriving, arriving_from = np.full(nodes, -np.inf), np.full(nodes, -1, np.int32)
    first = graph.successors[graph.first_successor[START] : graph.first_successor[START + 1]]
    arriving[first] = 0.0
    low, high, begin, end = first.min(), first.max(), 0, 0
    for frame in range(len(scores)):
        best = -np.inf
        for node in range(low, high + 1):
            arriving[node] += scores[frame, column[node]]
            best = max(best, arriving[node])
        if end + nodes > len(trace):
            trace = np.concatenate((trace, np.empty_like(trace)))
        begin = end
        for node in range(low, high + 1):
            if arriving[node] > best - beam:
                trace[end, 0], trace[end, 1], score[node] = node, arriving_from[node], arriving[node]
                arriving_from[node] = end
                end += 1
            else:
                arriving[node] = -np.inf
        if begin == end:
            break
        low, high = trace[begin, 0], trace[end - 1, 0]
        for place in range(begin, end):
            node = trace[place, 0]
            junction = graph.junction[node]
            for index in range(graph.first_successor[junction], graph.first_successor[junction + 1]):
                successor = graph.successors[index]
                if score[node] > arriving[successor]:
                    arriving[successor], arriving_from[successor] = score[node], place
                    low, high = min(low, successor), max(high, successor)

    last, best = -1, -np.inf
    for place in range(begin, end):
        node = trace[place, 0]
        if graph.is_final[graph.junction[node]] and score[node] > best:
            last, best = place, score[node]
    path = np.empty(len(scores) if last >= 0 else 0, np.int32)
    for frame in range(len(path) - 1, -1, -1):
        path[frame], last = trace[last, 0], trace[last, 1]
    return path


@kernel
def _contexts(graph: StateGraph, path: Ints) -> Ints:
    starts_phone = np.ones(len(path), np.bool_)
    starts_phone[1:] = (path[1:] != path[:-1]) & (graph.state[path[1:]] == 0)
    # Each phone as its neighbours see it, with two silences at either end.
    unit, word = np.full(starts_phone.sum() + 4, SILENCE), np.full(starts_phone.sum() + 4, NO_WORD)
    unit[2:-2], word[2:-2] = (
        np.maximum(graph.unit[path[starts_phone]], SILENCE),
        graph.word[path[starts_phone]],
    )
    contexts, phone = np.empty((len(path), COLUMNS), np.int16), 1
    for frame in range(len(path)):
        node, row = path[frame], contexts[frame]
        phone += starts_phone[frame]
        row[UNIT], row[STATE], row[POSITION] = graph.unit[node], graph.state[node], graph.position[node]
        row[LEFT], row[RIGHT] = unit[phone - 1], unit[phone + 1]
        row[FAR_LEFT] = unit[phone - 2] if word[phone - 2] == word[phone] else SILENCE
        row[FAR_RIGHT] = unit[phone + 2] if word[phone + 2] == word[phone] else SILENCE
    return contexts
