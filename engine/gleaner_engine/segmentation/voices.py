"""Speakers for clips that came without any, so that adaptation has more than one clip to learn from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.segmentation.speakers import cluster_speakers, voice_statistics

_PENALTY = 2.0


@dataclass(frozen=True)
class _Statistics:
    cache_key: str = "voice statistics 1"

    def extract(self, samples: Floats) -> Floats:
        return voice_statistics(samples)


def with_speakers(utterances: Iterable[Utterance], cache: FeatureCache) -> dict[Utterance, Utterance]:
    """Each utterance, and itself with a speaker. The names are for grouping, and mean nothing elsewhere."""
    named = {utterance: utterance for utterance in utterances}
    if unnamed := sorted((own for own in named if not own.speaker), key=lambda own: own.span.key):
        statistics = np.array(cache.features(_Statistics(), [own.span for own in unnamed]))
        for own, number in zip(unnamed, cluster_speakers(statistics, _PENALTY).tolist(), strict=True):
            named[own] = replace(own, speaker=f"\0voice {number}")
    return named
