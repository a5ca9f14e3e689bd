"""The encoders' peer: transformers' own feature extractor and float32 forward pass, over the same layers."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
import transformers

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.features.encoder.architectures import describe
from gleaner_engine.features.encoder.frozen import FrozenEncoder

Pass = Callable[[Sequence[Floats]], object]


def stock_pass(encoder: FrozenEncoder, device: str, batch: int = 1) -> Pass:
    checkpoint = encoder.locate()
    architecture, config = describe(checkpoint)
    folder = checkpoint.weight_files[0].parent
    logging.getLogger("transformers").setLevel(logging.ERROR)
    prepare = transformers.AutoFeatureExtractor.from_pretrained(folder)
    depth: dict[str, Any] = {architecture.depth_key: encoder.layer}
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32, **depth)
    model = (model.encoder if config["model_type"] == "whisper" else model).to(device)

    @torch.inference_mode()
    def forward(clips: Sequence[Floats]) -> None:
        for first in range(0, len(clips), batch):
            inputs = prepare(clips[first : first + batch], sampling_rate=SAMPLE_RATE, return_tensors="pt")
            model(**inputs.to(device)).last_hidden_state.cpu()

    return forward


def real_time_share(work: Pass, clips: Sequence[Floats], device: str) -> float:
    """Seconds for each second of audio, once warm: of one thread's CPU time, or of wall time with a GPU."""
    clock = time.process_time if device == "cpu" else time.perf_counter
    torch.set_num_threads(1)
    work(clips[:1] if device == "cpu" else clips)
    start = clock()
    work(clips)
    return (clock() - start) * SAMPLE_RATE / sum(map(len, clips))
