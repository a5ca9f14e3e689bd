"""A recording's signal-to-noise ratio without a clean copy: NIST's estimate, and WADA's."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import digamma, erf, gammaln, xlogy

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE

_HOP = SAMPLE_RATE // 100
_BIN_DB = 0.25
_LEVELS_DB = np.arange(-110, 10, _BIN_DB)
"""The edges of the histogram of power. Anything quieter is digital silence, which is no noise floor."""
_SMOOTHING_DB = 1.0
_LEAST_PEAK = 0.5
"""Of the highest among the quietest tenth of the frames. A lower bump is stray frames, and not the noise."""
_SPEECH_PERCENTILE = 0.95
_SPEECH_SHAPE = 0.4
"""WADA takes the amplitudes of clean speech to have a gamma distribution of this shape."""
_ZERO = 0.18 / 2**15
"""The geometric mean of what 16 bits round to zero."""


@dataclass(frozen=True)
class Snr:
    nist_db: float
    """Of the speech's peaks, so it is some decibels above the ratio of mean powers."""
    wada_db: float


def estimate_snr(blocks: Iterable[Floats]) -> Snr | None:
    """From a signal in pieces of some seconds, in constant memory. There is none for digital silence."""
    histogram, totals = np.zeros(len(_LEVELS_DB) - 1), np.zeros(3)
    for block in blocks:
        frames = block[: len(block) // _HOP * _HOP].reshape(-1, _HOP)
        frames = frames[frames.var(axis=1) > 10 ** (_LEVELS_DB[0] / 10)]
        if len(frames) > 1:
            amplitudes = np.maximum(np.abs(frames - frames.mean()), np.float32(_ZERO))
            powers = np.square(amplitudes).mean(axis=1)
            histogram += np.histogram(10 * np.log10((powers[1:] + powers[:-1]) / 2), _LEVELS_DB)[0]
            totals += amplitudes.size, amplitudes.sum(dtype=float), np.log(amplitudes).sum(dtype=float)
    if not histogram.any():
        return None
    _, mean, mean_log = totals / totals[0]
    return Snr(
        round(_nist(histogram), 1), round(float(np.interp(np.log(mean) - mean_log, *_wada_curve())), 1)
    )


def _nist(histogram: Floats) -> float:
    """A raised cosine on the histogram's lowest peak is the noise. Speech is a percentile of the rest."""
    smooth = gaussian_filter1d(histogram, _SMOOTHING_DB / _BIN_DB, mode="constant")
    quiet = np.searchsorted(np.cumsum(smooth), smooth.sum() / 10)
    is_peak = (smooth >= _LEAST_PEAK * smooth[: quiet + 1].max()) & (smooth > np.append(smooth[1:], 0))
    noise = int(is_peak.argmax())
    half_width = noise + 1 - int((smooth >= smooth[noise] / 2).argmax())
    above = np.arange(len(smooth) - noise)
    cosine = smooth[noise] * (1 + np.cos(np.minimum(above / half_width, 2) * np.pi / 2)) / 2
    speech = np.cumsum(np.maximum(smooth[noise:] - cosine, 0))
    return _BIN_DB * float(np.searchsorted(speech, _SPEECH_PERCENTILE * speech[-1]))


@cache
def _wada_curve() -> tuple[Floats, Floats]:
    """log E|z| - E log|z| for gamma speech in Gaussian noise, and the ratios in dB (Kim and Stern, 2008)."""
    snr_db = np.arange(-20.0, 101.0)
    amplitudes = np.exp(np.linspace(-40, 4, 2000))
    shares = amplitudes**_SPEECH_SHAPE * np.exp(-amplitudes)
    # Each amplitude in standard deviations of the noise. With the noise it is a folded normal.
    means = np.outer(10 ** (snr_db / 20), amplitudes) / np.sqrt(_SPEECH_SHAPE * (_SPEECH_SHAPE + 1))
    expected = np.sqrt(2 / np.pi) * np.exp(-(means**2) / 2) + means * erf(means / np.sqrt(2))
    grid, terms = np.linspace(0, 20, 2001), np.arange(400)[:, None]
    poisson = np.exp(xlogy(terms, grid**2 / 2) - grid**2 / 2 - gammaln(terms + 1))
    near = np.interp(means, grid, (np.log(2) + (poisson * digamma(terms + 0.5)).sum(axis=0)) / 2)
    expected_log = np.where(means < grid[-1], near, np.log(means) - 0.5 / means**2)
    return np.log(np.average(expected, 1, shares)) - np.average(expected_log, 1, shares), snr_db
