"""The front end of a GMM system: cepstra, normalised by speaker, spliced and projected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.compiled import kernel
from gleaner_engine.features.cepstra import COEFFICIENTS, Cepstra

CONTEXT = 4
"""Frames spliced on each side."""
SPLICED_SIZE = (2 * CONTEXT + 1) * COEFFICIENTS


@dataclass(frozen=True, eq=False)
class FrontEnd:
    cepstra: Cepstra
    projection: Floats
    """Dimensions × `SPLICED_SIZE`: deltas, or LDA with MLLT."""

    def __post_init__(self) -> None:
        if self.projection.shape[1:] != (SPLICED_SIZE,):
            raise ValueError("the projection doesn't fit the spliced cepstra")

    def project(self, normalized: Floats) -> Floats:
        """Frames × dimensions, from one utterance's normalised cepstra."""
        return splice(normalized) @ self.projection.T


def with_deltas(cepstra: Cepstra) -> FrontEnd:
    """Cepstra with their first and second regression slopes, which are a fixed projection."""
    slope = np.arange(-2, 3) / 10
    filters = np.stack([np.pad([1.0], CONTEXT), np.pad(slope, CONTEXT - 2), np.convolve(slope, slope)])
    return FrontEnd(cepstra, np.kron(filters, np.eye(COEFFICIENTS)).astype(np.float32))


def normalize(utterances: Sequence[Floats]) -> list[Floats]:
    """One speaker's cepstra, with zero mean and unit variance over all of them."""
    frames = np.concatenate(utterances)
    mean = frames.mean(axis=0, dtype=np.float64)
    scale = 1 / np.sqrt(frames.var(axis=0, dtype=np.float64) + 1e-4)
    return [((cepstra - mean) * scale).astype(np.float32) for cepstra in utterances]


@kernel
def splice(frames: Floats) -> Floats:
    """Each frame beside its neighbours. The first and last frames stand in for those beyond them."""
    length, size = frames.shape
    spliced = np.empty((length, (2 * CONTEXT + 1) * size), np.float32)
    for frame in range(length):
        for step in range(2 * CONTEXT + 1):
            neighbour = min(max(frame + step - CONTEXT, 0), length - 1)
            for dimension in range(size):
                spliced[frame, step * size + dimension] = frames[neighbour, dimension]
    return spliced
