"""Trains a CTC head on stored features, from scratch or from an earlier head."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gleaner_engine.acoustic.ctc_head import BLANK, FIRST_CHARACTER, CtcHead
from gleaner_engine.acoustic.ctc_network import forward, placement
from gleaner_engine.arrays import Floats
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import Extractor, FeatureCache
from gleaner_engine.features.encoder.packing import unpack
from gleaner_engine.training.ctc_batches import Batch, FeatureReader, batches
from gleaner_engine.training.ctc_optimizer import Optimizer
from gleaner_engine.training.ctc_schedule import BATCH_SECONDS, Schedule
from gleaner_engine.training.example import Example

_WIDTH, _CONVOLUTIONS, _TAPS = 256, 3, 5
_STATISTICS_SECONDS = 600
_WARM_UP = 0.08
_INPUT_DROPOUT, _DROPOUT = 0.3, 0.2
_WILDCARD_LOG_PROB = -1.0
"""What a frame costs under the wildcard. Were it free, it would swallow the selected words' edges."""


def train_head(
    examples: Sequence[Example],
    encoder: Extractor,
    cache: FeatureCache,
    schedule: Schedule,
    seed: int,
    start: CtcHead | None = None,
    report: Callable[[float], None] = lambda _: None,
) -> CtcHead:
    """The result depends on the examples and `seed`, not on their order. `report` is told 0 to 1."""
    examples = sorted(
        (example for example in examples if not example.words or any(example.weights)),
        key=lambda example: (example.utterance.span.key, example.words),
    )
    if not any(example.words for example in examples):
        raise InputError("There are no transcribed words to train on. Add recordings with transcripts.")
    random = np.random.default_rng(seed)
    reader = FeatureReader(cache, encoder)
    plan = _plan(examples, schedule, random)
    head = start or _untrained(plan, reader, random, report)
    head = head.over(sorted({*head.alphabet, *(c for own in examples for word in own.words for c in word)}))

    device, precision = placement()
    kernels = [torch.tensor(kernel, device=device, requires_grad=True) for kernel in head.kernels]
    biases = [torch.tensor(bias, device=device, requires_grad=True) for bias in head.biases]
    optimizer = Optimizer(kernels, biases, precision)
    drop_input, drop = _dropout(_INPUT_DROPOUT, random), _dropout(_DROPOUT, random)
    for step, batch in enumerate(batches(plan, head, reader, random)):
        logits = forward(
            [kernel.to(precision) for kernel in kernels],
            [bias.to(precision) for bias in biases],
            drop_input(torch.from_numpy(batch.features).to(device, precision)),
            torch.from_numpy(batch.is_frame).to(device, precision),
            drop,
        )
        done = (step + 0.5) / len(plan)
        rate = schedule.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        optimizer.step(_loss(logits, batch), rate)
        report((step + 1) / len(plan))
    return replace(head, kernels=_arrays(kernels), biases=_arrays(biases))


def _plan(
    examples: Sequence[Example], schedule: Schedule, random: np.random.Generator
) -> list[list[Example]]:
    """The examples of each step."""
    human, machine = ([e for e in examples if e.is_human == is_human] for is_human in (True, False))
    human_seconds, seconds = (sum(e.utterance.span.seconds for e in own) for own in (human, examples))
    share = max(human_seconds / seconds, schedule.human_share) if human else 0.0
    streams = {True: _shuffled_forever(human, random), False: _shuffled_forever(machine, random)}
    heard = {True: 0.0, False: 0.0}
    plan: list[list[Example]] = [[] for _ in range(schedule.steps(seconds))]
    for step, batch in enumerate(plan):
        while (total := sum(heard.values())) < (step + 1) * min(BATCH_SECONDS, seconds):
            is_human = not machine or heard[True] < share * total
            batch.append(next(streams[is_human]))
            heard[is_human] += batch[-1].utterance.span.seconds
    return [batch for batch in plan if batch]  # A long clip takes the place of several steps.


def _shuffled_forever(examples: Sequence[Example], random: np.random.Generator) -> Iterator[Example]:
    while True:
        yield from (examples[index] for index in random.permutation(len(examples)))


def _untrained(
    plan: Sequence[Sequence[Example]],
    reader: FeatureReader,
    random: np.random.Generator,
    report: Callable[[float], None],
) -> CtcHead:
    """Random weights, with the statistics of the first few minutes of features."""
    frames, sums, squares = 0, np.zeros(1), np.zeros(1)
    for examples in plan[: _STATISTICS_SECONDS // BATCH_SECONDS]:
        features = np.concatenate(
            [unpack(packed) for packed in reader.packed(examples).values()], dtype=float
        )
        frames, sums, squares = frames + len(features), sums + features.sum(0), squares + (features**2).sum(0)
        report(0.0)
    mean = sums / frames
    deviation = np.sqrt(np.maximum(squares / frames - mean**2, 1e-8))
    shapes = [
        (_WIDTH, 1, len(mean)),
        *_CONVOLUTIONS * [(_WIDTH, _TAPS, _WIDTH)],
        (FIRST_CHARACTER, 1, _WIDTH),
    ]
    kernels = (random.uniform(-1, 1, shape) / np.sqrt(shape[1] * shape[2]) for shape in shapes)
    return CtcHead(
        alphabet=(),
        mean=mean.astype(np.float32),
        deviation=deviation.astype(np.float32),
        kernels=tuple(kernel.astype(np.float32) for kernel in kernels),
        biases=tuple(np.zeros(shape[0], np.float32) for shape in shapes),
    )


def _dropout(share: float, random: np.random.Generator) -> Callable[[Tensor], Tensor]:
    """Masks are cut from one long draw: random numbers cost far more than multiplying by them."""
    draw = torch.empty(0)

    def drop(x: Tensor) -> Tensor:
        nonlocal draw
        if len(draw) < 2 * x.numel():
            is_kept = random.random(3 * x.numel(), np.float32) >= share
            draw = torch.from_numpy(is_kept).to(x.device, x.dtype) / (1 - share)
        first = int(random.integers(len(draw) - x.numel()))
        return x * draw[first : first + x.numel()].view(x.shape)

    return drop


def _loss(logits: Tensor, batch: Batch) -> Tensor:
    """The weighted CTC loss a frame. It is taken on the CPU, where its gradient is deterministic."""
    log_probs = functional.pad(logits.float().log_softmax(dim=1).cpu(), (0, 1), value=_WILDCARD_LOG_PROB)
    frames = torch.arange(max(batch.lengths))[:, None] + torch.tensor(batch.starts)
    losses = functional.ctc_loss(
        functional.embedding(frames.clamp(max=len(logits) - 1), log_probs),
        torch.tensor([label for labels in batch.labels for label in labels], dtype=torch.long),
        torch.tensor(batch.lengths),
        torch.tensor([len(labels) for labels in batch.labels]),
        blank=BLANK,
        reduction="none",
        zero_infinity=True,  # A transcript with more characters than frames teaches nothing.
    )
    return losses @ torch.tensor(batch.weights) / sum(batch.lengths)


def _arrays(tensors: Sequence[Tensor]) -> tuple[Floats, ...]:
    return tuple(tensor.detach().cpu().numpy() for tensor in tensors)
