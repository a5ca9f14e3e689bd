"""Choosing the weights that read a set of lattices with the fewest errors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import product

from gleaner_engine.card import Score
from gleaner_engine.search.combination import Ballot, Voting
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.selection.error_rates import score

_LM_WEIGHT_STEP = 1.15
_WORD_PENALTY_STEP = 0.5
_UNIT_PENALTY_STEP = 0.2
_MOST_STEPS = 6
_POWERS = (3.0, 8.0, 16.0)
_LEAST_GAIN = 0.005
"""Weights stay as they are unless others remove this share of the errors: less is noise."""


def score_lattices(lattices: Sequence[Lattice], truths: Sequence[Sequence[str]], weights: Weights) -> Score:
    return score(zip(truths, (lattice.best_words(weights) for lattice in lattices), strict=True))


def tune_weights(
    lattices: Sequence[Lattice], truths: Sequence[Sequence[str]], start: Weights, character_weight: float
) -> Weights:
    """Walk downhill in `Score.error` on a grid. The unit penalty is tuned only if the recogniser has one."""

    def at(point: tuple[int, ...]) -> Weights:
        return Weights(
            start.lm_weight * _LM_WEIGHT_STEP ** point[0],
            start.word_penalty + _WORD_PENALTY_STEP * point[1],
            start.unit_penalty + _UNIT_PENALTY_STEP * sum(point[2:]),
        )

    @cache
    def error(point: tuple[int, ...]) -> float:
        return score_lattices(lattices, truths, at(point)).error(character_weight)

    origin = best = (0,) * (3 if start.unit_penalty else 2)
    for _ in range(_MOST_STEPS):
        best = min(product(*((value, value - 1, value + 1) for value in best)), key=error)
    return at(best) if error(best) < (1 - _LEAST_GAIN) * error(origin) else start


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
        return score_lattices(lattices, truths, weights).error(character_weight), replace(
            voting, weights=weights
        )

    return min(map(trial, _POWERS), key=lambda own: own[0])[1]
