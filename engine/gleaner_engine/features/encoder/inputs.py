"""What each kind of encoder hears: the input that it was trained on, for a whole number of 20 ms frames.

transformers' own feature extractors loop over frames in Python, or pad every clip to 30 seconds.
"""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE

_WINDOW, _HOP = 400, 160


def w2v_bert_input(samples: Floats) -> Floats:
    """Frames × 160: pairs of Kaldi's filter-bank vectors, standardised over the clip."""
    frames = _windows(2**15 * samples, (_WINDOW - _HOP) // 2)
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.concatenate([frames[:, :1], frames[:, :-1]], axis=1)
    power = _power(frames * (np.hanning(_WINDOW) ** 0.85).astype(np.float32), 512)
    energies = np.log(np.maximum(power @ _mel_filters(80, is_kaldi=True), np.finfo(np.float32).eps))
    return _standardised(energies.astype(np.float64), ddof=1).reshape(-1, 160)


def whisper_input(samples: Floats, bands: int) -> Floats:
    """Twice the frames × bands: log mel energies, within 80 dB of the clip's loudest."""
    frames = _windows(samples, _WINDOW // 2)[:-1]
    power = _power(frames * np.hanning(_WINDOW + 1)[:-1].astype(np.float32), _WINDOW)
    energies = np.log10(np.maximum(power @ _mel_filters(bands, is_kaldi=False), 1e-10))
    return (np.maximum(energies, energies.max() - 8) + 4) / 4


def wav2vec2_input(samples: Floats, is_standardised: bool) -> Floats:
    """Samples × 1, with the margin that the first convolutions use up."""
    padded = np.pad(samples, (_WINDOW - 2 * _HOP) // 2, "reflect")[:, None]
    return _standardised(padded, ddof=0) if is_standardised else padded


def _windows(samples: Floats, margin: int) -> Floats:
    return sliding_window_view(np.pad(samples, margin, "reflect"), _WINDOW)[::_HOP]


def _power(frames: Floats, points: int) -> Floats:
    spectrum = scipy.fft.rfft(frames, points)
    return spectrum.real**2 + spectrum.imag**2


def _standardised(values: Floats, ddof: int) -> Floats:
    return ((values - values.mean(axis=0)) / np.sqrt(values.var(axis=0, ddof=ddof) + 1e-7)).astype(np.float32)


@cache
def _mel_filters(bands: int, is_kaldi: bool) -> Floats:
    from transformers.audio_utils import mel_filter_bank

    if is_kaldi:
        filters = mel_filter_bank(257, bands, 20, 8000, SAMPLE_RATE, None, "kaldi", True)
    else:
        filters = mel_filter_bank(201, bands, 0, 8000, SAMPLE_RATE, "slaney", "slaney")
    return filters.astype(np.float32)
