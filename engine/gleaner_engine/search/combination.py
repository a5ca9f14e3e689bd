"""Confusion network combination (Evermann and Woodland, 2000): several lattices vote, word by word."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from gleaner_engine.arrays import Bools, Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.search.confusion import Slot, confusion_network
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights, empty_lattice

Speller: TypeAlias = Callable[[str], tuple[str, ...]]

EVEN_VOTE = Weights(lm_weight=1.0)
"""Reads a combination as the likeliest choice in each slot."""
_MOST_GAP_MS = 200
"""Slots that are further apart are never the same word."""
_TIME_COST = 0.3
"""What slots that don't overlap at all add to their expected error, when they are paired."""
_LEAST_POSTERIOR = 1e-3
_POSTERIOR, _START, _END = range(3)


@dataclass(frozen=True, eq=False)
class Ballot:
    """What one recogniser makes of an utterance. It abstains by a lattice that covers no time."""

    lattice: Lattice
    weights: Weights

    @cached_property
    def network(self) -> list[Slot]:
        return confusion_network(self.lattice, self.weights)


@dataclass(frozen=True)
class Voting:
    shares: tuple[float, ...]
    """Each voter's."""
    weights: Weights = EVEN_VOTE
    """How the result is read. Its word penalty trades insertions for deletions."""

    def __post_init__(self) -> None:
        if min(self.shares) <= 0:
            raise ValueError("each voter needs a positive share")

    def among(self, voters: Sequence[int]) -> "Voting":
        return Voting(tuple(self.shares[voter] for voter in voters), self.weights)

    def each(self, by_voter: Sequence[Sequence[Ballot]], units_of: Speller) -> list[Lattice]:
        return [self.combine(ballots, units_of) for ballots in zip(*by_voter, strict=True)]

    def combine(self, ballots: Sequence[Ballot], units_of: Speller) -> Lattice:
        """A row of slots as a lattice, whose LM costs are negative log posteriors.

        A word that `units_of` can't say keeps the units that it came with.
        """
        duration_ms = max(int(ballot.lattice.node_ms[-1]) for ballot in ballots)
        by_share = sorted(zip(self.shares, ballots, strict=True), key=lambda pair: -pair[0])
        cast = [(share, ballot) for share, ballot in by_share if ballot.lattice.node_ms[-1]]
        choices = [choice for _, ballot in cast for slot in ballot.network for choice in slot.choices]
        if not choices:
            return empty_lattice(duration_ms)
        units = {choice.word: choice.units for choice in reversed(choices)}
        ids = {word: number for number, word in enumerate(units)}
        table, counted = _table([], ids), 0.0
        for share, ballot in cast:
            counted += share
            table = _merged(table, _table(ballot.network, ids), share / counted)
        _, leader = cast[0]
        acoustic_cost = float(leader.lattice.acoustic_cost[leader.lattice.best_path(leader.weights)].sum())
        words = tuple(Pronunciation(word, units_of(word) or own) for word, own in units.items())
        return _row_of_slots(table, words, self.weights, duration_ms, acoustic_cost)


def ballots_of(lattices: Sequence[Lattice], weights: Weights) -> list[Ballot]:
    return [Ballot(lattice, weights) for lattice in lattices]


def _table(network: Sequence[Slot], ids: Mapping[str, int]) -> Floats:
    """Slots × 3 × words: each posterior, and its products with the word's start and end."""
    table = np.zeros((len(network), 3, len(ids)))
    for row, slot in zip(table, network, strict=True):
        for own in slot.choices:
            row[:, ids[own.word]] = own.posterior, own.posterior * own.start_ms, own.posterior * own.end_ms
    return table


def _merged(ours: Floats, theirs: Floats, their_share: float) -> Floats:
    """The weighted mean of two networks, paired so that their expected disagreement is least."""
    (our_mass, our_start, our_end), (their_mass, their_start, their_end) = _totals(ours), _totals(theirs)
    agreement = ours[:, _POSTERIOR] @ theirs[:, _POSTERIOR].T + np.outer(1 - our_mass, 1 - their_mass)
    shared = np.minimum.outer(our_end, their_end) - np.maximum.outer(our_start, their_start)
    whole = np.maximum.outer(our_end, their_end) - np.minimum.outer(our_start, their_start)
    apart = _TIME_COST * (1 - shared.clip(0) / whole.clip(1)) * np.minimum.outer(our_mass, their_mass)
    pairing = np.where(shared < -_MOST_GAP_MS, np.inf, 1 - agreement + apart)
    rows = _cheapest_pairs(pairing, our_mass, their_mass, our_start + our_end, their_start + their_end)
    nothing = np.zeros((1, *ours.shape[1:]))
    ours, theirs = np.concatenate([ours, nothing]), np.concatenate([theirs, nothing])
    return (1 - their_share) * ours[rows[:, 0]] + their_share * theirs[rows[:, 1]]


