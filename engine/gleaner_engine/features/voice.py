"""One speaker's audio, ready to be heard at any warp and frame shift."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS, Cepstra, power_spectra
from gleaner_engine.features.frames import CONTEXT, normalize
from gleaner_engine.features.front_end import FrontEnd

_FULL_SCALE = 2**15 - 1


@dataclass(frozen=True)
class _Samples:
    """Spectra cost less to compute than to store, so the cache spares only the decoding."""

    cache_key: str = "16-bit samples 1"

    def extract(self, samples: Floats) -> Floats:
        return np.round(np.clip(samples, -1, 1) * _FULL_SCALE).astype(np.int16)


class Voice:
    """It remembers what it has computed, so it should live no longer than the speaker's turn."""

    def __init__(self, spans: Sequence[Span], features: FeatureCache) -> None:
        clips = features.features(_Samples(), spans)

        @cache
        def spectra(shift_ms: int) -> tuple[Floats, Ints]:
            each = [power_spectra(clip / np.float32(_FULL_SCALE), shift_ms) for clip in clips]
            return np.concatenate(each), offsets([len(own) for own in each])[1:-1]

        @cache
        def analysis(cepstra: Cepstra, shift_ms: int) -> Floats:
            return cepstra.analysis(spectra(shift_ms)[0])

        @cache
        def frames(cepstra: Cepstra, warp: float, shift_ms: int) -> Floats:
            return normalize([cepstra.warped(analysis(cepstra, shift_ms), warp)])[0]

        self._spectra, self._frames = spectra, frames

    def inputs(self, cepstra: Cepstra, warp: float, shift_ms: int = FRAME_MS) -> list[Floats]:
        """Each span's cepstra, normalised together."""
        return np.split(self._frames(cepstra, warp, shift_ms), self._spectra(shift_ms)[1])

    def features_at(self, frames: Ints, front_end: FrontEnd, warp: float) -> Floats:
        """Some frames of the spans laid end to end."""
        neighbours = frames[:, None] + np.arange(-CONTEXT, CONTEXT + 1)
        spliced = self._frames(front_end.cepstra, warp, FRAME_MS).take(neighbours, axis=0, mode="clip")
        return spliced.reshape(-1, front_end.spliced_size) @ front_end.projection.T
