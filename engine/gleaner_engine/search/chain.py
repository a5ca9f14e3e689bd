"""Alignment to a chain of states that has no branches, as the arcs of a lattice and known phones are."""

import numpy as np

from gleaner_engine.arrays import Bools, Floats, Ints
from gleaner_engine.compiled import kernel

_UNREACHED = np.float32(-1e30)


@kernel
def align_chain(scores: Floats, columns: Ints, may_skip_to: Bools) -> Ints:
    """Each frame's place in the chain, whose state `s` scores `scores[:, columns[s]]`.

    A state is entered from the one before, or where `may_skip_to` says so from two before. The frames
    must be enough to reach the last.
    """
    frames, states = len(scores), len(columns)
    best = np.full((frames, 2 + states), _UNREACHED, np.float32)  # Two columns stand before the chain.
    best[0, 2] = 0
    for frame in range(1, frames):
        before, now = best[frame - 1], best[frame]
        for state in range(states):
            skipping = before[state] if may_skip_to[state] else _UNREACHED
            now[state + 2] = max(before[state + 2], before[state + 1], skipping)
        for state in range(states):
            now[state + 2] += scores[frame, columns[state]]
    path, state = np.zeros(frames, np.int64), states - 1
    for frame in range(frames - 1, 0, -1):
        path[frame], before = state, best[frame - 1]
        move = int(before[state + 1] > before[state + 2])
        state -= 2 if may_skip_to[state] and before[state] > before[state + 2 - move] else move
    return path
