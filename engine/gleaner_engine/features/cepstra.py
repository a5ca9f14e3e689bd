"""MFCC, PLP and MVDR cepstra, and log mel bands. A frame is centred on the time until the next begins."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import scipy.fft

from gleaner_engine.arrays import Floats
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.features.prediction import all_pole_cepstra, mvdr_coefficients

FRAME_MS = 10
COEFFICIENTS = 13
_MVDR_COEFFICIENTS, _MVDR_ORDER, _ENVELOPE_POINTS = 15, 22, 32
_WINDOW = (np.hanning(400) ** 0.85 * 2**15).astype(np.float32)  # Energies are on a 16-bit scale.
_HAMMING = (np.hamming(len(_WINDOW)) * 2**15).astype(np.float32)
_FFT_SIZE = 512
_BANDS, _PAPER_BANDS = 23, 26
_LOWEST_HZ = 20
_PREEMPHASIS = 0.97
_ENERGY_FLOOR = 10.0
"""About the rounding noise of 16-bit audio, so that digital silence is no outlier."""
_BINS_HZ = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
_ALL_PASS = 0.4595
"""The coefficient of the first-order all-pass whose phase is nearest to the mel scale."""
_DELAYS = np.exp(2j * np.pi * _BINS_HZ / SAMPLE_RATE)
_BIN_ANGLES = np.abs(np.angle((_DELAYS - _ALL_PASS) / (1 - _ALL_PASS * _DELAYS)))
_WARPED_LAGS = np.cos(np.outer(_BIN_ANGLES, np.arange(_MVDR_ORDER + 1))).astype(np.float32)
"""From a power spectrum to its autocorrelation along the warped axis."""


@dataclass(frozen=True)
class Cepstra:
    kind: Literal["mfcc", "plp", "mvdr", "mfcc-energy"]
    """The last is the unit-search paper's: log energy and 13 MFCC, from 26 bands under a Hamming window."""

    @property
    def cache_key(self) -> str:
        return f"{self.kind} 1"

    @property
    def size(self) -> int:
        return {"mvdr": _MVDR_COEFFICIENTS, "mfcc-energy": 1 + COEFFICIENTS}.get(self.kind, COEFFICIENTS)

    def extract(self, samples: Floats) -> Floats:
        """Frames × `size`, of which the first follows loudness."""
        window = _HAMMING if self.kind == "mfcc-energy" else _WINDOW
        return self.warped(self.analysis(power_spectra(samples, window=window)), 1.0)

    def analysis(self, spectra: Floats) -> Floats:
        """The part of the work that is the same for every warp."""
        if self.kind != "mvdr":
            return spectra
        lags = (spectra @ _WARPED_LAGS).astype(np.float64)
        lags[:, 0] = lags[:, 0] * (1 + 1e-6) + _ENERGY_FLOOR
        coefficients = mvdr_coefficients(lags)
        # Peaks stand above any noise, so the envelope is scaled to meet the spectrum's highest.
        scale = (spectra.max(axis=1) + _ENERGY_FLOOR) / _envelopes(coefficients, 1.0).max(axis=1)
        return coefficients / scale[:, None]

    def warped(self, analysis: Floats, warp: float) -> Floats:
        """The cepstra of a voice whose frequencies are `warp` times as high."""
        if self.kind == "mfcc-energy":
            cepstra = scipy.fft.dct(np.log(_in_bands(analysis, _PAPER_BANDS, warp)), norm="ortho")
            return np.column_stack([np.log(analysis.sum(axis=1) + _ENERGY_FLOOR), cepstra[:, 1 : self.size]])
        energies = _envelopes(analysis, warp) if self.kind == "mvdr" else _in_bands(analysis, _BANDS, warp)
        if self.kind == "plp":
            return plp_cepstra(energies).astype(np.float32)
        return scipy.fft.dct(np.log(energies), norm="ortho")[:, : self.size].copy()


@dataclass(frozen=True)
class Bands:
    """Log energies in bands narrow enough to show a voice's lowest harmonics. They suit a network."""

    count: int = 40

    @property
    def cache_key(self) -> str:
        return f"{self.count} bands 1"

    def extract(self, samples: Floats) -> Floats:
        return np.log(band_energies(samples, self.count))


