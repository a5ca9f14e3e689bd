"""MFCC and PLP cepstra, and log mel bands. Frame `t` is centred on the 10 ms that start at `t * FRAME_MS`."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import scipy.fft

from gleaner_engine.arrays import Floats
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import SAMPLE_RATE

FRAME_MS = 10
COEFFICIENTS = 13
_SHIFT = SAMPLE_RATE * FRAME_MS // 1000
_WINDOW = (np.hanning(400) ** 0.85 * 2**15).astype(np.float32)  # Energies are on a 16-bit scale.
_FFT_SIZE = 512
_BANDS = 23
_LOWEST_HZ = 20
_PREEMPHASIS = 0.97
_ENERGY_FLOOR = 10.0
"""About the rounding noise of 16-bit audio, so that digital silence is no outlier."""


@dataclass(frozen=True)
class Cepstra:
    kind: Literal["mfcc", "plp"]

    @property
    def cache_key(self) -> str:
        return f"{self.kind} 1"

    def extract(self, samples: Floats) -> Floats:
        """Frames × `COEFFICIENTS`, of which the first follows loudness. There is always a frame."""
        energies = band_energies(samples)
        if self.kind == "plp":
            return plp_cepstra(energies).astype(np.float32)
        return scipy.fft.dct(np.log(energies), norm="ortho")[:, :COEFFICIENTS].copy()


@dataclass(frozen=True)
class Bands:
    """Log energies in bands narrow enough to show a voice's lowest harmonics. They suit a network."""

    count: int = 40

    @property
    def cache_key(self) -> str:
        return f"{self.count} bands 1"

    def extract(self, samples: Floats) -> Floats:
        return np.log(band_energies(samples, self.count))


def band_energies(samples: Floats, bands: int = _BANDS) -> Floats:
    """Frames × mel bands."""
    frames = max((len(samples) + _SHIFT // 2) // _SHIFT, 1)
    edge = (len(_WINDOW) - _SHIFT) // 2
    padded = np.pad(samples, (edge, edge + _SHIFT), "symmetric" if len(samples) else "constant")
    spectrum = scipy.fft.rfft(_windowed(padded.astype(np.float32), frames, _WINDOW)).view(np.float32)
    return np.maximum(np.square(spectrum, out=spectrum) @ _mel_bank(bands), _ENERGY_FLOOR)


def plp_cepstra(energies: Floats) -> Floats:
    """Hermansky's perceptual linear prediction: the cepstrum of an all-pole fit to loudness."""
    squared_hz = np.square(band_centres_hz(_BANDS))
    sensitivity = (squared_hz / (squared_hz + 1.6e5)) ** 2 * (squared_hz + 1.44e6) / (squared_hz + 9.61e6)
    loudness = np.pad(np.cbrt(energies * sensitivity), ((0, 0), (1, 1)), "edge")
    return all_pole_cepstra(np.ascontiguousarray(scipy.fft.irfft(loudness)[:, :COEFFICIENTS]))


@kernel
def all_pole_cepstra(autocorrelations: Floats) -> Floats:
    """For each row, the cepstrum of its Levinson-Durbin predictor. The first is the log of its error."""
    frames, size = autocorrelations.shape
    cepstra = np.zeros((frames, size))
    predictor, previous = np.zeros(size), np.zeros(size)
    for frame in range(frames):
        lags, cepstrum = autocorrelations[frame], cepstra[frame]
        error = lags[0]
        for order in range(1, size):
            residual = lags[order]
            for lag in range(1, order):
                previous[lag] = predictor[lag]
                residual -= predictor[lag] * lags[order - lag]
            predictor[order] = reflection = residual / error
            for lag in range(1, order):
                predictor[lag] -= reflection * previous[order - lag]
            error *= 1 - reflection**2
        cepstrum[0] = np.log(error)
        for order in range(1, size):
            cepstrum[order] = predictor[order]
            for lag in range(1, order):
                cepstrum[order] += lag / order * cepstrum[lag] * predictor[order - lag]
    return cepstra


def band_centres_hz(bands: int) -> Floats:
    return 700 * np.expm1(_band_edges(bands)[1:-1])


def _band_edges(bands: int) -> Floats:
    """Evenly spaced in log(1 + Hz / 700), which is the mel scale but for a factor."""
    return np.linspace(np.log1p(_LOWEST_HZ / 700), np.log1p(SAMPLE_RATE / 2 / 700), bands + 2)


@cache
def _mel_bank(bands: int) -> Floats:
    """Triangles, with each row twice: for the real and the imaginary part of an FFT bin."""
    edges = _band_edges(bands)
    bins = np.log1p(np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    height = 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    return np.maximum(height, 0).repeat(2, axis=0).astype(np.float32)


@kernel
def _windowed(padded: Floats, frames: int, window: Floats) -> Floats:
    """Each frame without its mean, pre-emphasised, tapered and padded for the FFT."""
    out = np.zeros((frames, _FFT_SIZE), np.float32)
    emphasis = np.float32(_PREEMPHASIS)
    for frame in range(frames):
        samples, row = padded[frame * _SHIFT :], out[frame]
        total = np.float32(0)
        for place in range(len(window)):
            total += samples[place]
        offset = total * np.float32((1 - _PREEMPHASIS) / len(window))
        for place in range(len(window) - 1):  # The window starts at zero.
            row[place + 1] = (samples[place + 1] - emphasis * samples[place] - offset) * window[place + 1]
    return out
