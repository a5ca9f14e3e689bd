"""The tokens of beam search: how they move on by a frame, merge and are pruned.

A token is a node of the prefix tree and the LM history with which its word began. Whether one survives
can't be predicted, so these loops write each result and then count it or not, instead of branching.
Indices are unsigned, which spares numba its check for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined
from gleaner_engine.search.look_ahead import PAUSE, LookAhead, cheapest_word
from gleaner_engine.search.state_graph import START, StateGraph


def record(**fields: type) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# `cost` includes `look_ahead`, and `rank` adds the outlook. `origin` is the lattice node of the word's start.
_PATH: dict[str, type] = dict.fromkeys(("cost", "rank", "look_ahead"), float32)
_PATH |= dict.fromkeys(("node", "pdf", "history", "origin"), uint32)
_TOKEN = record(**_PATH, slot=uint32)
_MOVE = record(**_PATH, loses_words=uint32)
_NODE = record(pdf=uint32, range=uint32, first=uint32, last=uint32)
FIRST = 1
"""The place of the first token. The one before it is a sentinel, which empty slots point to."""
_FAR = 1e30
_BINS = 64
_MOST_WORD_ENDS = 200
"""In a frame, that are sure of room to start every word."""


class Tree(NamedTuple):
    nodes: np.ndarray
    """Each one's pdf, its range of words, and the span of `successors` that goes on with its word."""
    first_successor: Ints
    """For each junction."""
    successors: Ints
    look_ahead: LookAhead


def tree_of(graph: StateGraph, look_ahead: LookAhead) -> Tree:
    nodes = np.empty(len(graph.pdf), _NODE)
    nodes["pdf"], nodes["range"] = graph.pdf, look_ahead.range_of_node
    nodes["first"] = graph.first_successor[graph.junction]
    nodes["last"] = graph.first_successor[graph.junction + ~graph.ends_word]
    return Tree(nodes, graph.first_successor.astype(uint32), graph.successors.astype(uint32), look_ahead)


class Beam(NamedTuple):
    """One search's memory."""

    tokens: np.ndarray
    moves: np.ndarray
    """Paths that have gone on to another node, before they become tokens."""
    picked: Ints
    """Room for the places of some tokens or moves."""
    slots: Ints
    """A hash table of tokens by node and history. It is empty between frames."""
    limit_at: Floats
    """For each node that has tokens."""
    histogram: Ints


def new_beam(most_tokens: int, tree: Tree) -> Beam:
    room, word_starts = 4 * most_tokens + 4000, int(tree.first_successor[START + 1])
    tokens, moves = np.empty(room, _TOKEN), 8 * room + _MOST_WORD_ENDS * word_starts
    tokens[0]["cost"] = -_FAR
    return Beam(
        tokens=tokens,
        moves=np.empty(moves, _MOVE),
        picked=np.empty(moves, uint32),
        slots=np.zeros(1 << room.bit_length(), uint32),
        limit_at=np.empty(len(tree.nodes), float32),
        histogram=np.empty(_BINS, uint32),
    )


class Frame(NamedTuple):
    """Two costs for each pdf."""

    emission: Floats
    outlook: Floats


@inlined
def step(
    tree: Tree, beam: Beam, cache: np.ndarray, frame: Frame,
    end: int, word_ends: np.ndarray, first_word_end: int, width: float32,
) -> int:  # fmt: skip
    """Move the tokens before `end` on by a frame, and start words at the newest ends. Returns the new end."""
    limit, moves = _rank_as_they_are(beam.tokens, end, frame) + width, 0
    for place in range(FIRST, end):
        token = beam.tokens[uint32(place)]
        node = tree.nodes[token["node"]]
        moves = _spread(
            tree, beam.moves, moves, frame, limit, node["first"], node["last"], node["range"],
            token["cost"], token["look_ahead"], token["history"], token["origin"],
        )  # fmt: skip
    for origin in range(first_word_end, len(word_ends)):
        word_end = word_ends[origin]
        first, last = (
            tree.first_successor[word_end["junction"]],
            tree.first_successor[word_end["junction"] + 1],
        )
        moves = _spread(
            tree, beam.moves, moves, frame, limit, first, last, uint32(PAUSE),
            word_end["cost"], float32(0), word_end["history"], uint32(origin),
        )  # fmt: skip
    _look_ahead(tree, beam, cache, moves)
    return _arrive(beam, _stay(beam, end, frame, limit), moves, limit)


@inlined
def _rank_as_they_are(tokens: np.ndarray, end: int, frame: Frame) -> float32:
    """Rank the tokens as if each stayed at its node. Returns the best rank."""
    best = float32(_FAR)
    for place in range(FIRST, end):
        token = tokens[uint32(place)]
        token["rank"] = token["cost"] + frame.emission[token["pdf"]] + frame.outlook[token["pdf"]]
        best = min(best, token["rank"])
    return best


@inlined
def _spread(
    tree: Tree, moves: np.ndarray, count: int, frame: Frame, limit: float32,
    first: int, last: int, word_range: uint32,
    cost: float32, look_ahead: float32, history: uint32, origin: uint32,
) -> int:  # fmt: skip
    """Add a path's moves to `successors[first:last]`. Returns the new number of moves."""
    if count + last - first >= len(moves):
        return count
    for index in range(first, last):
        onward = tree.successors[index]
        node, move = tree.nodes[onward], moves[uint32(count)]
        heard = cost + frame.emission[node["pdf"]]
        rank = heard + frame.outlook[node["pdf"]]
        move["cost"], move["rank"], move["look_ahead"] = heard, rank, look_ahead
        move["node"], move["pdf"], move["history"], move["origin"] = onward, node["pdf"], history, origin
        move["loses_words"] = node["range"] != word_range
        count += rank < limit
    return count


