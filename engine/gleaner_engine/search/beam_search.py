"""Beam search over a prefix tree, with the n-gram applied on the fly, giving word lattices.

Tokens that end words at the same frame, with the same new history and phone context, meet in one
lattice node.
"""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy import float32, int32, uint32

from gleaner_engine.acoustic.hmm_set import HmmSet
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.language.ngram import END, START_STATE, NgramModel, NgramTable, advance
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights, empty_lattice
from gleaner_engine.search.look_ahead import build_look_ahead, new_cache
from gleaner_engine.search.outlook import outlooks, sketch_of
from gleaner_engine.search.phone_graph import prefix_tree
from gleaner_engine.search.state_graph import START, Expander, StateGraph
from gleaner_engine.search.tokens import FIRST, Beam, Frame, Tree, new_beam, prune, record, step, tree_of

_NONE = -1
# `rival` chains the lattice nodes of one junction within a frame.
_WORD_END = record(cost=float32, frame=int32, junction=uint32, history=uint32, rival=int32)
_ARC = record(source=int32, target=int32, label=int32, acoustic=float32, lm=float32)
_WORD_END_SHARE = 0.75
"""Of the beam, within which a token may end its word. The next word's cost would kill the rest."""
_WIDENING = 0.5
"""A frame gets this much more width than the last needed, so few tokens are made only to be pruned."""


@dataclass(frozen=True)
class Beams:
    """Wider is slower and finds more. Widths are in the units of LM costs."""

    beam: float = 13.0
    most_tokens: int = 600
    history_beam: float = 6.0
    """Among tokens at one tree node, which differ only in their history."""
    lattice_beam: float = 6.0

    def __post_init__(self) -> None:
        if min(self.beam, self.most_tokens, self.history_beam, self.lattice_beam) <= 0:
            raise ValueError("beams must be positive")


class _Network(NamedTuple):
    graph: StateGraph
    tree: Tree
    ngrams: NgramTable
    symbol_of_entry: Ints


class _Settings(NamedTuple):
    lm_weight: float
    word_penalty: float
    beam: float32
    most_tokens: int
    history_beam: float32


class _Memory(threading.local):
    """What a thread keeps from one search to the next."""

    def __init__(self, junctions: int) -> None:
        self.look_ahead_cache = new_cache()
        self.word_end_at = np.full(junctions, _NONE, int32)
        """The newest of each junction's chain, which is empty between frames."""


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
        self._parts = lexicon, hmm_set, language_model
        lexicon = replace(lexicon, entries=tuple(e for e in lexicon.entries if e.word in language_model.ids))
        graph = Expander(hmm_set).expand(prefix_tree(lexicon, hmm_set))
        symbols = np.array([language_model.ids[entry.word] for entry in lexicon.entries], int32)
        tree = tree_of(graph, build_look_ahead(graph, language_model, symbols))
        self._network = _Network(graph, tree, language_model.table, symbols)
        self._sketch = sketch_of(graph, hmm_set.pdf_count)
        self._memory = _Memory(len(graph.is_final))
        self._words = lexicon.entries

    def lattices(
        self, log_likelihoods: Iterable[Floats], frame_ms: int, weights: Weights, beams: Beams
    ) -> Iterator[Lattice]:
        """A lattice for each matrix of frames × pdfs."""
        settings = _Settings(
            float(weights.lm_weight),
            float(weights.word_penalty),
            float32(beams.beam),
            beams.most_tokens,
            float32(beams.history_beam),
        )
        beam, memory = new_beam(beams.most_tokens, self._network.tree), self._memory
        for scores in log_likelihoods:
            emissions = np.multiply(scores, -1 / weights.lm_weight, dtype=float32, order="C")
            heard = emissions, outlooks(self._sketch, emissions)
            frames, arcs = _search(
                self._network, settings, beam, memory.look_ahead_cache, memory.word_end_at, *heard
            )
            if frames[-1] == 0:
                yield empty_lattice(len(scores) * frame_ms)
                continue
            fields = (arcs[name].copy() for name in ("source", "target", "label", "acoustic", "lm"))
            yield Lattice(self._words, frames * frame_ms, *fields).pruned(weights, beams.lattice_beam)


