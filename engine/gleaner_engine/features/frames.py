"""Frames of any spectral features: normalised by speaker, and spliced with their neighbours."""

from collections.abc import Sequence

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.compiled import kernel

CONTEXT = 4
"""Frames spliced on each side."""
SPLICED_FRAMES = 2 * CONTEXT + 1


def normalize(utterances: Sequence[Floats]) -> list[Floats]:
    """One speaker's features, with zero mean and unit variance over all of them."""
    frames = np.concatenate(utterances)
    mean = frames.mean(axis=0, dtype=np.float64)
    scale = 1 / np.sqrt(frames.var(axis=0, dtype=np.float64) + 1e-4)
    return [((own - mean) * scale).astype(np.float32) for own in utterances]


@kernel
def splice(frames: Floats, spacing: float) -> Floats:
    """Each frame beside its neighbours, `spacing` frames apart. The ends stand in for what is beyond them."""
    length, size = frames.shape
    spliced = np.empty((length, SPLICED_FRAMES * size), np.float32)
    for frame in range(length):
        for step in range(SPLICED_FRAMES):
            place = min(max(frame + spacing * (step - CONTEXT), 0), length - 1)
            before, after = frames[int(place)], frames[min(int(place) + 1, length - 1)]
            share, out = np.float32(place - int(place)), spliced[frame, step * size :]
            for dimension in range(size):
                out[dimension] = before[dimension] + share * (after[dimension] - before[dimension])
    return spliced
