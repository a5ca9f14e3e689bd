"""Language-model look-ahead: the cheapest word that a node of the prefix tree can still become."""

from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.language.ngram import ROOT, NgramModel, first_at_least
from gleaner_engine.search.lattice import NO_WORD
from gleaner_engine.search.state_graph import StateGraph

PAUSE = 0
"""The range of no words, which costs nothing."""
_CACHE_BITS = 16
_CACHED = np.dtype([("state", np.int32), ("range", np.int32), ("cost", np.float32)], align=True)


class LookAhead(NamedTuple):
    """Words that start alike are neighbours in the lexicon, so a node leads to a range of entries."""

    range_of_node: Ints
    low: Ints
    high: Ints
    unigram_cost: Floats
    """The least in each range."""
    first_entry: Ints
    """Where each LM state's explicit n-grams start in `entry` and `cost`, sorted by lexicon entry."""
    entry: Ints
    cost: Floats
    backoff_cost: Floats
    shorter: Ints


def build_look_ahead(graph: StateGraph, model: NgramModel, symbol_of_entry: Ints) -> LookAhead:
    low, high = _reachable_entries(graph)
    width = len(symbol_of_entry) + 1
    ranges, range_of_node = np.unique(low * width + high, return_inverse=True)
    low, high = np.divmod(ranges, width)
    unigrams = np.append(model.cost[1 + symbol_of_entry], np.float32(0))
    unigram_cost = np.minimum.reduceat(unigrams, np.column_stack([low, high]).ravel())[::2].copy()
    unigram_cost[PAUSE] = 0

    # Each n-gram once for each pronunciation of its last word.
    ways = np.bincount(symbol_of_entry, minlength=len(model.symbols))
    copies = np.where(model.history > ROOT, ways[model.symbol], 0)
    ngram = np.repeat(np.arange(len(copies)), copies)
    way = np.arange(len(ngram)) - offsets(copies)[ngram]
    entry = np.argsort(symbol_of_entry, kind="stable")[offsets(ways)[model.symbol[ngram]] + way]
    order = np.argsort(model.history[ngram].astype(np.int64) * width + entry)
    return LookAhead(
        range_of_node=range_of_node.astype(np.int32),
        low=low.astype(np.int32),
        high=high.astype(np.int32),
        unigram_cost=unigram_cost,
        first_entry=offsets(np.bincount(model.history[ngram], minlength=len(copies))),
        entry=entry[order].astype(np.int32),
        cost=model.cost[ngram[order]],
        backoff_cost=model.backoff_cost,
        shorter=model.table.shorter,
    )


def new_cache() -> np.ndarray:
    """Room for recent answers, for one thread."""
    return np.full(1 << _CACHE_BITS, -1, _CACHED)


@inlined
def cheapest_word(table: LookAhead, cache: np.ndarray, state: int, word_range: int) -> np.float32:
    """A lower bound on the LM cost, in `state`, of every word in the range."""
    if word_range == PAUSE:
        return np.float32(0)
    slot = cache[(state * 40503 + word_range) & (len(cache) - 1)]
    if slot["state"] != state or slot["range"] != word_range:
        slot["state"], slot["range"] = state, word_range
        best, backoff = np.float32(np.inf), np.float32(0)
        while state != ROOT:
            end = table.first_entry[state + 1]
            place = first_at_least(table.entry, table.first_entry[state], end, table.low[word_range])
            while place < end and table.entry[place] < table.high[word_range]:
                best = min(best, backoff + table.cost[place])
                place += 1
            backoff += table.backoff_cost[state]
            state = table.shorter[state]
        slot["cost"] = min(best, backoff + table.unigram_cost[word_range])
    return slot["cost"]


@kernel
def _reachable_entries(graph: StateGraph) -> tuple[Ints, Ints]:
    low, high = np.zeros(len(graph.pdf), np.int64), np.zeros(len(graph.pdf), np.int64)
    for node in range(len(graph.pdf) - 1, -1, -1):
        if not graph.ends_word[node]:
            junction = graph.junction[node]
            onward = graph.successors[graph.first_successor[junction] : graph.first_successor[junction + 1]]
            low[node], high[node] = low[onward].min(), high[onward].max()
        elif graph.word[node] != NO_WORD:
            low[node], high[node] = graph.word[node], graph.word[node] + 1
    return low, high
