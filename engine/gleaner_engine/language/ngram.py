"""A back-off n-gram model in flat arrays, over words, fragments, phones or characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.language.text import Text, text_of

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
            and self.history[:2].tolist() == [-1, ROOT]
            and _is_sorted_trie(self.history, self.symbol, unigrams)
        )
        if not is_sound:
            raise ValueError("the n-grams don't form a sorted trie")

    @cached_property
    def ids(self) -> dict[str, int]:
        return {symbol: index for index, symbol in enumerate(self.symbols)}

    @cached_property
    def table(self) -> NgramTable:
        first_child = np.zeros(len(self.history) + 1, np.int32)
        shorter, next_state = np.zeros((2, len(self.history)), np.int32)
        table = NgramTable(first_child, self.symbol, self.cost, self.backoff_cost, shorter, next_state)
        _link(table, self.history)
        return table

    def costs(self, sentence: Sequence[str]) -> Floats:
        """The cost of each symbol in turn, and then of the sentence's end."""
        return self.text_costs(text_of([sentence]))

    def text_costs(self, text: Text) -> Floats:
        """The `costs` of each sentence, end to end."""
        return _costs(self.table, text.numbered(self.ids, UNKNOWN), text.first)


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
def _is_sorted_trie(history: Ints, symbol: Ints, unigrams: int) -> bool:
    is_sound = len(history) > unigrams and 0 <= symbol[ROOT] < unigrams
    for entry in range(1, len(history)):
        before, own = history[entry - 1], history[entry]
        is_sound &= (own < entry) & (symbol[entry] >= 0) & (symbol[entry] < unigrams)
        is_sound &= (own > before) | ((own == before) & (symbol[entry] > symbol[entry - 1]))
        is_sound &= (own == ROOT) == (entry <= unigrams)
    return is_sound


@kernel
def _link(table: NgramTable, history: Ints) -> None:
    """Each entry's children, its longest proper suffix, and the shortest state that predicts as it does."""
    table.first_child[0] = 1
    for entry in range(1, len(history)):
        table.first_child[history[entry] + 1] += 1
    for entry in range(len(history)):
        table.first_child[entry + 1] += table.first_child[entry]
    for entry in range(1, len(history)):
        if history[entry] != ROOT:
            _, table.shorter[entry] = _longest_match(
                table, table.shorter[history[entry]], table.symbol[entry]
            )
    for entry in range(1, len(history)):
        is_leaf = table.first_child[entry] == table.first_child[entry + 1] and table.backoff_cost[entry] == 0
        # Unigrams always stay apart, which keeps lattices rich.
        is_passed = is_leaf and history[entry] != ROOT
        table.next_state[entry] = table.next_state[table.shorter[entry]] if is_passed else entry


@kernel
def _costs(table: NgramTable, symbols: Ints, first: Ints) -> Floats:
    costs = np.empty(len(symbols) + len(first) - 1)
    for sentence in range(len(first) - 1):
        state, end = START_STATE, first[sentence + 1]
        for place in range(first[sentence], end + 1):
            costs[place + sentence], state = advance(table, state, symbols[place] if place < end else END)
    return costs
