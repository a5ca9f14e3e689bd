"""The arithmetic of CTC heads and MLPs in torch, and the device and precision that it runs in."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from gleaner_engine.arrays import Floats

FRAME_MULTIPLE = 64
"""Input is padded to a multiple of this, since oneDNN compiles each new shape."""


def scorer(kernels: Sequence[Floats], biases: Sequence[Floats]) -> Callable[[Floats], Floats]:
    """A function from one clip's standardised features to frames × outputs of log probabilities."""
    device, precision = placement()
    layers = [
        [torch.tensor(own, device=device, dtype=precision) for own in part] for part in (kernels, biases)
    ]

    def log_probs(features: Floats) -> Floats:
        placement()  # Each thread has its own limit.
        padding = (0, 0, 0, -len(features) % FRAME_MULTIPLE)
        with torch.inference_mode():
            x = torch.from_numpy(features).to(device, precision)
            is_frame = functional.pad(x.new_ones(len(x), 1), padding)
            logits = forward(layers[0], layers[1], functional.pad(x, padding), is_frame)
            return logits[: len(features)].float().log_softmax(dim=1).cpu().numpy()

    return log_probs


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
