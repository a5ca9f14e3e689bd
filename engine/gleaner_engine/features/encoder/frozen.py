"""A pretrained encoder cut at a layer: what a model file records of it, and the features that it gives."""

import os
import threading
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, cast

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.blobs import digest_of
from gleaner_engine.corpus.utterance import SAMPLE_RATE
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.packing import FRAME_MS, pack

if TYPE_CHECKING:
    from gleaner_engine.features.encoder.checkpoint import Checkpoint
    from gleaner_engine.features.encoder.runtime import Network

_FORMAT = 1
"""Raised whenever the features or the int8 graph change, so that stored ones are not reused."""
_FRAME_SAMPLES = SAMPLE_RATE * FRAME_MS // 1000
_WINDOW_FRAMES = 750
"""Longer clips are cut, since attention costs the square of the length."""
_CONTEXT_FRAMES = 50
"""What is heard on each side of a cut, and then dropped."""
_MOVED_TO = "GLEANER_ENCODER_FOLDER"

_loading = threading.Lock()


@dataclass(frozen=True)
class FrozenEncoder:
    """An `Extractor`. Its weights are loaded only when the first feature is missing from the cache."""

    source: str
    """A name on the Hugging Face hub, or a folder's absolute path."""
    revision: str
    """The commit on the hub, or a digest of the folder's files."""
    layer: int
    dimensions: int

    @property
    def cache_key(self) -> str:
        return f"encoder {_FORMAT} {self.revision} {self.layer}"

    @property
    def int8_folder(self) -> Path:
        from gleaner_engine.features.cache_settings import cache_dir

        return cache_dir() / "encoders" / digest_of(self.cache_key.encode())[:32]

    def extract(self, samples: Floats) -> Floats:
        """Packed features (see `packing.unpack`): one frame for each 20 ms, and never none."""
        with _loading:
            network = _network(self)
        frames = max(1, round(len(samples) / _FRAME_SAMPLES))
        whole = np.zeros(frames * _FRAME_SAMPLES, np.float32)
        if len(samples):
            whole[:] = np.pad(samples, (0, _FRAME_SAMPLES), "symmetric")[: len(whole)]
        cuts = np.linspace(0, frames, -(-frames // _WINDOW_FRAMES) + 1).astype(int)
        parts = []
        for start, end in pairwise(cuts.tolist()):
            first = max(0, start - _CONTEXT_FRAMES)
            heard = network(whole[first * _FRAME_SAMPLES : (end + _CONTEXT_FRAMES) * _FRAME_SAMPLES])
            parts.append(heard[start - first : end - first])
        features = np.concatenate(parts)
        if not np.isfinite(features).all():
            raise InputError(f"The encoder {self.source} gives values that aren't numbers. Choose another.")
        return cast(Floats, pack(features))

    def locate(self) -> "Checkpoint":
        """Refuses a folder that is gone, or no longer holds these weights. The hub's commits can't change."""
        from gleaner_engine.features.encoder.checkpoint import Checkpoint

        if not PureWindowsPath(self.source).root:  # It knows the absolute paths of every system.
            return Checkpoint(self.source, self.revision)
        places = (Path(own).resolve() for own in (self.source, os.environ.get(_MOVED_TO)) if own)
        folders = [Checkpoint(str(place)) for place in places if place.is_dir()]
        for checkpoint in folders:
            if checkpoint.identity() == self.revision:
                return checkpoint
        fault = f"the one in {folders[-1].source} is different" if folders else "it is missing"
        raise InputError(
            f"This model needs the encoder that was in {self.source}, and {fault}. "
            f"Put the original files back, or set {_MOVED_TO} to the folder that holds them now."
        )


@lru_cache(maxsize=2)
def _network(encoder: FrozenEncoder) -> "Network":
    # Imported here so that computing on stored features needs neither onnxruntime nor the hub's client.
    import torch

    from gleaner_engine.features.encoder.runtime import int8_network, torch_network

    checkpoint = encoder.locate()
    if torch.cuda.is_available():
        return torch_network(checkpoint, encoder.layer, "cuda", torch.float16)
    return int8_network(checkpoint, encoder.layer, encoder.int8_folder)
