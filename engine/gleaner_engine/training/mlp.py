"""Trains an MLP to name each frame's phone or tied state."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn import functional

from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.features.cepstra import Bands, Cepstra
from gleaner_engine.features.tandem import Mlp, inputs_for
from gleaner_engine.training.mlp_batches import Batch, Frames, draw_batch
from gleaner_engine.training.mlp_design import Course, Design
from gleaner_engine.training.network import fit, random_layers

_SMOOTHING = 0.1
"""Without it, the log posteriors of the training frames are far sharper than those of new speech."""


def untrained_mlp(design: Design, spectrum: Cepstra | Bands, seconds: float, targets: int) -> Mlp:
    width = design.width(seconds)
    shapes = [
        (width, 1, inputs_for(spectrum)),
        *design.hidden_layers * [(width, design.taps, width)],
        (targets, 1, width),
    ]
    return Mlp(spectrum, *random_layers(shapes, np.random.default_rng(0)))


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
        lambda first: (
            draw_batch(frames, course.distortion * design.hears_bands, random) for _ in range(first, steps)
        ),
        _loss,
        steps=steps,
        learning_rate=course.learning_rate,
        input_dropout=course.input_dropout,
        dropout=course.dropout,
        random=random,
        report=report,
        checkpoint=checkpoint,
    )
    return Mlp(mlp.spectrum, *layers)


def _loss(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    targets, weights = (torch.from_numpy(own).to(logits.device) for own in (batch.targets, batch.weights))
    losses = functional.cross_entropy(
        logits.float(), targets.long(), reduction="none", label_smoothing=_SMOOTHING
    )
    return losses @ weights / weights.sum().clamp(min=1)
