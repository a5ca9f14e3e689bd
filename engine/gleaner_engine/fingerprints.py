"""Short numbers by which a model file lists the spans that it trained on. It imports without numba."""

from collections.abc import Iterable

import numpy as np

from gleaner_engine.arrays import Ints
from gleaner_engine.blobs import digest_of
from gleaner_engine.corpus.utterance import Utterance


def fingerprints(utterances: Iterable[Utterance]) -> Ints:
    return np.array([int(digest_of(own.span.key.encode())[:15], 16) for own in utterances], np.int64)
