"""Language-model look-ahead: the cheapest word that a node of the prefix tree can still become."""

from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.language.ngram import ROOT, NgramModel, NgramTable, first_at_least
from gleaner_engine.search.lattice import NO_WORD
from gleaner_engine.search.state_graph import StateGraph

PAUSE = 0
"""The range of no words, which costs nothing."""
_CACHE_BITS = 16
_BLOCK = 32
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
    block_cost: Floats
    """The least of each `_BLOCK` costs, so that a common word's many successors are passed quickly."""
    backoff_cost: Floats
    shorter: Ints


def build_look_ahead(graph: StateGraph, model: NgramModel, symbol_of_entry: Ints) -> LookAhead:
    range_of_node, low, high = _ranges(graph, len(symbol_of_entry))
    unigrams = np.append(model.cost[1 + symbol_of_entry], np.float32(0))
    order, unigram_cost = np.argsort(low), np.empty(len(low), np.float32)  # In order, no gap is long.
    unigram_cost[order] = np.minimum.reduceat(unigrams, np.column_stack([low, high])[order].ravel())[::2]
    unigram_cost[PAUSE] = 0

    ways = np.bincount(symbol_of_entry, minlength=len(model.symbols))
    first_entry, entry, cost = _by_entry(model.table, ways, symbol_of_entry)
    return LookAhead(
        range_of_node=range_of_node,
        low=low,
        high=high,
        unigram_cost=unigram_cost,
        first_entry=first_entry,
        entry=entry,
        cost=cost,
        block_cost=cost[: len(cost) - len(cost) % _BLOCK].reshape(-1, _BLOCK).min(axis=1),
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
                last = place + _BLOCK - 1
                if place % _BLOCK == 0 and last < end and table.entry[last] < table.high[word_range]:
                    best, place = min(best, backoff + table.block_cost[place // _BLOCK]), last + 1
                else:
                    best, place = min(best, backoff + table.cost[place]), place + 1
            backoff += table.backoff_cost[state]
            state = table.shorter[state]
        slot["cost"] = min(best, backoff + table.unigram_cost[word_range])
    return slot["cost"]


@kernel
def _by_entry(table: NgramTable, ways: Ints, symbol_of_entry: Ints) -> tuple[Ints, Ints, Floats]:
    """Each state's n-grams, once for each lexicon entry of their last word, by two counting sorts."""
    states, children = len(table.symbol), table.first_child
    # Both are two places late: filling a list moves its start to its end, which is the next one's start.
    first_entry, next_use = np.zeros(states + 2, np.int32), np.zeros(len(ways) + 2, np.int32)
    for state in range(ROOT + 1, states):
        first_entry[state + 2] = first_entry[state + 1]
        for symbol in table.symbol[children[state] : children[state + 1]]:
            first_entry[state + 2] += ways[symbol]
            next_use[symbol + 2] += 1
    for symbol in range(len(ways) + 1):
        next_use[symbol + 1] += next_use[symbol]
    user, used_cost = np.empty(next_use[-1], np.int32), np.empty(next_use[-1], np.float32)
    for state in range(ROOT + 1, states):
        for ngram in range(children[state], children[state + 1]):
            use = next_use[table.symbol[ngram] + 1]
            user[use], used_cost[use], next_use[table.symbol[ngram] + 1] = state, table.cost[ngram], use + 1
    entry, cost = np.empty(first_entry[-1], np.int32), np.empty(first_entry[-1], np.float32)
    for own, symbol in enumerate(symbol_of_entry):
        for use in range(next_use[symbol], next_use[symbol + 1]):
            place = first_entry[user[use] + 1]
            entry[place], cost[place], first_entry[user[use] + 1] = own, used_cost[use], place + 1
    return first_entry[:-1], entry, cost


@kernel
def _ranges(graph: StateGraph, entries: int) -> tuple[Ints, Ints, Ints]:
    """Each node's range of the entries that it leads to, and where each range starts and ends."""
    room = 1 + entries + len(graph.pdf)
    low, high, ranges = np.zeros(room, np.int32), np.zeros(room, np.int32), 1 + entries
    for entry in range(entries):
        low[1 + entry], high[1 + entry] = entry, entry + 1
    range_of_node = np.full(len(graph.pdf), PAUSE, np.int32)
    latest, earlier = np.arange(1, entries + 1), np.zeros(room, np.int32)  # Chains of those that start alike.
    for node in range(len(graph.pdf) - 1, -1, -1):
        if graph.ends_word[node]:
            range_of_node[node] = PAUSE if graph.word[node] == NO_WORD else 1 + graph.word[node]
            continue
        start, end, junction = entries, 0, graph.junction[node]
        for onward in graph.successors[graph.first_successor[junction] : graph.first_successor[junction + 1]]:
            start, end = min(start, low[range_of_node[onward]]), max(end, high[range_of_node[onward]])
        if end:
            own = latest[start]
            while high[own] != end and earlier[own]:
                own = earlier[own]
            if high[own] != end:
                low[ranges], high[ranges], earlier[ranges], latest[start] = start, end, latest[start], ranges
                own, ranges = ranges, ranges + 1
            range_of_node[node] = own
    return range_of_node, low[:ranges].copy(), high[:ranges].copy()
