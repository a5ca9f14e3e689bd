"""Batches for a CTC head: examples streamed from the feature cache, distorted and laid end to end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from gleaner_engine.acoustic.ctc_head import FIRST_CHARACTER, SPACE, CtcHead
from gleaner_engine.acoustic.network import laid_out
from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import Extractor, FeatureCache
from gleaner_engine.features.encoder.packing import unpack
from gleaner_engine.training.example import Example

_HELD_BYTES = 700_000_000
"""Features kept in memory: about four hours. The rest are read again at each pass."""
_READ_AHEAD = 32
"""Batches whose features are asked for together, so that a long recording is seldom decoded twice."""

_STRETCH = 0.15
_CHANNEL_DROPOUT = 0.25
_MASK_SHARE = 0.2
_MASK_FRAMES = 6


@dataclass(frozen=True)
class Batch:
    features: Floats
    """Frames × dimensions of all the clips, standardised."""
    is_frame: Floats
    """Frames × 1: zero in the gaps."""
    starts: list[int]
    lengths: list[int]
    labels: list[list[int]]
    """Outputs of the head. One more than the last output is the wildcard."""
    weights: list[float]

    def halves(self) -> "list[Batch]":
        """A lone clip stays whole."""
        clips = [
            self.features[at : at + length] for at, length in zip(self.starts, self.lengths, strict=True)
        ]
        parts = (slice(len(clips) // 2), slice(len(clips) // 2, None))
        return [_laid_out(clips[own], self.labels[own], self.weights[own]) for own in parts if clips[own]]


class FeatureReader:
    """The feature cache, with a bounded part of it held in memory."""

    def __init__(self, cache: FeatureCache, encoder: Extractor) -> None:
        self._cache = cache
        self._encoder = encoder
        self._held: dict[Span, Floats] = {}
        self._room = _HELD_BYTES

    def packed(self, examples: Sequence[Example]) -> dict[Span, Floats]:
        spans = dict.fromkeys(example.utterance.span for example in examples)
        missing = [span for span in spans if span not in self._held]
        read = dict(zip(missing, self._cache.features(self._encoder, missing), strict=True))
        for span, features in read.items():
            if features.nbytes <= self._room:
                self._held[span] = features
                self._room -= features.nbytes
        return read | {span: self._held[span] for span in spans if span not in read}


def batches(
    plan: Sequence[Sequence[Example]], head: CtcHead, reader: FeatureReader, random: np.random.Generator
) -> Iterator[Batch]:
    outputs = {character: FIRST_CHARACTER + index for index, character in enumerate(head.alphabet)}
    for first in range(0, len(plan), _READ_AHEAD):
        ahead = plan[first : first + _READ_AHEAD]
        packed = reader.packed([example for examples in ahead for example in examples])
        for examples in ahead:
            clips = [_distorted(packed[example.utterance.span], head, random) for example in examples]
            weights = [float(np.mean([w for w in own.weights if w > 0] or [1.0])) for own in examples]
            yield _laid_out(clips, [_labels(example, outputs) for example in examples], weights)


def _distorted(packed: Floats, head: CtcHead, random: np.random.Generator) -> Floats:
    """Faster or slower, with some dimensions and some moments missing."""
    features = head.standardised(unpack(packed))
    frames = max(1, round(len(features) * random.uniform(1 - _STRETCH, 1 + _STRETCH)))
    features = features[((np.arange(frames) + random.random()) * len(features) / frames).astype(int)]
    features *= (random.random(features.shape[1]) >= _CHANNEL_DROPOUT) / np.float32(1 - _CHANNEL_DROPOUT)
    for start in random.integers(frames, size=random.poisson(2 * _MASK_SHARE * frames / _MASK_FRAMES)):
        features[start : start + random.integers(_MASK_FRAMES + 1)] = 0
    return features


def _laid_out(clips: Sequence[Floats], labels: list[list[int]], weights: list[float]) -> Batch:
    return Batch(*laid_out(clips), [len(clip) for clip in clips], labels, weights)


def _labels(example: Example, outputs: Mapping[str, int]) -> list[int]:
    """The characters of selected words, and one wildcard for each run of other words with its spaces."""
    labels: list[int] = []
    for is_selected, run in groupby(zip(example.words, example.weights, strict=True), lambda w: w[1] > 0):
        if is_selected:
            labels += [outputs.get(character, SPACE) for character in " ".join(word for word, _ in run)]
        else:
            labels.append(FIRST_CHARACTER + len(outputs))
    return labels
