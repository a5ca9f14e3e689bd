"""Windows of aligned frames for training an MLP, distorted so that a few voices stand for many."""

from dataclasses import dataclass

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.features.cepstra import FRAME_MS, band_centres_hz
from gleaner_engine.features.frames import CONTEXT
from gleaner_engine.features.tandem import STRIDE

_WINDOWS, _WINDOW_FRAMES = 24, 48
_CHANNEL_RIPPLES = 4


@dataclass(frozen=True, eq=False)
class Frames:
    """Utterances end to end. A frame of no weight is context for its neighbours, and is not learned."""

    spectra: Floats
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


def draw_batch(frames: Frames, distortion: float, random: np.random.Generator) -> Batch:
    length = STRIDE * _WINDOW_FRAMES + 2 * CONTEXT
    pace = 1 + random.uniform(-distortion, distortion, (_WINDOWS, 1))
    first = random.integers(len(frames.targets), size=(_WINDOWS, 1))
    places = (first + np.round(pace * np.arange(length)).astype(int)) % len(frames.targets)
    spectra = frames.spectra[places].astype(np.float32)
    if distortion:
        spectra = _distorted(spectra, distortion, random)

    centres = CONTEXT + STRIDE * np.arange(_WINDOW_FRAMES)
    spliced = spectra[:, centres[:, None] + np.arange(-CONTEXT, CONTEXT + 1)]
    is_frame = np.tile(np.arange(_WINDOW_FRAMES) > 0, _WINDOWS).astype(np.float32)
    heard = places[:, centres].ravel()
    return Batch(
        spliced.reshape(len(heard), -1),
        is_frame[:, None],
        frames.targets[heard],
        frames.weights[heard] * is_frame,
    )


def _distorted(bands: Floats, amount: float, random: np.random.Generator) -> Floats:
    """Windows × frames × bands, each window with another length of vocal tract and another microphone.

    Masks and noise, which help long trainings, made one this short worse.
    """
    windows, _, count = bands.shape
    band, hz = np.arange(count), band_centres_hz(count)
    source = np.interp(hz * np.exp(random.uniform(-amount, amount, (windows, 1))), hz, band)
    warps = np.maximum(1 - np.abs(source[:, None, :] - band[:, None]), 0)
    ripples = np.cos(np.pi * np.arange(_CHANNEL_RIPPLES)[:, None] * band / count)
    channels = random.normal(0, amount, (windows, 1, _CHANNEL_RIPPLES)) @ ripples
    return bands @ warps.astype(np.float32) + channels.astype(np.float32)
