"""An encoder's frames, and how they are stored: a byte a value, with a range for each clip's dimensions."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.corpus.utterance import SAMPLE_RATE

Network: TypeAlias = Callable[[Sequence[Floats]], list[Floats]]
"""From clips of whole numbers of frames to frames × dimensions for each. Threads may share one."""

FRAME_MS = 20
FRAME_SAMPLES = SAMPLE_RATE * FRAME_MS // 1000
HEADER_ROWS = 8
"""The bytes of each dimension's lowest value and step, in float32, come before the frames."""


def whole_frames(samples: Floats) -> Floats:
    """Cut or mirrored to the nearest number of frames, which is never none."""
    whole = np.zeros(max(1, round(len(samples) / FRAME_SAMPLES)) * FRAME_SAMPLES, np.float32)
    if len(samples):
        whole[:] = np.pad(samples, (0, FRAME_SAMPLES), "symmetric")[: len(whole)]
    return whole


def at_frame_rate(features: Floats, clip: Floats) -> Floats:
    """The frames of a model that gives fewer than one for each 20 ms are repeated."""
    frames = len(clip) // FRAME_SAMPLES
    return features if len(features) == frames else features[np.arange(frames) * len(features) // frames]


def pack(features: Floats) -> Ints:
    lowest = features.min(axis=0)
    step = np.maximum(features.max(axis=0) - lowest, 1e-12) / 255
    header = np.stack([lowest, step]).astype("<f4").view(np.uint8).reshape(HEADER_ROWS, -1)
    return np.concatenate([header, np.rint((features - lowest) / step).astype(np.uint8)])


def unpack(packed: Floats | Ints) -> Floats:
    """Frames × dimensions, in float32."""
    lowest, step = packed[:HEADER_ROWS].reshape(2, -1).view("<f4")
    features = packed[HEADER_ROWS:].astype(np.float32)
    features *= step
    features += lowest
    return features
