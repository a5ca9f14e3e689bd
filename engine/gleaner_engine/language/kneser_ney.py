"""Interpolated modified Kneser-Ney estimation (Chen and Goodman, 1999)."""

from collections.abc import Iterable

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.language.counting import Ngrams, count_ngrams
from gleaner_engine.language.ngram import ROOT, SPECIAL_SYMBOLS, START, NgramModel
from gleaner_engine.language.text import Sentences, text_of

_USUAL_DISCOUNTS = np.array([0.7, 1.1, 1.4])
"""For counts of one, two, and more. They steady the estimates from a tiny text."""
_USUAL_WEIGHT = 10
"""How many n-grams of evidence the usual discounts are worth."""
_NEVER = 1e-30


def estimate(sentences: Sentences, vocabulary: Iterable[str], order: int) -> NgramModel:
    """A model in which every history sums to one. Symbols outside `vocabulary` count as `<unk>`."""
    symbols = (*SPECIAL_SYMBOLS, *sorted(set(vocabulary) - set(SPECIAL_SYMBOLS)))
    orders = count_ngrams(text_of(sentences), symbols, order)
    first = np.cumsum([ROOT, 1, *(len(own.count) for own in orders)]).tolist()
    history, symbol = np.zeros((2, first[-1]), np.int32)
    cost, backoff_cost = np.zeros((2, first[-1]), np.float32)
    history[ROOT], lower = -1, np.full(1, 1 / (len(symbols) - 1))
    cost[ROOT] = -np.log(lower[0])
    for own, count, before, start, end in zip(
        orders, _counts(orders), first, first[1:], first[2:], strict=False
    ):
        discounts = np.append(0, _discounts(count))
        lower, backoff = _interpolated(own.history, own.suffix, count, discounts, lower)
        history[start:end], symbol[start:end] = before + own.history, own.symbol
        cost[start:end], backoff_cost[before:start] = -np.log(lower), -np.log(backoff)
    cost[1 + START] = -np.log(_NEVER)
    return NgramModel(symbols, history, symbol, cost, backoff_cost)


def _counts(orders: list[Ngrams]) -> Iterable[Ints]:
    """Of the symbols before each n-gram. The longest, and those that open a sentence, keep their own."""
    for own, longer in zip(orders, [*orders[1:], None], strict=True):
        count = own.count.astype(np.int32)
        if longer is not None:
            contexts = np.bincount(longer.suffix, minlength=len(count))
            np.copyto(count, contexts, "unsafe", where=contexts > 0)
        count[own.symbol == START] = 0
        yield count


@kernel
def _interpolated(
    history: Ints, suffix: Ints, count: Ints, discounts: Floats, lower: Floats
) -> tuple[Floats, Floats]:
    """Each n-gram's probability, and what each history leaves to the `lower` order."""
    probability, backoff, start = np.empty(len(count)), np.ones(len(lower)), 0
    for entry in range(len(count)):
        probability[entry] = lower[suffix[entry]]
    while start < len(count):
        end, total, spare = start, 0, 0.0
        while end < len(count) and history[end] == history[start]:
            total, spare, end = total + count[end], spare + discounts[min(count[end], 3)], end + 1
        if total:
            backoff[history[start]] = spare / total
            for entry in range(start, end):
                kept = count[entry] - discounts[min(count[entry], 3)]
                probability[entry] = (kept + spare * probability[entry]) / total
        start = end
    return probability, backoff


def _discounts(count: Ints) -> Floats:
    """What to take from counts of one, two, and more: always some, and never all."""
    seen = np.array([np.count_nonzero(count == times) for times in range(1, 5)], float)
    times = np.arange(1, 4)
    ratio = seen[0] / max(seen[0] + 2 * seen[1], 1)
    estimated = np.clip(times - (times + 1) * ratio * seen[1:] / np.maximum(seen[:3], 1), 0.1, times - 0.05)
    evidence = np.minimum(seen[:3], seen[1:])
    return (evidence * estimated + _USUAL_WEIGHT * _USUAL_DISCOUNTS) / (evidence + _USUAL_WEIGHT)
