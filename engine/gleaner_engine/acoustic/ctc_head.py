"""The small network that turns a frozen encoder's features into probabilities of characters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gleaner_engine.arrays import Floats

BLANK, SPACE = 0, 1
FIRST_CHARACTER = 2
"""The outputs are the blank, the space between words, and then the alphabet."""
FRAME_MULTIPLE = 64
"""Input is padded to a multiple of this, since oneDNN compiles each new shape."""
_PRIOR_FRAMES = 100
"""How much the training set's mean counts for, against a clip's own."""


@dataclass(frozen=True, eq=False)
class CtcHead:
    """A projection, residual convolutions along time, and a projection to the outputs."""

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
            len(self.kernels) == len(self.biases) >= 2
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

    def log_probs(self, features: Floats) -> Floats:
        """Frames × outputs, from one clip's unpacked features."""
        device, precision = placement()
        padding = (0, 0, 0, -len(features) % FRAME_MULTIPLE)
        with torch.inference_mode():
            x = torch.from_numpy(self.standardised(features)).to(device, precision)
            is_frame = functional.pad(x.new_ones(len(x), 1), padding)
            logits = forward(*self._tensors, functional.pad(x, padding), is_frame)
            return logits[: len(features)].float().log_softmax(dim=1).cpu().numpy()

    @cached_property
    def _tensors(self) -> tuple[list[Tensor], list[Tensor]]:
        device, precision = placement()
        return (
            [torch.tensor(kernel, device=device, dtype=precision) for kernel in self.kernels],
            [torch.tensor(bias, device=device, dtype=precision) for bias in self.biases],
        )


def forward(
    kernels: Sequence[Tensor],
    biases: Sequence[Tensor],
    x: Tensor,
    is_frame: Tensor,
    dropout: Callable[[Tensor], Tensor] = lambda x: x,
) -> Tensor:
    """Frames × outputs of logits. `is_frame` (frames × 1) is 0 in the gaps between clips laid end to end."""
    x = _convolve(x, kernels[0], biases[0])
    for kernel, bias in zip(kernels[1:-1], biases[1:-1], strict=True):
        heard = functional.layer_norm(x, x.shape[1:]) * is_frame
        x = x + dropout(functional.gelu(_convolve(heard, kernel, bias)))
    return _convolve(dropout(functional.layer_norm(x, x.shape[1:])), kernels[-1], biases[-1])


def _convolve(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """As an image of one row with its channels last, which needs no copy on either side."""
    image, taps = x[None, None].permute(0, 3, 1, 2), kernel[:, None].permute(0, 3, 1, 2)
    image = functional.conv2d(image, taps, bias, padding=(0, kernel.shape[1] // 2))
    return image.permute(0, 2, 3, 1).reshape(len(x), -1)


def averaged(heads: Sequence[CtcHead]) -> CtcHead:
    """The mean of the weights of heads that continued from one parent, and share an alphabet."""
    if len({head.alphabet for head in heads}) != 1:
        raise ValueError("heads with different alphabets can't be averaged")
    return replace(
        heads[0],
        kernels=tuple(np.mean(own, axis=0) for own in zip(*(head.kernels for head in heads), strict=True)),
        biases=tuple(np.mean(own, axis=0) for own in zip(*(head.biases for head in heads), strict=True)),
    )


def placement() -> tuple[str, torch.dtype]:
    """The device and precision to compute in.

    It also holds torch to one thread a call, so that sums don't depend on the number of cores.
    """
    torch.set_num_threads(1)
    return _fastest()


@cache
def _fastest() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if is_native else torch.float32
    # Emulated bf16 is four times slower than float32.
    has_bf16 = (
        torch.cpu.get_capabilities().get("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    return "cpu", torch.bfloat16 if has_bf16 else torch.float32
