"""The small network that turns a frozen encoder's features into probabilities of characters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_softmax

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import Digest, digest_of

if TYPE_CHECKING:
    from gleaner_engine.acoustic.network import Scorer

BLANK, SPACE = 0, 1
FIRST_CHARACTER = 2
"""The outputs are the blank, the space between words, and then the alphabet."""
_PRIOR_FRAMES = 100
"""How much the training set's mean counts for, against a clip's own."""


@dataclass(frozen=True, eq=False)
class CtcHead:
    """A projection, residual convolutions along time, and a projection to the outputs.

    A head of one layer is a borrowed model's own output layer. It hears features as they are.
    """

    alphabet: tuple[str, ...]
    mean: Floats
    deviation: Floats
    """Of each dimension of the features that it was first trained on."""
    kernels: tuple[Floats, ...]
    """Outputs × taps × inputs, for each layer."""
    biases: tuple[Floats, ...]

    def __post_init__(self) -> None:
        widths = [len(self.mean), *(len(bias) for bias in self.biases)]
        is_sound = (
            len(self.kernels) == len(self.biases) >= 1
            and self.mean.shape == self.deviation.shape
            and [kernel.shape[::2] for kernel in self.kernels] == list(zip(widths[1:], widths, strict=False))
            and widths[-1] == FIRST_CHARACTER + len(self.alphabet)
        )
        if not is_sound:
            raise ValueError("the head's layers don't fit together")

    def standardised(self, features: Floats) -> Floats:
        """With the clip's own mean taken out, as far as its length can tell it."""
        trust = len(features) / (len(features) + _PRIOR_FRAMES)
        centred = features - (self.mean + trust * (features.mean(axis=0) - self.mean))
        centred /= self.deviation
        return centred

    def over(self, alphabet: Sequence[str]) -> "CtcHead":
        """With these characters, in this order. Those that it lacks start out improbable."""
        rows = {character: FIRST_CHARACTER + index for index, character in enumerate(self.alphabet)}
        order = [BLANK, SPACE, *(rows.get(character, -1) for character in alphabet)]
        kernel = np.pad(self.kernels[-1], ((0, 1), (0, 0), (0, 0)))[order]
        bias = np.pad(self.biases[-1], (0, 1), constant_values=-np.log(order.count(-1) or 1))[order]
        kernels, biases = (*self.kernels[:-1], kernel), (*self.biases[:-1], bias)
        return replace(self, alphabet=tuple(alphabet), kernels=kernels, biases=biases)

    def log_probs(self, clips: Iterable[Floats]) -> Iterator[Floats]:
        """Frames × outputs for each clip, from its unpacked features."""
        if len(self.kernels) == 1:
            return (log_softmax(own @ self.kernels[0][:, 0].T + self.biases[0], axis=1) for own in clips)
        return self._network.each(map(self.standardised, clips))

    @cached_property
    def fingerprint(self) -> Digest:
        """Equal for the copies of one head that a model's members hold."""
        arrays = (self.mean, self.deviation, *self.kernels, *self.biases)
        return digest_of(b"".join(own.tobytes() for own in arrays))

    @cached_property
    def _network(self) -> "Scorer":
        from gleaner_engine.acoustic.network import Scorer  # Here, so that other models don't load torch.

        return Scorer(self.kernels, self.biases)
