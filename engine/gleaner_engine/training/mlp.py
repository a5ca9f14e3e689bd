"""Trains an MLP to name each frame's phone or tied state."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.features.front_end import SPLICED_SIZE
from gleaner_engine.features.tandem import Mlp
from gleaner_engine.training.mlp_batches import Batch, Frames, draw_batch
from gleaner_engine.training.mlp_design import Course, Design
from gleaner_engine.training.network import fit, random_layers

_INPUT_DROPOUT, _DROPOUT = 0.0, 0.15
_SMOOTHING = 0.1
"""Without it, the log posteriors of the training frames are far sharper than those of new speech."""


def untrained_mlp(design: Design, seconds: float, targets: int) -> Mlp:
    width = design.width(seconds)
    shapes = [
        (width, 1, SPLICED_SIZE),
        *design.hidden_layers * [(width, design.taps, width)],
        (targets, 1, width),
    ]
    return Mlp(*random_layers(shapes, np.random.default_rng(0)))


def train_mlp(
    mlp: Mlp,
    frames: Frames,
    design: Design,
    course: Course,
    effort: float,
    report: Callable[[float], None],
    checkpoint: Checkpoint,
) -> Mlp:
    random, steps = np.random.default_rng(len(frames.targets)), course.steps(frames.seconds, effort)
    layers = fit(
        (mlp.kernels, mlp.biases),
        lambda first: (draw_batch(frames, design.distorts, random) for _ in range(first, steps)),
        _loss,
        steps=steps,
        learning_rate=course.learning_rate,
        input_dropout=_INPUT_DROPOUT,
        dropout=_DROPOUT,
        random=random,
        report=report,
        checkpoint=checkpoint,
    )
    return Mlp(*layers)


def _loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    targets, weights = (torch.from_numpy(own).to(logits.device) for own in (batch.targets, batch.weights))
    losses = functional.cross_entropy(
        logits.float(), targets.long(), reduction="none", label_smoothing=_SMOOTHING
    )
    return losses @ weights / weights.sum().clamp(min=1)