_in_use = WeakValueDictionary[tuple[int, ...], Decoder]()
"""By the identities of their parts, which they keep alive."""
_building = threading.Lock()


def shared_decoder(lexicon: Lexicon, hmm_set: HmmSet, language_model: NgramModel) -> Decoder:
    """Recognisers that differ only in weights or beams have one network between them, built once."""
    key = id(lexicon), id(hmm_set), id(language_model)
    with _building:
        decoder = _in_use[key] = _in_use.get(key) or Decoder(lexicon, hmm_set, language_model)
    return decoder


@inlined
def _ending(graph: StateGraph, beam: Beam, end: int, limit: float32) -> int:
    """Pick the tokens that can end their word. Returns how many."""
    count = 0
    for place in range(FIRST, end):
        token = beam.tokens[uint32(place)]
        beam.picked[uint32(count)] = place
        count += graph.ends_word[token["node"]] & (token["rank"] < limit)
    return count


@inlined
def _end_words(
    network: _Network, settings: _Settings, word_end_at: Ints, tokens: np.ndarray, ending: Ints, frame: int,
    ends: np.ndarray, end_count: int, arcs: np.ndarray,
) -> int:  # fmt: skip
    """Fill `arcs` with one for each of the `ending` tokens. Returns the new number of ends."""
    graph, first_end = network.graph, end_count
    for number in range(len(ending)):
        token, arc = tokens[ending[number]], arcs[number]
        label, junction = graph.word[token["node"]], uint32(graph.junction[token["node"]])
        lm_cost, penalty, history = 0.0, 0.0, token["history"]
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
        heard = np.float64(token["cost"]) - token["look_ahead"]
        ends[target]["cost"] = min(ends[target]["cost"], heard + lm_cost + penalty)
        arc["source"], arc["target"], arc["label"], arc["lm"] = token["origin"], target, label, lm_cost
        arc["acoustic"] = (heard - ends[token["origin"]]["cost"]) * settings.lm_weight
    for target in range(first_end, end_count):
        word_end_at[ends[target]["junction"]] = _NONE
    return end_count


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
    network: _Network, settings: _Settings, beam: Beam, cache: np.ndarray, word_end_at: Ints,
    emissions: Floats, outlook: Floats,
) -> tuple[Ints, np.ndarray]:  # fmt: skip
    """The frame of each lattice node, and the arcs in the order of their last frame."""
    room = 2 * len(beam.tokens)
    ends, arcs = np.empty(4 * room, _WORD_END), np.empty(4 * room, _ARC)
    ends[0]["cost"], ends[0]["frame"], ends[0]["junction"], ends[0]["history"] = 0, 0, START, START_STATE
    last, first_end, end_count, arc_count, width = FIRST, 0, 1, 0, settings.beam
    for number in range(len(emissions)):
        if arc_count + room > len(arcs):
            ends, arcs = np.concatenate((ends, ends)), np.concatenate((arcs, arcs))
        frame = Frame(emissions[number], outlook[number])
        width = min(width + float32(_WIDENING), settings.beam)
        last = step(network.tree, beam, cache, frame, last, ends[:end_count], first_end, width)
        last, best, width = prune(beam, last, width, settings.most_tokens, settings.history_beam)
        share = _WORD_END_SHARE if number + 1 < len(emissions) else 1.0
        ending, first_end = (
            beam.picked[: _ending(network.graph, beam, last, best + float32(share) * width)],
            end_count,
        )
        end_count = _end_words(
            network, settings, word_end_at, beam.tokens, ending, number + 1, ends, end_count, arcs[arc_count:]
        )
        arc_count += len(ending)
    arc_count = _end_sentence(network, ends[:end_count], arcs, arc_count)
    frames = np.empty(end_count + 1, int32)
    for node in range(end_count + 1):
        frames[node] = ends[min(node, end_count - 1)]["frame"]
    return frames, arcs[:arc_count]
