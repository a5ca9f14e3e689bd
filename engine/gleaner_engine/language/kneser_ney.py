"""Interpolated modified Kneser-Ney estimation (Chen and Goodman, 1999), by sorting arrays."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gleaner_engine.arrays import Bools, Floats, Ints
from gleaner_engine.language.ngram import END, SPECIAL_SYMBOLS, START, UNKNOWN, NgramModel

_USUAL_DISCOUNTS = np.array([0.7, 1.1, 1.4])
"""For counts of one, two, and more. They steady the estimates from a tiny text."""
_USUAL_WEIGHT = 10
"""How many n-grams of evidence the usual discounts are worth."""
_NEVER = 1e-30


@dataclass(frozen=True)
class _Order:
    """The distinct n-grams of one length. `history` and `suffix` index those one shorter."""

    history: Ints
    symbol: Ints
    suffix: Ints
    count: Ints
    begins_sentence: Bools


def estimate(sentences: Iterable[Sequence[str]], vocabulary: Iterable[str], order: int) -> NgramModel:
    """A model in which every history sums to one. Symbols outside `vocabulary` count as `<unk>`."""
    symbols = (*SPECIAL_SYMBOLS, *sorted(set(vocabulary) - set(SPECIAL_SYMBOLS)))
    orders = _count(_encode(sentences, symbols), len(symbols), order)

    probabilities: list[Floats] = [np.full(1, 1 / (len(symbols) - 1))]
    backoffs: list[Floats] = []
    for own, longer in zip(orders, [*orders[1:], None], strict=True):
        count = own.count
        if longer is not None:
            contexts = np.bincount(longer.suffix, minlength=len(count))
            count = np.where(own.begins_sentence, count, contexts)
        count = np.where(own.symbol == START, 0, count)
        discount = np.append(0, _discounts(count))[np.minimum(count, 3)]
        histories = len(probabilities[-1])
        total = np.bincount(own.history, count, histories)
        spare = np.bincount(own.history, discount, histories)
        backoffs.append(np.where(total > 0, spare / np.maximum(total, 1), 1.0))
        kept = (count - discount) / np.maximum(total, 1)[own.history]
        probabilities.append(kept + backoffs[-1][own.history] * probabilities[-1][own.suffix])
    backoffs.append(np.ones(len(probabilities[-1])))
    probabilities[1][START] = _NEVER

    first_entry = np.cumsum([0, *map(len, probabilities)])
    history = [first + own.history for first, own in zip(first_entry, orders, strict=False)]
    return NgramModel(
        symbols=symbols,
        history=np.concatenate([[-1], *history]).astype(np.int32),
        symbol=np.concatenate([[0], *(own.symbol for own in orders)]).astype(np.int32),
        cost=-np.log(np.concatenate(probabilities)).astype(np.float32),
        backoff_cost=-np.log(np.concatenate(backoffs)).astype(np.float32),
    )


def _encode(sentences: Iterable[Sequence[str]], symbols: Sequence[str]) -> Ints:
    ids = {symbol: index for index, symbol in enumerate(symbols) if index > UNKNOWN}
    text = array("i")
    for sentence in sentences:
        text.extend([START, *(ids.get(symbol, UNKNOWN) for symbol in sentence), END])
    return np.array(text, np.int32)


def _count(text: Ints, symbols: int, order: int) -> list[_Order]:
    every = np.arange(symbols)
    root = np.zeros(symbols, np.int64)
    orders = [_Order(root, every, root, np.bincount(text, minlength=symbols), every == START)]
    ends = np.arange(len(text))
    ngram_at = text.astype(np.int64)  # The n-gram of the last order that ends at each of `ends`.
    for _ in range(1, order):
        ends = ends[text[ends] != END] + 1
        keys, inverse, count = np.unique(
            ngram_at[ends - 1] * symbols + text[ends], return_inverse=True, return_counts=True
        )
        history, symbol = np.divmod(keys, symbols)
        suffix = np.empty(len(keys), np.int64)
        suffix[inverse] = ngram_at[ends]
        orders.append(_Order(history, symbol, suffix, count, orders[-1].begins_sentence[history]))
        ngram_at[ends] = inverse
    return orders


def _discounts(count: Ints) -> Floats:
    """What to take from counts of one, two, and more: always some, and never all."""
    seen = np.bincount(np.minimum(count, 5), minlength=6)[1:5].astype(float)
    times = np.arange(1, 4)
    ratio = seen[0] / max(seen[0] + 2 * seen[1], 1)
    estimated = np.clip(times - (times + 1) * ratio * seen[1:] / np.maximum(seen[:3], 1), 0.1, times - 0.05)
    evidence = np.minimum(seen[:3], seen[1:])
    return (evidence * estimated + _USUAL_WEIGHT * _USUAL_DISCOUNTS) / (evidence + _USUAL_WEIGHT)
