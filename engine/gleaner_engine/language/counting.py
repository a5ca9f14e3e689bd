"""The distinct n-grams of a text and their counts, by radix sort: one pass for each order."""

from dataclasses import dataclass

import numpy as np

from gleaner_engine.arrays import Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.language.ngram import END, SPECIAL_SYMBOLS, START, UNKNOWN
from gleaner_engine.language.text import Text


@dataclass(frozen=True)
class Ngrams:
    """Those of one length, sorted by their symbols. `history` and `suffix` index those one shorter."""

    history: Ints
    symbol: Ints
    suffix: Ints
    count: Ints


def count_ngrams(text: Text, symbols: tuple[str, ...], order: int) -> list[Ngrams]:
    """Of each length up to `order`. `symbols` begin with the special ones, and each is a unigram."""
    ids = {symbol: index for index, symbol in enumerate(symbols) if symbol not in SPECIAL_SYMBOLS}
    tokens = _padded(text.numbered(ids, UNKNOWN), text.first)
    root, counts = np.zeros(len(symbols), np.int32), np.bincount(tokens, minlength=len(symbols))
    orders = [Ngrams(root, np.arange(len(symbols), dtype=np.int32), root, counts)]
    # At first the empty n-gram starts after each token.
    starts = _by_symbol_before(tokens, np.arange(1, len(tokens) + 1, dtype=np.int32), len(symbols), -1)
    ngram_at = tokens.copy()
    for _ in range(1, order):
        starts = _by_symbol_before(tokens, starts, len(symbols), END)
        history, suffix, count, ngram_at = _distinct(starts, ngram_at)
        orders.append(Ngrams(history, orders[-1].symbol[suffix], suffix, count))
    return orders


@kernel
def _padded(tokens: Ints, first: Ints) -> Ints:
    padded = np.empty(len(tokens) + 2 * (len(first) - 1), np.int32)
    for sentence in range(len(first) - 1):
        shift = 2 * sentence + 1
        padded[first[sentence] + shift - 1], padded[first[sentence + 1] + shift] = START, END
        for place in range(first[sentence], first[sentence + 1]):
            padded[place + shift] = tokens[place]
    return padded


@kernel
def _by_symbol_before(tokens: Ints, starts: Ints, symbols: int, barred: int) -> Ints:
    """From the sorted places of n-grams, those of the ones that begin a symbol earlier."""
    before, end = np.empty(len(starts), np.int32), np.zeros(symbols + 1, np.int32)
    for place in range(len(starts)):
        before[place] = tokens[starts[place] - 1]  # The last token, before the first, is an end too.
    for own in before:
        end[own] += own != barred
    for symbol in range(symbols):
        end[symbol + 1] += end[symbol]
    longer = np.empty(end[-1], np.int32)
    for place in range(len(starts) - 1, -1, -1):
        if before[place] != barred:
            end[before[place]] -= 1
            longer[end[before[place]]] = starts[place] - 1
    return longer


@kernel
def _distinct(starts: Ints, shorter_at: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Each n-gram's history, suffix and count, and the n-gram that starts at each place."""
    history, suffix = np.empty(len(starts), np.int32), np.empty(len(starts), np.int32)
    count, ngram_at = np.zeros(len(starts), np.int32), np.empty(len(shorter_at), np.int32)
    for place in range(len(starts)):  # A loop of its own, so that the reads overlap.
        history[place], suffix[place] = shorter_at[starts[place]], shorter_at[starts[place] + 1]
    last = -1
    for place in range(len(starts)):
        last += place == 0 or (history[place] != history[last]) | (suffix[place] != suffix[last])
        history[last], suffix[last], ngram_at[starts[place]] = history[place], suffix[place], last
        count[last] += 1
    return history[: last + 1].copy(), suffix[: last + 1].copy(), count[: last + 1].copy(), ngram_at
