"""Beam search over a prefix tree, with the n-gram applied on the fly, giving word lattices.

A token is a place in the tree and the LM history with which its word began. Tokens that end words at
the same frame, with the same new history and phone context, meet in one lattice node.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gleaner_engine.acoustic.hmm_set import HmmSet
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.language.ngram import END, START_STATE, NgramModel, NgramTable, advance
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights, empty_lattice
from gleaner_engine.search.look_ahead import LookAhead, build_look_ahead, cheapest_word, new_cache
from gleaner_engine.search.phone_graph import prefix_tree
from gleaner_engine.search.state_graph import START, Expander, StateGraph


def _record(**fields: type) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


_NONE = -1
_BINS = 64
# `cost` includes `look_ahead`. `origin` is the lattice node where the word began. `rival` chains the
# tokens of one tree node, and the lattice nodes of one junction, within a frame.
_TOKEN = _record(
    cost=np.float64, look_ahead=np.float32, node=np.int32, history=np.int32, origin=np.int32, rival=np.int32
)
_WORD_END = _record(cost=np.float64, frame=np.int32, junction=np.int32, history=np.int32, rival=np.int32)
_ARC = _record(source=np.int32, target=np.int32, label=np.int32, acoustic=np.float32, lm=np.float32)


@dataclass(frozen=True)
class Beams:
    """Wider is slower and finds more. Widths are in the units of LM costs."""

    beam: float = 12.0
    most_tokens: int = 2500
    history_beam: float = 6.0
    """Among tokens at one tree node, which differ only in their history."""
    lattice_beam: float = 6.0

    def __post_init__(self) -> None:
        if min(self.beam, self.most_tokens, self.history_beam, self.lattice_beam) <= 0:
            raise ValueError("beams must be positive")


class _Network(NamedTuple):
    graph: StateGraph
    look_ahead: LookAhead
    ngrams: NgramTable
    symbol_of_entry: Ints


class _Settings(NamedTuple):
    acoustic_scale: float
    word_penalty: float
    beam: float
    most_tokens: int
    history_beam: float


class _Scratch(NamedTuple):
    """One thread's memory. The chains are empty between frames."""

    tokens: np.ndarray
    """Two rows, which take turns as this frame and the next."""
    token_at: Ints
    word_end_at: Ints
    look_ahead_cache: np.ndarray
    histogram: Ints


def require_fit(lexicon: Lexicon, hmm_set: HmmSet, language_model: NgramModel) -> None:
    is_sound = (
        all(entry.units for entry in lexicon.entries)
        and any(entry.word in language_model.ids for entry in lexicon.entries)
        and set(lexicon.units) <= set(hmm_set.units[1:])
    )
    if not is_sound:
        raise ValueError("the lexicon doesn't fit the acoustic model")


class Decoder:
    """The search network of one lexicon, set of HMMs and language model: for the words that both have."""

    def __init__(self, lexicon: Lexicon, hmm_set: HmmSet, language_model: NgramModel) -> None:
        lexicon = replace(lexicon, entries=tuple(e for e in lexicon.entries if e.word in language_model.ids))
        graph = Expander(hmm_set).expand(prefix_tree(lexicon, hmm_set))
        symbols = np.array([language_model.ids[entry.word] for entry in lexicon.entries], np.int32)
        look_ahead = build_look_ahead(graph, language_model, symbols)
        self._network = _Network(graph, look_ahead, language_model.table, symbols)
        self._words = lexicon.entries

    def lattices(
        self, log_likelihoods: Iterable[Floats], frame_ms: int, weights: Weights, beams: Beams
    ) -> Iterator[Lattice]:
        """A lattice for each matrix of frames × pdfs."""
        graph = self._network.graph
        settings = _Settings(
            1 / weights.lm_weight,
            float(weights.word_penalty),
            float(beams.beam),
            beams.most_tokens,
            float(beams.history_beam),
        )
        scratch = _Scratch(
            tokens=np.empty((2, 16 * beams.most_tokens + 10_000), _TOKEN),
            token_at=np.full(len(graph.pdf), _NONE, np.int32),
            word_end_at=np.full(len(graph.is_final), _NONE, np.int32),
            look_ahead_cache=new_cache(),
            histogram=np.zeros(_BINS, np.int32),
        )
        for scores in log_likelihoods:
            frames, arcs = _search(self._network, settings, scratch, scores)
            if frames[-1] == 0:
                yield empty_lattice(len(scores) * frame_ms)
                continue
            fields = (arcs[name].copy() for name in ("source", "target", "label", "acoustic", "lm"))
            yield Lattice(self._words, frames * frame_ms, *fields).pruned(weights, beams.lattice_beam)


