"""A pretrained encoder cut at a layer: what a model file records of it, and the features that it gives."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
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
from gleaner_engine.features.encoder.packing import FRAME_SAMPLES, Network, pack, whole_frames

if TYPE_CHECKING:
    from gleaner_engine.features.encoder.checkpoint import Checkpoint

_FORMAT = 1
"""Raised whenever the features or the int8 graph change, so that stored ones are not reused."""
_LOT_SAMPLES = 600 * SAMPLE_RATE
"""What is sorted by duration into a GPU's batches."""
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
    """One past the last stands for the whole model, up to its output layer."""
    dimensions: int
    language: str = ""
    """Whose adapters to use, in a model that has some for each language."""

    @property
    def cache_key(self) -> str:
        return f"encoder {_FORMAT} {self.revision} {self.layer} {self.language}".rstrip()

    @property
    def int8_folder(self) -> Path:
        from gleaner_engine.features.cache_settings import cache_dir

        return cache_dir() / "encoders" / digest_of(self.cache_key.encode())[:32]

    def extract(self, samples: Floats) -> Floats:
        """Packed features (see `packing.unpack`): one frame for each 20 ms, and never none."""
        [features] = self.extract_each([samples])
        return features

    def extract_each(self, clips: Iterable[Floats]) -> Iterator[Floats]:
        """A GPU takes many clips together. A CPU takes each alone, so no other clip can change its result."""
        lot: list[Floats] = []
        for clip in clips:
            lot.append(clip)
            if not _has_gpu() or sum(map(len, lot)) >= _LOT_SAMPLES:
                yield from self._extract_lot(lot)
                lot = []
        if lot:
            yield from self._extract_lot(lot)

    def _extract_lot(self, clips: Sequence[Floats]) -> Iterator[Floats]:
        with _loading:
            network = _network(self)
        windows = [_windows(clip) for clip in clips]
        heard = iter(network([samples for own in windows for samples, _ in own]))
        for own in windows:
            features = np.concatenate([next(heard)[kept] for _, kept in own])
            if not np.isfinite(features).all():
                raise InputError(
                    f"The encoder {self.source} gives values that aren't numbers. Choose another."
                )
            yield cast(Floats, pack(features))

    def locate(self) -> "Checkpoint":
        """Refuses a folder that is gone, or no longer holds these weights. The hub's commits can't change."""
        from gleaner_engine.features.encoder.checkpoint import Checkpoint

        if not PureWindowsPath(self.source).root:  # It knows the absolute paths of every system.
            return Checkpoint(self.source, self.revision, self.language)
        places = (Path(own).resolve() for own in (self.source, os.environ.get(_MOVED_TO)) if own)
        folders = [Checkpoint(str(place), language=self.language) for place in places if place.is_dir()]
        for checkpoint in folders:
            if checkpoint.identity() == self.revision:
                return checkpoint
        fault = f"the one in {folders[-1].source} is different" if folders else "it is missing"
        raise InputError(
            f"This model needs the encoder that was in {self.source}, and {fault}. "
            f"Put the original files back, or set {_MOVED_TO} to the folder that holds them now."
        )


def _windows(samples: Floats) -> list[tuple[Floats, slice]]:
    """What the network hears of a clip, and which frames of each part to keep."""
    whole = whole_frames(samples)
    frames = len(whole) // FRAME_SAMPLES
    cuts = np.linspace(0, frames, -(-frames // _WINDOW_FRAMES) + 1).astype(int)
    windows = []
    for start, end in pairwise(cuts.tolist()):
        first = max(0, start - _CONTEXT_FRAMES)
        heard = whole[first * FRAME_SAMPLES : (end + _CONTEXT_FRAMES) * FRAME_SAMPLES]
        windows.append((heard, slice(start - first, end - first)))
    return windows


def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


@lru_cache(maxsize=2)
def _network(encoder: FrozenEncoder) -> Network:
    # Imported here so that computing on stored features needs neither onnxruntime nor the hub's client.
    import torch

    from gleaner_engine.features.encoder.batched import torch_network
    from gleaner_engine.features.encoder.int8 import int8_network

    checkpoint = encoder.locate()
    if _has_gpu():
        return torch_network(checkpoint, encoder.layer, "cuda", torch.float16)
    return int8_network(checkpoint, encoder.layer, encoder.int8_folder)
