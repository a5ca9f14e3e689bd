"""From what a CTC search leaves to a lattice, with times for its words and arcs for its pauses."""

from collections.abc import Sequence

import numpy as np

from gleaner_engine.acoustic.ctc_head import FIRST_CHARACTER
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.features.encoder.packing import FRAME_MS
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
    words, label = _words(trace, arcs, alphabet)
    nodes, ends = np.unique(np.stack([arcs["source"], arcs["target"]]), return_inverse=True)
    source, target = ends.reshape(2, -1)
    node_ms = np.clip(FRAME_MS * trace.nodes["frame"][nodes] + FRAME_MS // 2, 0, duration_ms)

    # A space can fall anywhere in a pause, so a word far from its node gets a node of its own.
    start_ms = FRAME_MS * arcs["first_frame"] - _LEAD_MS
    end_ms = FRAME_MS * (arcs["last_frame"] + 1) + _TAIL_MS
    waits = (label != NO_WORD) & (start_ms - node_ms[source] >= _SHORTEST_PAUSE_MS)
    rests = (label != NO_WORD) & (node_ms[target] - end_ms >= _SHORTEST_PAUSE_MS)
    before, start = np.unique(np.stack([source, start_ms])[:, waits], axis=1, return_inverse=True)
    after, end = np.unique(np.stack([target, end_ms])[:, rests], axis=1, return_inverse=True)
    start_nodes = len(nodes) + np.arange(before.shape[1])
    end_nodes = len(nodes) + len(start_nodes) + np.arange(after.shape[1])
    source[waits], target[rests] = start_nodes[start.ravel()], end_nodes[end.ravel()]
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


def _words(trace: Trace, arcs: Records, alphabet: Sequence[str]) -> tuple[tuple[Pronunciation, ...], Records]:
    """The distinct words, and each arc's label."""
    previous, output = trace.letters["previous"], trace.letters["output"]
    last_letters, inverse = np.unique(arcs["letter"], return_inverse=True)
    labels: dict[tuple[str, ...], int] = {(): NO_WORD}
    label = []
    for letter in last_letters.tolist():
        backwards = []
        while letter != NOTHING_SPELLED:
            backwards.append(alphabet[output.item(letter) - FIRST_CHARACTER])
            letter = previous.item(letter)
        label.append(labels.setdefault(tuple(backwards[::-1]), len(labels) - 1))
    words = tuple(Pronunciation("".join(units), units) for units in labels if units)
    return words, np.array(label, np.int32)[inverse]
