"""Tandem features: what an MLP makes of nine frames at a time, decorrelated for Gaussians."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.features.cepstra import Bands, Cepstra
from gleaner_engine.features.frames import SPLICED_FRAMES, splice

if TYPE_CHECKING:
    from gleaner_engine.acoustic.network import Scorer

STRIDE = 3
"""Layers that look along time see every third frame, so training can skip the two between."""
_COMPONENTS = 40


@dataclass(frozen=True, eq=False)
class Mlp:
    """A projection of spliced frames, residual hidden layers, and a softmax over phones or tied states."""

    spectrum: Cepstra | Bands
    kernels: tuple[Floats, ...]
    """Outputs × taps × inputs, for each layer."""
    biases: tuple[Floats, ...]

    def __post_init__(self) -> None:
        widths = [inputs_for(self.spectrum), *(len(bias) for bias in self.biases)]
        if [kernel.shape[::2] for kernel in self.kernels] != list(zip(widths[1:], widths, strict=False)):
            raise ValueError("the MLP's layers don't fit together")

    @property
    def targets(self) -> int:
        return len(self.biases[-1])

    def log_posteriors(self, normalized: Floats) -> Floats:
        """Frames × targets, from one utterance's spectrum."""
        spliced = splice(normalized, 1.0)
        out = np.empty((len(spliced), self.targets), np.float32)
        for phase, own in enumerate(self._network.each(spliced[first::STRIDE] for first in range(STRIDE))):
            out[phase::STRIDE] = own
        return out

    @cached_property
    def _network(self) -> "Scorer":
        from gleaner_engine.acoustic.network import Scorer  # Here, so that other models don't load torch.

        return Scorer(self.kernels, self.biases)


@dataclass(frozen=True, eq=False)
class Tandem:
    mlp: Mlp
    mean: Floats
    components: Floats
    """Features × targets: the Karhunen-Loève transform of the log posteriors."""

    def __post_init__(self) -> None:
        if not self.mean.shape == self.components.shape[1:] == (self.mlp.targets,):
            raise ValueError("the transform doesn't fit the MLP")

    def features(self, normalized: Floats) -> Floats:
        return (self.mlp.log_posteriors(normalized) - self.mean) @ self.components.T


def inputs_for(spectrum: Cepstra | Bands) -> int:
    return SPLICED_FRAMES * (spectrum.count if isinstance(spectrum, Bands) else spectrum.size)


def tandem_of(mlp: Mlp, utterances: Iterable[Floats]) -> Tandem:
    """With the leading components of the MLP's output on these utterances, each of unit variance."""
    frames, sums, scatter = 0, np.zeros(mlp.targets), np.zeros((mlp.targets, mlp.targets))
    for output in map(mlp.log_posteriors, utterances):
        sample = output[::STRIDE].astype(np.float64)
        frames, sums, scatter = frames + len(sample), sums + sample.sum(axis=0), scatter + sample.T @ sample
    mean = sums / frames
    variances, directions = np.linalg.eigh(scatter / frames - np.outer(mean, mean))
    leading = (directions / np.sqrt(np.maximum(variances, 1e-6))).T[::-1][:_COMPONENTS]
    return Tandem(mlp, mean.astype(np.float32), leading.astype(np.float32))
