"""Cutting a long recording into utterances at its quietest stretches."""

from itertools import pairwise
from typing import BinaryIO

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.audio import SAMPLES_PER_MS, read_blocks

LONGEST_MS = 30_000
_SHORTEST_MS = 10_000
_SHORTEST_LAST_MS = 3_000
_PAUSE_MS = 300
"""Longer than the closure of a stop, which is as quiet as any pause."""
_STEP_MS = 10


def cut(file: BinaryIO, duration_ms: int) -> list[tuple[int, int]]:
    """Starts and ends, in milliseconds, that cover the recording with no gap."""
    if duration_ms <= LONGEST_MS:
        return [(0, duration_ms)]
    energy = np.convolve(_energies(file), np.ones(_PAUSE_MS // _STEP_MS), "same")
    cuts = [0]
    while duration_ms - cuts[-1] > LONGEST_MS:
        first = (cuts[-1] + _SHORTEST_MS) // _STEP_MS
        last = min(cuts[-1] + LONGEST_MS, duration_ms - _SHORTEST_LAST_MS) // _STEP_MS
        cuts.append((first + int(energy[first:last].argmin())) * _STEP_MS)
    return list(pairwise([*cuts, duration_ms]))


def _energies(file: BinaryIO) -> Floats:
    """The energy of each step, over all channels."""
    step = _STEP_MS * SAMPLES_PER_MS
    energies = []
    left_over: Floats = np.zeros(0, np.float32)
    for block in read_blocks(file):
        power = np.concatenate([left_over, np.square(block).sum(axis=0)])
        whole = len(power) // step * step
        energies.append(power[:whole].reshape(-1, step).sum(axis=1))
        left_over = power[whole:]
    return np.concatenate(energies)
