"""Forward-backward over every string of units that an n-gram allows, with optional pauses between them.

A state is an n-gram history. It holds two halves of its last unit, and then a pause. Backing off is a
move between states that takes no time, so the work grows with the n-grams, not with all strings.
"""

from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel
from gleaner_engine.language.ngram import ROOT, SPECIAL_SYMBOLS, START_STATE, NgramModel

FIRST_HALF, SECOND_HALF, PAUSE = range(3)
_STAY, _GO = np.float32(0.3), np.float32(0.7)
_PAUSE_CHANCE, _STAY_PAUSED = np.float32(0.03), np.float32(0.9)
_TO_PAUSE, _TO_NEXT = _GO * _PAUSE_CHANCE, _GO * (np.float32(1) - _PAUSE_CHANCE)
_END_PAUSE = np.float32(1) - _STAY_PAUSED
_NEGLIGIBLE = np.float32(1e-12)
"""Smaller chances are dropped, or their products would leave the range in which floats are fast."""
_START = 1


class UnitGraph(NamedTuple):
    """States come after those that they back off to. The first is the empty history, and then `<s>`."""

    unit: Ints
    previous: Ints
    """The unit before it, or -1 where the state has forgotten that."""
    shorter: Ints
    backoff: Floats
    source: Ints
    target: Ints
    chance: Floats
    """Of each arc, less what backing off gives it."""


def unit_graph(model: NgramModel) -> UnitGraph:
    """Units are numbered as the model's symbols are, without the special ones."""
    table, unit = model.table, model.symbol - len(SPECIAL_SYMBOLS)
    chance, backoff = np.exp(-model.cost), np.exp(-model.backoff_cost)
    arcs = 1 + np.flatnonzero(unit[1:] >= 0)
    history, target = model.history[arcs], table.next_state[arcs]
    states = np.unique(np.concatenate([[ROOT, START_STATE], history, target]))
    before = model.history[states]
    by_backoff = np.where(history == ROOT, 0, backoff[history] * chance[table.shorter[arcs]])
    return UnitGraph(
        unit=np.maximum(unit[states], 0).astype(np.int32),
        previous=np.where(before > ROOT, np.maximum(unit[before], -1), -1).astype(np.int32),
        shorter=np.searchsorted(states, table.next_state[table.shorter[states]]).astype(np.uint32),
        backoff=backoff[states].astype(np.float32),
        source=np.searchsorted(states, history).astype(np.uint32),
        target=np.searchsorted(states, target).astype(np.uint32),
        chance=np.maximum(chance[arcs] - by_backoff, 0).astype(np.float32),
    )


@kernel
def unit_posteriors(graph: UnitGraph, sound: Ints, heard: Floats, paused: Floats) -> tuple[Floats, Floats]:
    """Frames × halves × sounds of occupancy, and frames × sounds of the chance that one begins there.

    `sound` names each state's. `heard` is frames × halves × sounds of likelihoods, and `paused` each
    frame's as a pause. What a frame's occupancy lacks of 1 is a pause.
    """
    frames, states = len(heard), len(sound)
    forward = np.zeros((frames + 1, 3, states), np.float32)
    entering = np.zeros((frames, states), np.float32)
    total, leaving = np.empty(frames, np.float32), np.empty(states, np.float32)
    forward[0, PAUSE, _START] = 1
    for frame in range(frames):
        _enter(graph, forward[frame], leaving, entering[frame])
        total[frame] = _hear(
            forward[frame], entering[frame], sound, heard[frame], paused[frame], forward[frame + 1]
        )

    occupancy, starts = np.zeros_like(heard), np.zeros((frames, heard.shape[2]), np.float32)
    backward = np.ones((3, states), np.float32)
    for frame in range(frames - 1, -1, -1):
        reached, scale = forward[frame + 1], np.float32(1) / total[frame]
        for state in range(states):
            for half in (FIRST_HALF, SECOND_HALF):
                occupancy[frame, half, sound[state]] += reached[half, state] * backward[half, state]
                backward[half, state] *= (reached[half, state] > 0) * scale * heard[frame, half, sound[state]]
            backward[PAUSE, state] *= (reached[PAUSE, state] > 0) * scale * paused[frame]
            starts[frame, sound[state]] += entering[frame, state] * backward[FIRST_HALF, state]
        _step_back(graph, backward, leaving)
    return occupancy, starts


@inlined
def _enter(graph: UnitGraph, before: Floats, leaving: Floats, entering: Floats) -> None:
    for state in range(len(leaving)):
        leaving[state] = _TO_NEXT * before[SECOND_HALF, state] + _END_PAUSE * before[PAUSE, state]
    for state in range(len(leaving) - 1, ROOT, -1):
        leaving[graph.shorter[state]] += leaving[state] * graph.backoff[state]
    for arc in range(len(graph.source)):
        entering[graph.target[arc]] += leaving[graph.source[arc]] * graph.chance[arc]


@inlined
def _hear(before: Floats, entering: Floats, sound: Ints, heard: Floats, paused: float, now: Floats) -> float:
    """Fill `now` with the next frame's forward chances, scaled to a sum of 1. Returns the scale."""
    total = np.float32(0)
    for state in range(len(sound)):
        first, second = before[FIRST_HALF, state], before[SECOND_HALF, state]
        now[FIRST_HALF, state] = (_STAY * first + entering[state]) * heard[FIRST_HALF, sound[state]]
        now[SECOND_HALF, state] = (_STAY * second + _GO * first) * heard[SECOND_HALF, sound[state]]
        now[PAUSE, state] = (_STAY_PAUSED * before[PAUSE, state] + _TO_PAUSE * second) * paused
        total += now[FIRST_HALF, state] + now[SECOND_HALF, state] + now[PAUSE, state]
    for part in range(3):
        for state in range(len(sound)):
            share = now[part, state] / total
            now[part, state] = share if share > _NEGLIGIBLE else np.float32(0)
    return float(total)


@inlined
def _step_back(graph: UnitGraph, backward: Floats, leaving: Floats) -> None:
    for state in range(len(leaving)):
        leaving[state] = 0
    for arc in range(len(graph.source)):
        leaving[graph.source[arc]] += backward[FIRST_HALF, graph.target[arc]] * graph.chance[arc]
    for state in range(ROOT + 1, len(leaving)):
        leaving[state] += leaving[graph.shorter[state]] * graph.backoff[state]
    for state in range(len(leaving)):
        second, pause = backward[SECOND_HALF, state], backward[PAUSE, state]
        backward[FIRST_HALF, state] = _STAY * backward[FIRST_HALF, state] + _GO * second
        backward[SECOND_HALF, state] = _STAY * second + _TO_NEXT * leaving[state] + _TO_PAUSE * pause
        backward[PAUSE, state] = _STAY_PAUSED * pause + _END_PAUSE * leaving[state]
