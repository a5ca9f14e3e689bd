"""Choosing the weights that read a set of lattices with the fewest errors."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import cache
from itertools import pairwise, product
from statistics import fmean

import numpy as np

from gleaner_engine.arrays import offsets
from gleaner_engine.card import Score
from gleaner_engine.search.combination import Ballot, Voting
from gleaner_engine.search.lattice import Lattice, Weights, chained
from gleaner_engine.selection.error_rates import score

_LM_WEIGHT_STEP = 1.15
_WORD_PENALTY_STEP = 0.5
_UNIT_PENALTY_STEP = 0.2
_MOST_STEPS = 6
_POWERS = (3.0, 8.0, 16.0)
_LEAST_GAIN, _LEAST_SMOOTHED_GAIN = 0.005, 0.002
"""Weights stay as they are unless others remove this share of the errors: less is noise."""


def score_lattices(lattices: Sequence[Lattice], truths: Sequence[Sequence[str]], weights: Weights) -> Score:
    return score(zip(truths, (lattice.best_words(weights) for lattice in lattices), strict=True))


class Landscape:
    """`Score.error` on a grid of weights around those of a search. It has a unit penalty only if they do.

    A few words decide between neighbours, so on a grid of two weights each point is averaged with those
    beside it.
    """

    def __init__(
        self,
        lattices: Sequence[Lattice],
        truths: Sequence[Sequence[str]],
        start: Weights,
        character_weight: float,
    ) -> None:
        self._start, self._character_weight = start, character_weight
        self._origin = (0,) * (3 if start.unit_penalty else 2)
        self._chain, self._truths = chained(lattices), truths
        self._first_arc = offsets([len(own.label) for own in lattices])
        self._counts, self._rough_error = cache(self._count), cache(self._read)

    @property
    def error_at_start(self) -> float:
        return self._error(self._origin)

    def downhill(self) -> Weights:
        best = self._origin
        for _ in range(_MOST_STEPS):
            best = min(product(*((value, value - 1, value + 1) for value in best)), key=self._error)
        least_gain = _LEAST_GAIN if self._start.unit_penalty else _LEAST_SMOOTHED_GAIN
        return self._at(best) if self._error(best) < (1 - least_gain) * self.error_at_start else self._start

    def _at(self, point: tuple[int, ...]) -> Weights:
        return Weights(
            self._start.lm_weight * _LM_WEIGHT_STEP ** point[0],
            self._start.word_penalty + _WORD_PENALTY_STEP * point[1],
            self._start.unit_penalty + _UNIT_PENALTY_STEP * sum(point[2:]),
        )

    def _error(self, point: tuple[int, ...]) -> float:
        if self._start.unit_penalty:
            return self._rough_error(point)
        return fmean(map(self._rough_error, product(*((value - 1, value, value + 1) for value in point))))

    def _read(self, point: tuple[int, ...]) -> float:
        arcs = self._chain.best_path(self._at(point))
        labels, bounds = self._chain.label[arcs].tolist(), np.searchsorted(arcs, self._first_arc).tolist()
        each = (self._counts(number, *labels[slice(*own)]) for number, own in enumerate(pairwise(bounds)))
        return Score(*map(sum, zip(*each, strict=True))).error(self._character_weight)

    def _count(self, utterance: int, *labels: int) -> tuple[int, ...]:
        words = [self._chain.words[label].word for label in labels]
        return astuple(score([(self._truths[utterance], words)]))


def tune_weights(
    lattices: Sequence[Lattice], truths: Sequence[Sequence[str]], start: Weights, character_weight: float
) -> Weights:
    return Landscape(lattices, truths, start, character_weight).downhill()


def tune_voting(
    by_voter: Sequence[Sequence[Ballot]], truths: Sequence[Sequence[str]], character_weight: float
) -> Voting:
    """Shares fall as a power of each voter's errors. Dev chooses that one power, and the word penalty."""
    guesses = ([own.lattice.best_words(own.weights) for own in ballots] for ballots in by_voter)
    errors = [1 + score(zip(truths, own, strict=True)).error(character_weight) for own in guesses]

    def trial(power: float) -> tuple[float, Voting]:
        voting = Voting(tuple((min(errors) / own) ** power for own in errors))
        lattices = voting.each(by_voter, lambda _: ())
        weights = tune_weights(lattices, truths, voting.weights, character_weight)
        error = score_lattices(lattices, truths, weights).error(character_weight)
        return error, replace(voting, weights=weights)

    return min(map(trial, _POWERS), key=lambda own: own[0])[1]
