"""A back-off n-gram model in flat arrays, over words, fragments, phones or characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel

SPECIAL_SYMBOLS = ("<s>", "</s>", "<unk>")
START, END, UNKNOWN = range(3)
ROOT = 0
"""The entry of the empty history."""


class NgramTable(NamedTuple):
    """An `NgramModel` as kernels read it. A state is an entry that stands for a history."""

    first_child: Ints
    symbol: Ints
    cost: Floats
    backoff_cost: Floats
    shorter: Ints
    next_state: Ints


@dataclass(frozen=True, eq=False)
class NgramModel:
    """A trie of n-grams. Entries are sorted by history and then symbol, so shorter ones come first.

    Entry 0 is the root, and entry `1 + s` is the unigram of symbol `s`. Costs are negative natural logs.
    """

    symbols: tuple[str, ...]
    """Begins with `SPECIAL_SYMBOLS`."""
    history: Ints
    """The entry of the n-gram without its last symbol; -1 for the root."""
    symbol: Ints
    cost: Floats
    backoff_cost: Floats

    def __post_init__(self) -> None:
        entries, unigrams = len(self.history), len(self.symbols)
        is_sound = (
            self.symbols[: len(SPECIAL_SYMBOLS)] == SPECIAL_SYMBOLS
            and {a.shape for a in (self.history, self.symbol, self.cost, self.backoff_cost)} == {(entries,)}
            and np.array_equal(np.flatnonzero(self.history <= ROOT), np.arange(unigrams + 1))
            and self.history[:2].tolist() == [-1, ROOT]
            and (self.history < np.arange(entries)).all()
            and 0 <= self.symbol.min() <= self.symbol.max() < unigrams
            and (np.diff(self.history.astype(np.int64) * unigrams + self.symbol) > 0).all()
        )
        if not is_sound:
            raise ValueError("the n-grams don't form a sorted trie")

    @cached_property
    def ids(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.symbols)}

    @cached_property
    def table(self) -> NgramTable:
        entries = len(self.history)
        first_child = np.searchsorted(self.history, np.arange(entries + 1)).astype(np.int32)
        shorter, next_state = np.zeros((2, entries), np.int32)
        table = NgramTable(first_child, self.symbol, self.cost, self.backoff_cost, shorter, next_state)
        _link(table, self.history)
        return table

    def costs(self, sentence: Sequence[str]) -> Floats:
        """The cost of each symbol in turn, and then of the sentence's end."""
        symbols = [*(self.ids.get(symbol, UNKNOWN) for symbol in sentence), END]
        return _costs(self.table, np.array(symbols, np.int32))


START_STATE = 1 + START


@inlined
def first_at_least(values: Ints, low: int, high: int, wanted: int) -> int:
    """Binary search in `values[low:high]`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _longest_match(table: NgramTable, state: int, symbol: int) -> tuple[float, int]:
    """The cost of backing off until `symbol` is found, and the entry where it is."""
    backoff = 0.0
    while state != ROOT:
        end = table.first_child[state + 1]
        entry = first_at_least(table.symbol, table.first_child[state], end, symbol)
        if entry < end and table.symbol[entry] == symbol:
            return backoff, entry
        backoff += table.backoff_cost[state]
        state = table.shorter[state]
    return backoff, 1 + symbol


@inlined
def advance(table: NgramTable, state: int, symbol: int) -> tuple[float, int]:
    """The cost of `symbol` in `state`, and the state after it."""
    backoff, entry = _longest_match(table, state, symbol)
    return backoff + table.cost[entry], table.next_state[entry]


@kernel
def _link(table: NgramTable, history: Ints) -> None:
    """Fill in each entry's longest proper suffix, and the shortest state that predicts as it does."""
    for entry in range(1, len(history)):
        table.next_state[entry] = entry  # Unigrams always stay apart, which keeps lattices rich.
        if history[entry] != ROOT:
            _, shorter = _longest_match(table, table.shorter[history[entry]], table.symbol[entry])
            table.shorter[entry] = shorter
            if table.first_child[entry] == table.first_child[entry + 1] and table.backoff_cost[entry] == 0:
                table.next_state[entry] = table.next_state[shorter]


@kernel
def _costs(table: NgramTable, symbols: Ints) -> Floats:
    costs = np.empty(len(symbols))
    state = START_STATE
    for place in range(len(symbols)):
        costs[place], state = advance(table, state, symbols[place])
    return costs
