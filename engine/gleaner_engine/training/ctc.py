"""Trains a CTC head on stored features, from scratch or from an earlier head."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gleaner_engine.acoustic.ctc_head import BLANK, FIRST_CHARACTER, CtcHead
from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import Extractor, FeatureCache
from gleaner_engine.features.encoder.packing import unpack
from gleaner_engine.training.ctc_batches import Batch, FeatureReader, batches
from gleaner_engine.training.ctc_schedule import BATCH_SECONDS, Schedule
from gleaner_engine.training.example import Example
from gleaner_engine.training.network import fit, random_layers

_WIDTH, _CONVOLUTIONS, _TAPS = 256, 3, 5
_STATISTICS_SECONDS = 600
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
    checkpoint: Checkpoint | None = None,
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

    kernels, biases = fit(
        (head.kernels, head.biases),
        lambda first: batches(plan[first:], head, reader, random),
        _loss,
        steps=len(plan),
        learning_rate=schedule.learning_rate,
        input_dropout=_INPUT_DROPOUT,
        dropout=_DROPOUT,
        random=random,
        report=report,
        checkpoint=checkpoint or Checkpoint(),
        halves=Batch.halves,
    )
    return replace(head, kernels=kernels, biases=biases)


def _plan(
    examples: Sequence[Example], schedule: Schedule, random: np.random.Generator
) -> list[list[Example]]:
    """The examples of each step."""
    human, machine = ([e for e in examples if e.is_human == is_human] for is_human in (True, False))
    human_seconds, seconds = (sum(e.utterance.span.seconds for e in own) for own in (human, examples))
    share = max(human_seconds / seconds, schedule.human_share) if human else 0.0
    streams = {True: _shuffled_forever(human, random), False: _shuffled_forever(machine, random)}
    heard = {True: 0.0, False: 0.0}
    plan: list[list[Example]] = [[] for _ in range(schedule.updates(seconds))]
    batch_seconds = min(BATCH_SECONDS, seconds) * (schedule.steps(seconds) / len(plan))
    for step, batch in enumerate(plan):
        while (total := sum(heard.values())) < (step + 1) * batch_seconds:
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
    return CtcHead((), mean.astype(np.float32), deviation.astype(np.float32), *random_layers(shapes, random))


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