@inlined
def _arrive(
    tokens: np.ndarray, count: int, token_at: Ints, history_beam: float,
    node: int, history: int, origin: int, cost: float, look_ahead: np.float32,
) -> int:  # fmt: skip
    """Put a token at a node, unless one there makes it hopeless. Returns the new number of tokens."""
    place = token_at[node]
    while place != _NONE:
        token = tokens[place]
        if token["history"] == history:
            if cost < token["cost"]:
                token["cost"], token["origin"] = cost, origin
            return count
        if token["cost"] + history_beam < cost:
            return count
        place = token["rival"]
    if count == len(tokens):
        return count
    token = tokens[count]
    token["cost"], token["look_ahead"], token["node"] = cost, look_ahead, node
    token["history"], token["origin"], token["rival"] = history, origin, token_at[node]
    token_at[node] = count
    return count + 1


@inlined
def _step(
    network: _Network, settings: _Settings, scratch: _Scratch, emission: Floats,
    tokens: np.ndarray, ends: np.ndarray, first_end: int, out: np.ndarray, width: float,
) -> int:  # fmt: skip
    """Move the tokens on by a frame, and start words at the newest ends. Returns the size of `out`."""
    graph, ranges = network.graph, network.look_ahead.range_of_node
    table, cache = network.look_ahead, scratch.look_ahead_cache
    token_at, history_beam = scratch.token_at, settings.history_beam
    count, limit = 0, np.inf
    for token in tokens:
        limit = min(limit, token["cost"] + emission[graph.pdf[token["node"]]] + width)

    for token in tokens:
        node, history, origin, paid = token["node"], token["history"], token["origin"], token["look_ahead"]
        cost = token["cost"] + emission[graph.pdf[node]]
        if cost < limit:
            count = _arrive(out, count, token_at, history_beam, node, history, origin, cost, paid)
        if graph.ends_word[node]:
            continue
        junction = graph.junction[node]
        for index in range(graph.first_successor[junction], graph.first_successor[junction + 1]):
            onward = graph.successors[index]
            cost, ahead = token["cost"] + emission[graph.pdf[onward]], paid
            if cost < limit and ranges[onward] != ranges[node]:
                ahead = cheapest_word(table, cache, history, ranges[onward])
                cost += ahead - paid
            if cost < limit:
                count = _arrive(out, count, token_at, history_beam, onward, history, origin, cost, ahead)

    for origin in range(first_end, len(ends)):
        history, junction = ends[origin]["history"], ends[origin]["junction"]
        for index in range(graph.first_successor[junction], graph.first_successor[junction + 1]):
            onward = graph.successors[index]
            cost = ends[origin]["cost"] + emission[graph.pdf[onward]]
            if cost < limit:
                ahead = cheapest_word(table, cache, history, ranges[onward])
                cost += ahead
                if cost < limit:
                    count = _arrive(out, count, token_at, history_beam, onward, history, origin, cost, ahead)
    return count


@inlined
def _prune(settings: _Settings, scratch: _Scratch, tokens: np.ndarray) -> tuple[int, float]:
    """Pack the best tokens at the front, and empty the chains. Returns how many, and the width they took."""
    best = np.inf
    for token in tokens:
        best = min(best, token["cost"])
        scratch.token_at[token["node"]] = _NONE
    width = settings.beam
    if len(tokens) > settings.most_tokens:
        scratch.histogram[:] = 0
        for token in tokens:
            scratch.histogram[min(int((token["cost"] - best) * (_BINS / width)), _BINS - 1)] += 1
        bins = kept = 0
        while kept < settings.most_tokens:
            kept += scratch.histogram[bins]
            bins += 1
        width *= bins / _BINS
    count = 0
    for place in range(len(tokens)):
        is_kept = tokens[place]["cost"] < best + width
        tokens[count] = tokens[place]
        count += is_kept
    return count, width