@inlined
def _look_ahead(tree: Tree, beam: Beam, cache: np.ndarray, moves: int) -> None:
    """Charge each move for the cheapest word that it can still become."""
    count = 0
    for place in range(moves):
        beam.picked[uint32(count)] = place
        count += beam.moves[place]["loses_words"]
    for picked in beam.picked[:count]:
        move = beam.moves[picked]
        ahead = cheapest_word(tree.look_ahead, cache, move["history"], tree.nodes[move["node"]]["range"])
        move["cost"] += ahead - move["look_ahead"]
        move["rank"] += ahead - move["look_ahead"]
        move["look_ahead"] = ahead


@inlined
def _slot(beam: Beam, node: uint32, history: uint32) -> uint32:
    """The one that holds this node and history, or else an empty one."""
    tokens, slots, mask = beam.tokens, beam.slots, uint32(len(beam.slots) - 1)
    tokens[0]["node"], tokens[0]["history"] = node, history
    slot = uint32((node * uint32(0x9E3779B1) + history * uint32(0x85EBCA6B)) >> uint32(12)) & mask
    while (tokens[slots[slot]]["node"] ^ node) | (tokens[slots[slot]]["history"] ^ history):
        slot = uint32(slot + uint32(1)) & mask
    return slot


@inlined
def _stay(beam: Beam, end: int, frame: Frame, limit: float32) -> int:
    """Keep the tokens that can afford another frame at their node. Returns the new end."""
    tokens, kept = beam.tokens, FIRST
    for place in range(FIRST, end):
        is_kept = tokens[uint32(place)]["rank"] < limit
        tokens[uint32(kept)] = tokens[uint32(place)]
        kept += is_kept
    for place in range(FIRST, kept):
        token = tokens[uint32(place)]
        token["cost"] += frame.emission[token["pdf"]]
        token["slot"] = _slot(beam, token["node"], token["history"])
        beam.slots[token["slot"]] = place
    return kept


@inlined
def _pick_below(beam: Beam, moves: int, limit: float32) -> int:
    count = 0
    for place in range(moves):
        beam.picked[uint32(count)] = place
        count += beam.moves[place]["rank"] < limit
    return count


@inlined
def _pick_best(beam: Beam, moves: int, limit: float32, room: int) -> int:
    """Pick the moves that rank below `limit`, or as many of the best as there is room for."""
    count = _pick_below(beam, moves, limit)
    while count > room:
        best, worst = float32(_FAR), float32(-_FAR)
        for picked in beam.picked[:count]:
            best, worst = min(best, beam.moves[picked]["rank"]), max(worst, beam.moves[picked]["rank"])
        limit = worst - (worst - best) / float32(8)
        if not best < limit < worst:
            return room
        count = _pick_below(beam, moves, limit)
    return count


@inlined
def _arrive(beam: Beam, end: int, moves: int, limit: float32) -> int:
    """Each move becomes a token, or takes the place of a worse twin. Returns the new end."""
    tokens = beam.tokens
    for picked in beam.picked[: _pick_best(beam, moves, limit, len(tokens) - end - 1)]:
        move = beam.moves[picked]
        slot = _slot(beam, move["node"], move["history"])
        twin = np.int64(beam.slots[slot])
        token = tokens[uint32(end + (move["cost"] < tokens[uint32(twin)]["cost"]) * (twin - end))]
        token["cost"], token["rank"], token["look_ahead"] = move["cost"], move["rank"], move["look_ahead"]
        token["node"], token["pdf"], token["slot"] = move["node"], move["pdf"], slot
        token["history"], token["origin"] = move["history"], move["origin"]
        beam.slots[slot] = twin + (twin == 0) * end
        end += twin == 0
    return end


@inlined
def prune(
    beam: Beam, end: int, width: float32, most: int, history_width: float32
) -> tuple[int, float32, float32]:
    """Keep about `most` tokens at most, and empty the slots. Returns the end, best rank and width taken."""
    tokens, best = beam.tokens, float32(_FAR)
    for place in range(FIRST, end):
        token = tokens[uint32(place)]
        best = min(best, token["rank"])
        beam.slots[token["slot"]], beam.limit_at[token["node"]] = 0, _FAR
    if end - FIRST > most:
        width = _width_of(beam, end, best, width, most)
    for place in range(FIRST, end):
        token = tokens[uint32(place)]
        beam.limit_at[token["node"]] = min(beam.limit_at[token["node"]], token["rank"] + history_width)
    kept = FIRST
    for place in range(FIRST, end):
        token = tokens[uint32(place)]
        is_kept = token["rank"] < min(best + width, beam.limit_at[token["node"]])
        tokens[uint32(kept)] = tokens[uint32(place)]
        kept += is_kept
    return kept, best, width


@inlined
def _width_of(beam: Beam, end: int, best: float32, width: float32, count: int) -> float32:
    """As much of `width` as the best `count` tokens take."""
    beam.histogram[:] = 0
    for place in range(FIRST, end):
        behind = (beam.tokens[uint32(place)]["rank"] - best) * (float32(_BINS) / width)
        beam.histogram[uint32(min(behind, float32(_BINS - 1)))] += 1
    bins = 0
    while count > 0:
        count -= beam.histogram[bins]
        bins += 1
    return width * float32(bins / _BINS)
