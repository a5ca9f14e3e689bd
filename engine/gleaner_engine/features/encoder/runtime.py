"""Runs an encoder's first layers: in int8 through onnxruntime on a CPU, in half precision on a GPU."""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import numpy as np
import onnxruntime
import torch

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.architectures import describe
from gleaner_engine.features.encoder.checkpoint import Checkpoint
from gleaner_engine.features.encoder.graph import GRAPH_FILE, INPUT, WEIGHTS_FILE, Graph
from gleaner_engine.features.encoder.packing import FRAME_SAMPLES

Network: TypeAlias = Callable[[Sequence[Floats]], list[Floats]]
"""From clips of whole numbers of frames to frames × dimensions for each. Threads may share one."""

_BATCH_SAMPLES = 240 * SAMPLE_RATE
"""With the padding. It is halved whenever the GPU's memory runs out."""


def int8_network(checkpoint: Checkpoint, layer: int, folder: Path) -> Network:
    """Converts the weights into `folder`, unless that was done before. Each call uses one thread."""
    architecture, config = describe(checkpoint)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for each length of clip.
    if not _is_whole(folder):
        try:
            _convert(checkpoint, layer, folder)
        except OSError as error:
            raise InputError(
                f"The encoder could not be written to {folder}: {error.strerror}. "
                "Make room there, or set GLEANER_CACHE_DIR to another folder."
            ) from error
    session = onnxruntime.InferenceSession(folder / GRAPH_FILE, options, providers=["CPUExecutionProvider"])
    return lambda clips: [
        _at_frame_rate(session.run(None, {INPUT: architecture.prepare(clip, config)[None]})[0][0], clip)
        for clip in clips
    ]


def _at_frame_rate(features: Floats, clip: Floats) -> Floats:
    """The frames of a model that gives fewer than one for each 20 ms are repeated."""
    frames = len(clip) // FRAME_SAMPLES
    return features if len(features) == frames else features[np.arange(frames) * len(features) // frames]


def _is_whole(folder: Path) -> bool:
    """Programs that clean caches delete files one by one."""
    return all((folder / name).exists() for name in (GRAPH_FILE, WEIGHTS_FILE))


def _convert(checkpoint: Checkpoint, layer: int, folder: Path) -> None:
    """One process converts while the others wait, and the folder appears only when it is whole."""
    architecture, config = describe(checkpoint)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_suffix(".lock")):
        if _is_whole(folder):
            return
        shutil.rmtree(folder, ignore_errors=True)
        partial = folder.with_suffix(".part")
        partial.mkdir(exist_ok=True)
        try:
            with (partial / WEIGHTS_FILE).open("wb") as file:
                graph = Graph(checkpoint.weight, file, config["layer_norm_eps"])
                output = architecture.build(
                    graph, config, min(layer, depth := config[architecture.depth_key])
                )
                if layer > depth and architecture.top:
                    output = architecture.top(graph, config, output)
            channels = architecture.prepare(np.zeros(640, np.float32), config).shape[1]
            graph.save(partial, output, channels)
            for path in partial.iterdir():
                with path.open("ab") as written:
                    os.fsync(written.fileno())
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def torch_network(checkpoint: Checkpoint, layer: int, device: str, precision: torch.dtype) -> Network:
    """transformers' own model, with only the layers that are used."""
    import transformers

    architecture, config = describe(checkpoint)
    is_whisper = config["model_type"] == "whisper"
    is_whole = layer > config[architecture.depth_key]
    unused: dict[str, Any] = {"decoder_layers": 0} if is_whisper else {"add_adapter": False}
    logging.getLogger("transformers").setLevel(logging.ERROR)  # It would list every weight left out.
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
            return [_at_frame_rate(own[:length], clip) for own, length, clip in heard]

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