@inlined
def _end_words(
    network: _Network, settings: _Settings, word_end_at: Ints, tokens: np.ndarray, frame: int,
    ends: np.ndarray, end_count: int, arcs: np.ndarray, arc_count: int,
) -> tuple[int, int]:  # fmt: skip
    """Add an arc for each token that can end its word before `frame`. Returns the new counts."""
    graph, first_end = network.graph, end_count
    for token in tokens:
        node = token["node"]
        if not graph.ends_word[node]:
            continue
        label, junction, history = graph.word[node], graph.junction[node], token["history"]
        lm_cost, penalty = 0.0, 0.0
        if label != NO_WORD:
            lm_cost, history = advance(network.ngrams, history, network.symbol_of_entry[label])
            penalty = settings.word_penalty
        target = word_end_at[junction]
        while target != _NONE and ends[target]["history"] != history:
            target = ends[target]["rival"]
        if target == _NONE:
            target, end = end_count, ends[end_count]
            end["cost"], end["frame"], end["junction"], end["history"] = np.inf, frame, junction, history
            end["rival"], word_end_at[junction] = word_end_at[junction], target
            end_count += 1
        heard = token["cost"] - token["look_ahead"]
        ends[target]["cost"] = min(ends[target]["cost"], heard + lm_cost + penalty)
        arc = arcs[arc_count]
        arc["source"], arc["target"], arc["label"], arc["lm"] = token["origin"], target, label, lm_cost
        arc["acoustic"] = (heard - ends[token["origin"]]["cost"]) / settings.acoustic_scale
        arc_count += 1
    for target in range(first_end, end_count):
        word_end_at[ends[target]["junction"]] = _NONE
    return end_count, arc_count


@inlined
def _end_sentence(network: _Network, ends: np.ndarray, arcs: np.ndarray, arc_count: int) -> int:
    """Join the latest word ends to one more node. Those that expect more speech count only if all do."""
    first, is_final = len(ends), network.graph.is_final
    any_final = False
    while first > 0 and ends[first - 1]["frame"] == ends[-1]["frame"]:
        first -= 1
        any_final |= is_final[ends[first]["junction"]]
    for source in range(first, len(ends)):
        if is_final[ends[source]["junction"]] or not any_final:
            arc = arcs[arc_count]
            arc["source"], arc["target"], arc["label"], arc["acoustic"] = source, len(ends), NO_WORD, 0.0
            arc["lm"], _ = advance(network.ngrams, ends[source]["history"], END)
            arc_count += 1
    return arc_count


@kernel
def _search(
    network: _Network, settings: _Settings, scratch: _Scratch, scores: Floats
) -> tuple[Ints, np.ndarray]:
    """The frame of each lattice node, and the arcs in the order of their last frame."""
    room = 2 * scratch.tokens.shape[1]
    ends, arcs = np.zeros(2 * room, _WORD_END), np.empty(2 * room, _ARC)
    ends[0]["junction"], ends[0]["history"] = START, START_STATE
    emission = np.empty(scores.shape[1], np.float32)
    token_count, first_end, end_count, arc_count, width = 0, 0, 1, 0, settings.beam
    for frame in range(len(scores)):
        if arc_count + room > len(arcs):
            ends, arcs = np.concatenate((ends, ends)), np.concatenate((arcs, arcs))
        for pdf in range(len(emission)):
            emission[pdf] = -settings.acoustic_scale * scores[frame, pdf]
        tokens, out = scratch.tokens[frame % 2][:token_count], scratch.tokens[1 - frame % 2]
        # A little more than the last frame needed, so that few tokens are made only to be pruned.
        width = min(width + 0.5, settings.beam)
        token_count = _step(
            network, settings, scratch, emission, tokens, ends[:end_count], first_end, out, width
        )
        token_count, width = _prune(settings, scratch, out[:token_count])
        first_end = end_count
        end_count, arc_count = _end_words(
            network,
            settings,
            scratch.word_end_at,
            out[:token_count],
            frame + 1,
            ends,
            end_count,
            arcs,
            arc_count,
        )
    arc_count = _end_sentence(network, ends[:end_count], arcs, arc_count)
    frames = np.empty(end_count + 1, np.int32)
    for node in range(end_count + 1):
        frames[node] = ends[min(node, end_count - 1)]["frame"]
    return frames, arcs[:arc_count]
