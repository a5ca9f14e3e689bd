"""Runs an encoder's first layers through transformers, in batches, as suits a GPU."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.architectures import describe
from gleaner_engine.features.encoder.checkpoint import Checkpoint
from gleaner_engine.features.encoder.packing import FRAME_SAMPLES, Network, at_frame_rate

_BATCH_SAMPLES = 240 * SAMPLE_RATE
"""With the padding. It is halved whenever the GPU's memory runs out."""


def torch_network(checkpoint: Checkpoint, layer: int, device: str, precision: torch.dtype) -> Network:
    """transformers' own model, with only the layers that are used."""
    import transformers

    architecture, config = describe(checkpoint)
    is_whisper = config["model_type"] == "whisper"
    is_whole = layer > config[architecture.depth_key]
    unused: dict[str, Any] = {"decoder_layers": 0} if is_whisper else {"add_adapter": False}
    logging.getLogger("transformers").setLevel(logging.ERROR)  # It would list every weight left out.
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model = transformers.AutoModel.from_pretrained(
        checkpoint.weight_files[0].parent,
        dtype=precision,
        use_safetensors=True,
        trust_remote_code=False,
        **({} if is_whole else {architecture.depth_key: layer, **unused}),
    )
    for name, parameter in model.named_parameters():
        if checkpoint.language and ".adapter_layer." in name:
            parameter.data.copy_(torch.from_numpy(checkpoint.weight(name)))
    if config.get("do_stable_layer_norm") and not is_whole:
        model.encoder.layer_norm = torch.nn.Identity()  # It belongs after the last layer of all.
    model = (model.encoder if is_whisper else model).to(device).eval()

    one_at_a_time = threading.Lock()  # Bounds the GPU's memory, however many threads there are.

    def run(clips: Sequence[Floats]) -> list[Floats]:
        inputs = [torch.from_numpy(architecture.prepare(clip, config)) for clip in clips]
        frames = [len(clip) // FRAME_SAMPLES for clip in clips]
        x = torch.nn.utils.rnn.pad_sequence(inputs, batch_first=True)
        with one_at_a_time, torch.inference_mode():
            x = x.to(device).to(precision)
            if is_whisper:
                x = _whisper_unpadded(model, x, _is_within(frames, device))
            else:
                x = model(x.squeeze(2), _is_within(list(map(len, inputs)), device).long()).last_hidden_state
            heard = zip(x.float().cpu().numpy(), frames, clips, strict=True)
            return [at_frame_rate(own[:length], clip) for own, length, clip in heard]

    # A group norm and an adapter's convolutions hear the padding too, and no mask can stop them.
    hears_padding = config.get("feat_extract_norm") == "group" or (is_whole and config.get("add_adapter"))
    return _Batched(run, 0 if hears_padding else _BATCH_SAMPLES)


class _Batched:
    """Runs clips of like duration together, in batches as large as memory has allowed so far."""

    def __init__(self, run: Network, most_samples: int) -> None:
        self._run = run
        self._most_samples = most_samples

    def __call__(self, clips: Sequence[Floats]) -> list[Floats]:
        order = sorted(range(len(clips)), key=lambda index: -len(clips[index]))
        found: list[Floats] = []
        while rest := order[len(found) :]:
            longest = len(clips[rest[0]])
            batch = [clips[index] for index in rest[: max(1, self._most_samples // longest)]]
            try:
                found += self._run(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise InputError(
                        "The GPU has too little free memory for this encoder. Free some, choose the "
                        "encoder `fast`, or hide the GPU with CUDA_VISIBLE_DEVICES=-1."
                    ) from error
                self._most_samples = min(self._most_samples, len(batch) * longest // 2)
        return [found[place] for place in np.argsort(order)]


def _is_within(lengths: list[int], device: str) -> torch.Tensor:
    """Clips × places: false in the padding."""
    return torch.arange(max(lengths), device=device) < torch.tensor(lengths, device=device)[:, None]


def _whisper_unpadded(encoder: Any, x: torch.Tensor, is_frame: torch.Tensor) -> torch.Tensor:
    """Whisper's own forward pass insists on 30 seconds, and takes no mask."""
    x = torch.nn.functional.gelu(encoder.conv1(x.transpose(1, 2)))
    x = torch.nn.functional.gelu(encoder.conv2(x)).transpose(1, 2)
    x = x + encoder.embed_positions.weight[: x.shape[1]]
    mask = torch.where(is_frame, 0, -torch.inf).to(x.dtype)[:, None, None]
    for layer in encoder.layers:
        x = layer(x, mask)
    return x