def power_spectra(samples: Floats, shift_ms: int = FRAME_MS, window: Floats = _WINDOW) -> Floats:
    """Frames × FFT bins. There is always a frame."""
    shift = SAMPLE_RATE * shift_ms // 1000
    frames, edge = max((len(samples) + shift // 2) // shift, 1), (len(window) - shift) // 2
    padded = np.pad(samples, (edge, edge + shift), "symmetric" if len(samples) else "constant")
    spectra = scipy.fft.rfft(_windowed(padded.astype(np.float32), frames, shift, window))
    return np.square(spectra.real) + np.square(spectra.imag)


def band_energies(samples: Floats, bands: int = _BANDS) -> Floats:
    """Frames × mel bands."""
    return _in_bands(power_spectra(samples), bands, 1.0)


def plp_cepstra(energies: Floats) -> Floats:
    """Hermansky's perceptual linear prediction: the cepstrum of an all-pole fit to loudness."""
    squared_hz = np.square(band_centres_hz(_BANDS))
    sensitivity = (squared_hz / (squared_hz + 1.6e5)) ** 2 * (squared_hz + 1.44e6) / (squared_hz + 9.61e6)
    loudness = np.pad(np.cbrt(energies * sensitivity), ((0, 0), (1, 1)), "edge")
    return all_pole_cepstra(np.ascontiguousarray(scipy.fft.irfft(loudness)[:, :COEFFICIENTS]))


def band_centres_hz(bands: int) -> Floats:
    return 700 * np.expm1(_band_edges(bands)[1:-1])


def _band_edges(bands: int) -> Floats:
    """Evenly spaced in log(1 + Hz / 700), which is the mel scale but for a factor."""
    return np.linspace(np.log1p(_LOWEST_HZ / 700), np.log1p(SAMPLE_RATE / 2 / 700), bands + 2)


def _in_bands(spectra: Floats, bands: int, warp: float) -> Floats:
    return np.maximum(spectra @ _mel_bank(bands, warp), _ENERGY_FLOOR)


@cache
def _mel_bank(bands: int, warp: float) -> Floats:
    """FFT bins × triangles."""
    edges, bins = _band_edges(bands), np.log1p(np.interp(_BINS_HZ, *_warp_corners(warp)) / 700)
    height = 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    return np.maximum(height, 0).astype(np.float32)


def _envelopes(coefficients: Floats, warp: float) -> Floats:
    cosines = np.cos(np.outer(np.arange(_MVDR_ORDER + 1), _envelope_angles(warp)))
    return 1 / np.maximum(coefficients @ cosines, 1e-30).astype(np.float32)


@cache
def _envelope_angles(warp: float) -> Floats:
    """Where to read an MVDR envelope: evenly along its axis, once the speaker's own warp is undone."""
    even = (np.arange(_ENVELOPE_POINTS) + 0.5) * np.pi / _ENVELOPE_POINTS
    heard, spoken = _warp_corners(warp)[::-1]
    return np.interp(np.interp(np.interp(even, _BIN_ANGLES, _BINS_HZ), heard, spoken), _BINS_HZ, _BIN_ANGLES)


def _warp_corners(warp: float) -> tuple[list[float], list[float]]:
    """Frequencies as spoken and as heard: in proportion up to a knee, and the same at the highest."""
    top = SAMPLE_RATE / 2
    knee = 0.85 * top / max(warp, 1)
    return [0, knee, top], [0, warp * knee, top]


@kernel
def _windowed(padded: Floats, frames: int, shift: int, window: Floats) -> Floats:
    """Each frame without its mean, pre-emphasised, tapered and padded for the FFT."""
    out = np.zeros((frames, _FFT_SIZE), np.float32)
    emphasis = np.float32(_PREEMPHASIS)
    for frame in range(frames):
        samples, row = padded[frame * shift :], out[frame]
        total = np.float32(0)
        for place in range(len(window)):
            total += samples[place]
        offset = total * np.float32((1 - _PREEMPHASIS) / len(window))
        for place in range(len(window) - 1):  # The window starts at zero.
            row[place + 1] = (samples[place + 1] - emphasis * samples[place] - offset) * window[place + 1]
    return out