def _totals(table: Floats) -> tuple[Floats, Floats, Floats]:
    """Each slot's posterior of holding any word, and its mean start and end."""
    mass, start, end = np.ascontiguousarray(table.sum(axis=2).T)
    return mass, start / mass.clip(1e-30), end / mass.clip(1e-30)


@kernel
def _cheapest_pairs(
    pairing: Floats, ours: Floats, theirs: Floats, our_time: Floats, their_time: Floats
) -> Ints:
    """Rows of (our slot, their slot), with -1 beside one that stays alone at the cost of its own mass."""
    cost = np.zeros((len(ours) + 1, len(theirs) + 1))
    cost[1:, 0], cost[0, 1:] = np.cumsum(ours), np.cumsum(theirs)
    is_paired = np.zeros(cost.shape, np.bool_)
    for i in range(len(ours)):
        for j in range(len(theirs)):
            alone = min(cost[i, j + 1] + ours[i], cost[i + 1, j] + theirs[j])
            is_paired[i + 1, j + 1] = cost[i, j] + pairing[i, j] < alone
            cost[i + 1, j + 1] = min(cost[i, j] + pairing[i, j], alone)
    i, j, first = len(ours), len(theirs), len(ours) + len(theirs)
    rows = np.empty((first, 2), np.int64)
    while i or j:
        takes_ours, takes_theirs = i > 0, j > 0
        if i and j and not is_paired[i, j]:
            lead = cost[i, j - 1] + theirs[j - 1] - cost[i - 1, j] - ours[i - 1]
            takes_ours = lead > 0 if abs(lead) > 1e-9 else our_time[i - 1] > their_time[j - 1]
            takes_theirs = not takes_ours
        first, i, j = first - 1, i - takes_ours, j - takes_theirs
        rows[first, 0], rows[first, 1] = i if takes_ours else -1, j if takes_theirs else -1
    return rows[first:]


def _row_of_slots(
    table: Floats, words: tuple[Pronunciation, ...], weights: Weights, duration_ms: int, acoustic_cost: float
) -> Lattice:
    """Slot `s` runs from node `2s + 1` to `2s + 2`, with a pause on either side."""
    table = table[table[:, _POSTERIOR].max(axis=1) >= _LEAST_POSTERIOR]
    slots = np.arange(len(table))
    posteriors = np.column_stack([(1 - table[:, _POSTERIOR].sum(axis=1)).clip(1e-9), table[:, _POSTERIOR]])
    best, start, end = table[slots, :, table[:, _POSTERIOR].argmax(axis=1)].T
    wins = best * np.exp(-weights.word_penalty) > posteriors[:, 0]
    times = _in_turn(np.column_stack([start, end]) / best[:, None], wins, duration_ms)

    slot, column = np.nonzero((posteriors >= _LEAST_POSTERIOR) | (np.arange(1 + len(words)) == 0))
    pauses = np.arange(len(table) + 1)
    source = np.concatenate([2 * slot + 1, 2 * pauses])
    label = np.concatenate([column - 1, np.full(len(pauses), NO_WORD)])
    # Every choice in a slot bears the same acoustic cost, which only says how well the audio was matched.
    costs = np.zeros((2, len(source)))
    costs[:, : len(slot)] = wins[slot] * acoustic_cost / max(wins.sum(), 1), -np.log(posteriors[slot, column])
    order = np.argsort(source, kind="stable")
    source, label = source[order].astype(np.int32), label[order].astype(np.int32)
    node_ms = np.array([0, *times.ravel(), duration_ms], np.int32)
    acoustic, lm = costs[:, order].astype(np.float32, order="C")
    return Lattice(words, node_ms, source, source + 1, label, acoustic, lm)


def _in_turn(times: Floats, wins: Bools, duration_ms: int) -> Ints:
    """Starts and ends that never go back. Winners share what they overlap, and the rest take what is left."""
    won = times[wins]
    middles = np.maximum.accumulate(won.mean(axis=1))
    border = ((won[:-1, 1] + won[1:, 0]) / 2).clip(middles[:-1], middles[1:])
    won[:-1, 1], won[1:, 0] = np.minimum(won[:-1, 1], border), np.maximum(won[1:, 0], border)
    times[wins] = won
    next_start = np.minimum.accumulate(np.where(wins, times[:, 0], duration_ms)[::-1])[::-1]
    times[~wins] = np.minimum(times, next_start[:, None])[~wins]
    ticks = np.cumsum(np.column_stack([np.zeros_like(wins), wins]).ravel())  # A winner lasts at least 1 ms.
    rising = np.maximum.accumulate(times.round().ravel() - ticks)
    return (np.minimum(rising, duration_ms - wins.sum()).clip(0) + ticks).astype(np.int32)
