"""The arithmetic of CTC heads and MLPs in torch, and the device and precision that it runs in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gleaner_engine.arrays import Floats, offsets

FRAME_MULTIPLE = 64
"""Input is padded to a multiple of this, since oneDNN compiles each new shape."""
_GAP_FRAMES = 4
"""Between clips. No convolution reaches across it."""
_LOT_FRAMES = {"cpu": 1024, "cuda": 16384}
"""Clips are scored together until they have this many, since each call reads all the weights."""


class Scorer:
    """From clips' standardised features to frames × outputs of log probabilities. Threads may share it."""

    def __init__(self, kernels: Sequence[Floats], biases: Sequence[Floats]) -> None:
        self._device, self._precision = placement()
        self._kernels, self._biases = (list(map(self._tensor, own)) for own in (kernels, biases))

    def each(self, clips: Iterable[Floats]) -> Iterator[Floats]:
        lot: list[Floats] = []
        for clip in clips:
            lot.append(clip)
            if sum(map(len, lot)) >= _LOT_FRAMES[self._device]:
                yield from self._together(lot)
                lot = []
        if lot:
            yield from self._together(lot)

    def _together(self, clips: Sequence[Floats]) -> list[Floats]:
        placement()  # Each thread has its own limit.
        features, is_frame, starts = laid_out(clips)
        with torch.inference_mode():
            logits = forward(self._kernels, self._biases, self._tensor(features), self._tensor(is_frame))
            log_probs = logits.float().log_softmax(dim=1).cpu().numpy()
        return [log_probs[start : start + len(clip)] for start, clip in zip(starts, clips, strict=True)]

    def _tensor(self, array: Floats) -> Tensor:
        return torch.from_numpy(np.require(array, requirements="W")).to(self._device).to(self._precision)


def laid_out(clips: Sequence[Floats]) -> tuple[Floats, Floats, list[int]]:
    """Clips end to end, as `forward` takes them: the features, `is_frame`, and where each clip starts."""
    *starts, end = offsets([len(clip) + _GAP_FRAMES for clip in clips]).tolist()
    features = np.zeros((end + -end % FRAME_MULTIPLE, clips[0].shape[1]), np.float32)
    is_frame = np.zeros((len(features), 1), np.float32)
    for start, clip in zip(starts, clips, strict=True):
        features[start : start + len(clip)] = clip
        is_frame[start : start + len(clip)] = 1
    return features, is_frame, starts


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
        torch.backends.cudnn.deterministic = True
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
        return "cuda", torch.bfloat16 if is_native else torch.float32
    # Emulated bf16 is four times slower than float32.
    has_bf16 = (
        torch.cpu.get_capabilities().get("avx512_bf16") and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    return "cpu", torch.bfloat16 if has_bf16 else torch.float32
