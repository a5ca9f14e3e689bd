"""One speaker's audio, ready to be heard at any warp and frame shift."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gleaner_engine.arrays import Floats, offsets
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS, Cepstra, power_spectra
from gleaner_engine.features.frames import normalize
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
        def spectra(shift_ms: int) -> tuple[Floats, Floats]:
            each = [power_spectra(clip / np.float32(_FULL_SCALE), shift_ms) for clip in clips]
            return np.concatenate(each), offsets([len(own) for own in each])[1:-1]

        self._spectra = spectra
        self._analysis = cache(lambda cepstra, shift_ms: cepstra.analysis(spectra(shift_ms)[0]))

    def inputs(self, cepstra: Cepstra, warp: float, shift_ms: int = FRAME_MS) -> list[Floats]:
        """Each span's cepstra, normalised together."""
        [frames] = normalize([cepstra.warped(self._analysis(cepstra, shift_ms), warp)])
        return np.split(frames, self._spectra(shift_ms)[1])

    def features(self, front_end: FrontEnd, warp: float, shift_ms: int = FRAME_MS) -> list[Floats]:
        return [front_end.project(own) for own in self.inputs(front_end.cepstra, warp, shift_ms)]
