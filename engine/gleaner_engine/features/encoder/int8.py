"""Runs an encoder's first layers on a CPU, in int8 through onnxruntime."""

import os
import shutil
from pathlib import Path

import filelock
import numpy as np
import onnxruntime

from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.architectures import describe
from gleaner_engine.features.encoder.checkpoint import Checkpoint
from gleaner_engine.features.encoder.packing import Network, at_frame_rate

_GRAPH_FILE, _WEIGHTS_FILE = "graph.onnx", "weights.bin"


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
    session = onnxruntime.InferenceSession(folder / _GRAPH_FILE, options, providers=["CPUExecutionProvider"])
    [entrance] = session.get_inputs()
    return lambda clips: [
        at_frame_rate(
            session.run(None, {entrance.name: architecture.prepare(clip, config)[None]})[0][0], clip
        )
        for clip in clips
    ]


def _is_whole(folder: Path) -> bool:
    """Programs that clean caches delete files one by one."""
    return all((folder / name).exists() for name in (_GRAPH_FILE, _WEIGHTS_FILE))


def _convert(checkpoint: Checkpoint, layer: int, folder: Path) -> None:
    """One process converts while the others wait, and the folder appears only when it is whole."""
    from gleaner_engine.features.encoder.graph import Graph

    architecture, config = describe(checkpoint)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_suffix(".lock")):
        if _is_whole(folder):
            return
        shutil.rmtree(folder, ignore_errors=True)
        partial = folder.with_suffix(".part")
        partial.mkdir(exist_ok=True)
        try:
            with (partial / _WEIGHTS_FILE).open("wb") as file:
                graph = Graph(checkpoint.weight, file, config["layer_norm_eps"])
                output = architecture.build(
                    graph, config, min(layer, depth := config[architecture.depth_key])
                )
                if layer > depth and architecture.top:
                    output = architecture.top(graph, config, output)
            channels = architecture.prepare(np.zeros(640, np.float32), config).shape[1]
            graph.save(partial / _GRAPH_FILE, output, channels)
            for path in partial.iterdir():
                with path.open("ab") as written:
                    os.fsync(written.fileno())
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
