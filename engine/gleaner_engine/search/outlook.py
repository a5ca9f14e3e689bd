"""Acoustic look-ahead: how well the rest of the audio can go on from each pdf.

A backward pass answers that for a sketch of the search network, in which nodes with the same pdf are
one and there is no language model. Search ranks tokens by their cost so far plus this outlook, so those
that the next frames would kill die at once, and a quarter as many find the same paths.
"""

from typing import NamedTuple

import numpy as np

from gleaner_engine.acoustic.hmm_set import SILENCE
from gleaner_engine.arrays import Bools, Floats, Ints, offsets
from gleaner_engine.compiled import kernel
from gleaner_engine.search.state_graph import StateGraph

_PHONE_COST = 1.0
"""Stands in for the language model, at the start of each phone."""
_TRUST = 1.5
"""The sketch recovers from a poor pdf sooner than any word could, so it understates differences."""
_MOST_SUCCESSORS = 500
"""Pdfs with more share one list, so that a script of thousands of units doesn't cost their square."""


class Sketch(NamedTuple):
    first_successor: Ints
    """Where each pdf's list starts in `successors`."""
    successors: Ints
    entry_cost: Floats
    shares: Bools
    shared_successors: Ints


def sketch_of(graph: StateGraph, pdf_count: int) -> Sketch:
    follows = _may_follow(graph, pdf_count)
    shares = follows.sum(axis=1) > _MOST_SUCCESSORS
    shared = np.flatnonzero(follows[shares].any(axis=0))
    follows[shares] = False
    source, target = np.nonzero(follows)
    entry_cost = np.zeros(pdf_count, np.float32)
    entry_cost[graph.pdf[(graph.state == 0) & (graph.unit != SILENCE)]] = _PHONE_COST
    first_successor = offsets(np.bincount(source, minlength=pdf_count))
    return Sketch(first_successor.astype(np.uint32), target.astype(np.uint32), entry_cost, shares, shared)


@kernel
def _may_follow(graph: StateGraph, pdf_count: int) -> Bools:
    follows = np.zeros((pdf_count, pdf_count), np.bool_)
    last_pdf = np.full(len(graph.is_final), -1)  # Very many words end in the same pdf and junction.
    for node, junction in enumerate(graph.junction):
        if last_pdf[junction] != graph.pdf[node]:
            last_pdf[junction] = graph.pdf[node]
            for index in range(graph.first_successor[junction], graph.first_successor[junction + 1]):
                follows[graph.pdf[node], graph.pdf[graph.successors[index]]] = True
    return follows


@kernel
def outlooks(sketch: Sketch, emissions: Floats) -> Floats:
    """Frames × pdfs: the cost of all later frames, counted from the best pdf's. `emissions` are costs."""
    frames, pdfs = emissions.shape
    outlook = np.zeros((frames, pdfs), np.float32)
    onward, entering = np.zeros(pdfs, np.float32), np.empty(pdfs, np.float32)
    for frame in range(frames - 2, -1, -1):
        for pdf in range(pdfs):
            onward[pdf] += emissions[frame + 1, pdf]
            entering[pdf] = onward[pdf] + sketch.entry_cost[pdf]
        best, through_shared = onward[0], np.float32(np.inf)
        for successor in sketch.shared_successors:
            through_shared = min(through_shared, entering[successor])
        for pdf in range(pdfs):
            least = min(onward[pdf], through_shared) if sketch.shares[pdf] else onward[pdf]
            for index in range(sketch.first_successor[pdf], sketch.first_successor[pdf + 1]):
                least = min(least, entering[sketch.successors[index]])
            onward[pdf], best = least, min(best, least)
        for pdf in range(pdfs):
            onward[pdf] -= best
            outlook[frame, pdf] = np.float32(_TRUST) * onward[pdf]
    return outlook
