"""The training loop of small networks: dropout, a ramp of the learning rate, and checkpoints."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gleaner_engine.acoustic.network import forward, placement
from gleaner_engine.arrays import Floats
from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.errors import InputError
from gleaner_engine.training.optimizer import Optimizer

Layers: TypeAlias = tuple[tuple[Floats, ...], tuple[Floats, ...]]
"""The kernels (outputs × taps × inputs) and the biases of `acoustic.network.forward`."""

_WARM_UP = 0.08


class Frames(Protocol):
    @property
    def features(self) -> Floats:
        """Frames × dimensions."""

    @property
    def is_frame(self) -> Floats:
        """Frames × 1: zero in the gaps between clips."""


Batch = TypeVar("Batch", bound=Frames)


@dataclass(frozen=True)
class _Progress:
    steps: int
    random: str
    tensors: tuple[Floats, ...]
    masks: tuple[NDArray[np.bool_], ...]


def random_layers(shapes: Sequence[tuple[int, int, int]], random: np.random.Generator) -> Layers:
    kernels = (random.uniform(-1, 1, shape) / np.sqrt(shape[1] * shape[2]) for shape in shapes)
    return (
        tuple(kernel.astype(np.float32) for kernel in kernels),
        tuple(np.zeros(shape[0], np.float32) for shape in shapes),
    )


def fit(
    layers: Layers,
    batches_from: Callable[[int], Iterable[Batch]],
    loss: Callable[[Tensor, Batch], Tensor],
    *,
    steps: int,
    learning_rate: float,
    input_dropout: float,
    dropout: float,
    random: np.random.Generator,
    report: Callable[[float], None],
    checkpoint: Checkpoint,
    halves: Callable[[Batch], Sequence[Batch]] = lambda batch: [batch],
) -> Layers:
    """`batches_from(n)` gives the batches of steps n to `steps`, each only when it is asked for.

    For a resumed run to end as an undisturbed one does, a batch may depend only on its step and on what
    it draws from `random` then. `loss` is a mean over frames, so once a GPU's memory has run out, batches
    as large are taken in `halves` and their gradients added.
    """
    device, precision = placement()
    kernels, biases = (
        [torch.tensor(own, device=device, requires_grad=True) for own in part] for part in layers
    )
    optimizer = Optimizer(kernels, biases, precision)
    drop_input, drop = _Dropout(input_dropout, random), _Dropout(dropout, random)
    step = 0
    if saved := checkpoint.load(_Progress):
        step, random.bit_generator.state = saved.steps, json.loads(saved.random)
        drop_input.is_kept, drop.is_kept = saved.masks
        optimizer.restore([torch.tensor(own) for own in saved.tensors])

    def progress() -> _Progress:
        masks = (drop_input.is_kept, drop.is_kept)
        return _Progress(step, json.dumps(random.bit_generator.state), _arrays(optimizer.state()), masks)

    def loss_of(batch: Batch) -> Tensor:
        logits = forward(
            [kernel.to(precision) for kernel in kernels],
            [bias.to(precision) for bias in biases],
            drop_input(torch.from_numpy(batch.features).to(device).to(precision)),
            torch.from_numpy(batch.is_frame).to(device, precision),
            drop,
        )
        return loss(logits, batch)

    too_many_frames = math.inf
    for batch in batches_from(step):
        while True:
            parts = _smaller_than(too_many_frames, batch, halves)
            shares = (float(part.is_frame.sum() / batch.is_frame.sum()) for part in parts)
            try:
                optimizer.take_gradient(own * loss_of(part) for own, part in zip(shares, parts, strict=True))
                break
            except torch.OutOfMemoryError as error:
                if (longest := max(len(part.features) for part in parts)) >= too_many_frames:
                    raise InputError(
                        "The GPU has too little free memory to train. Free some, or hide the GPU with "
                        "CUDA_VISIBLE_DEVICES=-1."
                    ) from error
                too_many_frames = longest
        done = (step + 0.5) / steps
        optimizer.step(learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))
        step += 1
        checkpoint.keep(progress)
        report(step / steps)
    return _arrays(kernels), _arrays(biases)


def _smaller_than(frames: float, batch: Batch, halves: Callable[[Batch], Sequence[Batch]]) -> list[Batch]:
    if len(batch.features) < frames or len(parts := halves(batch)) == 1:
        return [batch]
    return [own for part in parts for own in _smaller_than(frames, part, halves)]


class _Dropout:
    """Masks are cut from one long draw: random numbers cost far more than multiplying by them."""

    def __init__(self, share: float, random: np.random.Generator) -> None:
        self.is_kept = np.zeros(0, np.bool_)
        self._share = share
        self._random = random
        self._scaled = torch.empty(0)

    def __call__(self, x: Tensor) -> Tensor:
        if len(self.is_kept) < 2 * x.numel():
            self.is_kept = self._random.random(3 * x.numel(), np.float32) >= self._share
        if len(self._scaled) != len(self.is_kept):
            self._scaled = torch.tensor(self.is_kept).to(x.device, x.dtype) / (1 - self._share)
        first = int(self._random.integers(len(self._scaled) - x.numel()))
        return x * self._scaled[first : first + x.numel()].view(x.shape)


def _arrays(tensors: Sequence[Tensor]) -> tuple[Floats, ...]:
    return tuple(tensor.detach().cpu().numpy() for tensor in tensors)
