"""Windows of aligned frames for training an MLP, distorted so that a few voices stand for many."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.cepstra import COEFFICIENTS, FRAME_MS
from gleaner_engine.features.front_end import CONTEXT
from gleaner_engine.features.tandem import STRIDE

_WINDOWS, _WINDOW_FRAMES = 32, 48
_MOST_WARP = 0.04
"""Of a bilinear warp of the frequency axis: about half the step from a man's voice to a woman's."""
_WARPS = 17
_MOST_STRETCH = 0.15
_CHANNEL_DEVIATION = 0.15
"""Of a window's offset, in deviations of the normalised cepstra."""
_MASKED_SHARE, _MASK_FRAMES = 0.05, 6


def _warps() -> Floats:
    """A small bilinear warp adds n·(c[n+1] - c[n-1]) to each c[n], once their variances are equal."""
    orders = np.arange(COEFFICIENTS)
    generator = np.diag(orders[:-1], 1) - np.diag(orders[1:] * (orders[1:] > 1), -1)
    return np.stack([scipy.linalg.expm(warp * generator) for warp in np.linspace(-1, 1, _WARPS) * _MOST_WARP])


_WARP_MATRICES = _warps().astype(np.float32)


@dataclass(frozen=True, eq=False)
class Frames:
    """Utterances end to end. A frame of no weight is context for its neighbours, and is not learned."""

    cepstra: Floats
    targets: Ints
    weights: Floats

    @property
    def seconds(self) -> float:
        return float(self.weights.sum()) * FRAME_MS / 1000


@dataclass(frozen=True, eq=False)
class Batch:
    """Windows end to end, each after a gap of one frame."""

    features: Floats
    is_frame: Floats
    targets: Ints
    weights: Floats


def draw_batch(frames: Frames, distorts: bool, random: np.random.Generator) -> Batch:
    length = STRIDE * _WINDOW_FRAMES + 2 * CONTEXT
    pace = 1 + distorts * random.uniform(-_MOST_STRETCH, _MOST_STRETCH, (_WINDOWS, 1))
    first = random.integers(len(frames.targets), size=(_WINDOWS, 1))
    places = (first + np.round(pace * np.arange(length)).astype(int)) % len(frames.targets)
    cepstra = frames.cepstra[places]
    if distorts:
        cepstra = _distorted(cepstra, random)

    centres = CONTEXT + STRIDE * np.arange(_WINDOW_FRAMES)
    spliced = cepstra[:, centres[:, None] + np.arange(-CONTEXT, CONTEXT + 1)]
    is_frame = np.tile(np.arange(_WINDOW_FRAMES) > 0, _WINDOWS).astype(np.float32)
    heard = places[:, centres].ravel()
    return Batch(
        spliced.reshape(len(heard), -1),
        is_frame[:, None],
        frames.targets[heard],
        frames.weights[heard] * is_frame,
    )


def _distorted(cepstra: Floats, random: np.random.Generator) -> Floats:
    """`cepstra` is windows × frames × coefficients."""
    windows, length, _ = cepstra.shape
    voices = _WARP_MATRICES[random.integers(_WARPS, size=windows)]
    channels = _CHANNEL_DEVIATION * random.standard_normal((windows, 1, COEFFICIENTS), np.float32)
    is_heard = random.random((windows, length // _MASK_FRAMES + 1, 1)) >= _MASKED_SHARE
    return (cepstra @ voices.mT + channels) * is_heard.repeat(_MASK_FRAMES, axis=1)[:, :length]
