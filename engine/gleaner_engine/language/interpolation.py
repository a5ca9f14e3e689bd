"""Several n-gram models as one: weights that suit held-out text, and the back-off model of the mixture."""

from collections.abc import Sequence

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.language.ngram import ROOT, NgramModel, NgramTable, advance
from gleaner_engine.language.text import Sentences, text_of

_ITERATIONS = 200
_PRIOR_WORDS = 1.0
"""Each model is credited with this many words, so that a short dev set silences none."""
_LEAST_MASS = 1e-7
"""About what costs in single precision can resolve."""


def known_costs(model: NgramModel, sentences: Sentences) -> Floats:
    """The cost of each word that the model knows, and of each sentence's end."""
    text = text_of(sentences)
    is_known = np.insert(text.numbered(model.ids, -1) >= 0, text.first[1:], True)
    return model.text_costs(text)[is_known]


def perplexity(model: NgramModel, sentences: Sentences) -> float:
    """Unknown words don't count, so only models with one vocabulary can be compared."""
    return float(np.exp(known_costs(model, sentences).mean()))


def mixture_weights(costs: Floats) -> Floats:
    """From models × words, the weights under which the words are likeliest, by EM."""
    probabilities, weights = np.exp(-costs), np.full(len(costs), 1 / len(costs))
    for _ in range(_ITERATIONS):
        credit = weights * (probabilities @ (1 / (weights @ probabilities))) + _PRIOR_WORDS
        weights = credit / credit.sum()
    return weights


def interpolate(models: Sequence[NgramModel], weights: Floats) -> NgramModel:
    """The models share their symbols.

    Each n-gram that any of them has gets the mixture's probability. The rest back off, by weights that
    make each history sum to one.
    """
    if len(models) == 1:
        return models[0]
    symbols = models[0].symbols
    places = [np.zeros(len(model.history), np.int64) for model in models]  # Of its entries, in the union.
    levels = [slice(ROOT, ROOT + 1)] * len(models)
    states = np.zeros((len(models), 1), np.int32)  # Each model's, after each entry of the last level.
    history, symbol, probability = np.array([-1]), np.array([0]), np.ones(1)
    shorter, first = np.array([ROOT]), ROOT
    while True:
        levels = [
            slice(level.stop, int(np.searchsorted(model.history, level.stop)))
            for model, level in zip(models, levels, strict=True)
        ]
        parts = list(zip(models, places, levels, strict=True))
        own_keys = [place[m.history[level]] * len(symbols) + m.symbol[level] for m, place, level in parts]
        keys = np.sort(np.concatenate(own_keys))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        if not len(keys):
            break
        suffixes = np.zeros(len(keys), np.int64)
        for (model, place, level), own in zip(parts, own_keys, strict=True):
            found = np.searchsorted(keys, own)
            place[level], suffixes[found] = len(history) + found, place[model.table.shorter[level]]
        before, last = np.divmod(keys, len(symbols))
        steps = [_steps(m.table, own[before - first], last) for m, own in zip(models, states, strict=True)]
        states, first = np.array([after for _, after in steps]), len(history)
        probability = np.append(probability, weights @ np.exp(-np.array([cost for cost, _ in steps])))
        history, symbol, shorter = (
            np.append(history, before),
            np.append(symbol, last),
            np.append(shorter, suffixes),
        )

    longer = history > ROOT
    left, left_below = (
        np.maximum(1 - np.bincount(history[longer], seen[longer], len(history)), _LEAST_MASS)
        for seen in (probability, probability[shorter])
    )
    costs = -np.log([probability, left / left_below]).astype(np.float32)
    return NgramModel(symbols, history.astype(np.int32), symbol.astype(np.int32), *costs)


@kernel
def _steps(table: NgramTable, states: Ints, symbols: Ints) -> tuple[Floats, Ints]:
    costs, after = np.empty(len(states)), np.empty(len(states), np.int32)
    for place in range(len(states)):
        costs[place], after[place] = advance(table, states[place], symbols[place])
    return costs, after
