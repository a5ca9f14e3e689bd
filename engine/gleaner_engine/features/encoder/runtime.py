"""Runs an encoder's first layers: in int8 through onnxruntime on a CPU, in half precision on a GPU."""

import logging
import os
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import numpy as np
import onnxruntime
import torch

from gleaner_engine.arrays import Floats
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.architectures import describe
from gleaner_engine.features.encoder.checkpoint import Checkpoint
from gleaner_engine.features.encoder.graph import GRAPH_FILE, INPUT, WEIGHTS_FILE, Graph

Network: TypeAlias = Callable[[Floats], Floats]
"""From the samples of a whole number of frames to frames × dimensions. Threads may share one."""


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
    return lambda samples: session.run(None, {INPUT: architecture.prepare(samples, config)[None]})[0][0]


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
                output = architecture.build(graph, config, layer)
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
    unused: dict[str, Any] = {"decoder_layers": 0} if is_whisper else {"add_adapter": False}
    logging.getLogger("transformers").setLevel(logging.ERROR)  # It would list every weight left out.
    model = transformers.AutoModel.from_pretrained(
        checkpoint.weight_files[0].parent,
        dtype=precision,
        use_safetensors=True,
        trust_remote_code=False,
        **{architecture.depth_key: layer, **unused},
    )
    if config.get("do_stable_layer_norm"):
        model.encoder.layer_norm = torch.nn.Identity()  # It belongs after the last layer of all.
    model = (model.encoder if is_whisper else model).to(device).eval()
    one_at_a_time = threading.Lock()  # Bounds the GPU's memory, however many threads prepare input.

    def network(samples: Floats) -> Floats:
        prepared = torch.from_numpy(architecture.prepare(samples, config))[None]
        with one_at_a_time, torch.inference_mode():
            x = prepared.to(device, precision)
            x = _whisper_unpadded(model, x) if is_whisper else model(x.squeeze(2)).last_hidden_state
            return x[0].float().cpu().numpy()

    return network


def _whisper_unpadded(encoder: Any, x: torch.Tensor) -> torch.Tensor:
    """Whisper's own forward pass insists on 30 seconds."""
    x = torch.nn.functional.gelu(encoder.conv1(x.transpose(1, 2)))
    x = torch.nn.functional.gelu(encoder.conv2(x)).transpose(1, 2)
    x = x + encoder.embed_positions.weight[: x.shape[1]]
    for layer in encoder.layers:
        x = layer(x, None)
    return x
