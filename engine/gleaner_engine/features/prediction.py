"""Linear prediction, and the two smooth spectra that follow from it: all-pole and MVDR."""

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.compiled import inlined, kernel


@inlined
def _levinson(lags: Floats, predictor: Floats, previous: Floats) -> float:
    """Fill `predictor` from its second place on, and return its error. `previous` is room to work in."""
    error = lags[0]
    for order in range(1, len(lags)):
        residual = lags[order]
        for lag in range(1, order):
            previous[lag] = predictor[lag]
            residual -= predictor[lag] * lags[order - lag]
        predictor[order] = reflection = residual / error
        for lag in range(1, order):
            predictor[lag] -= reflection * previous[order - lag]
        error *= 1 - reflection**2
    return error


@kernel
def all_pole_cepstra(autocorrelations: Floats) -> Floats:
    """For each row, the cepstrum of its predictor. The first is the log of its error."""
    frames, size = autocorrelations.shape
    cepstra = np.zeros((frames, size))
    predictor, previous = np.zeros(size), np.zeros(size)
    for frame in range(frames):
        cepstrum = cepstra[frame]
        cepstrum[0] = np.log(_levinson(autocorrelations[frame], predictor, previous))
        for order in range(1, size):
            cepstrum[order] = predictor[order]
            for lag in range(1, order):
                cepstrum[order] += lag / order * cepstrum[lag] * predictor[order - lag]
    return cepstra


@kernel
def mvdr_coefficients(autocorrelations: Floats) -> Floats:
    """For each row, the `c` for which the MVDR envelope is `1 / Σ c[k] cos(kω)` (Musicus, 1985)."""
    frames, size = autocorrelations.shape
    coefficients = np.empty((frames, size))
    predictor, previous = np.full(size, -1.0), np.zeros(size)
    for frame in range(frames):
        error = _levinson(autocorrelations[frame], predictor, previous)
        for lag in range(size):
            total = 0.0
            for first in range(size - lag):
                total += (size - lag - 2 * first) * predictor[first] * predictor[first + lag]
            coefficients[frame, lag] = (2 if lag else 1) * total / error
    return coefficients
