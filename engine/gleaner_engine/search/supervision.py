"""A speaker's supposed words, aligned to their frames: what unsupervised adaptation learns from."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from gleaner_engine.acoustic.hmm_set import HmmSet, blank_contexts
from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.search.alignment import Emissions, align
from gleaner_engine.search.confusion import times_of
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.phone_graph import transcript_graph
from gleaner_engine.search.state_graph import Expander
from gleaner_engine.selection.confidence import word_posteriors

Supposed: TypeAlias = Sequence[tuple[str, float]]
"""An utterance's words, each with how far it is trusted."""


def supposed(lattice: Lattice, weights: Weights) -> Supposed:
    """The best path's words, trusted by their posteriors. Wrong ones would teach a speaker's errors."""
    arcs = lattice.best_path(weights)
    words = [lattice.words[label].word for label in lattice.label[arcs].tolist()]
    timed = list(zip(words, *times_of(lattice, arcs), strict=True))
    [posteriors] = word_posteriors(timed, lattice, lattice.posteriors(weights)[None]).tolist()
    return list(zip(words, posteriors, strict=True))


class Aligner:
    def __init__(self, lexicon: Lexicon, hmm_set: HmmSet) -> None:
        self._lexicon, self._expander = lexicon, Expander(hmm_set)

    def labels(
        self, emissions: Emissions, features: Sequence[Floats], said: Sequence[Supposed]
    ) -> tuple[Ints, Floats]:
        """The contexts and weights of all the frames, end to end."""
        first = offsets([len(own) for own in features])
        contexts, weights = blank_contexts(first[-1]), np.zeros(first[-1], np.float32)
        for own, trusted, start, end in zip(features, said, first[:-1], first[1:], strict=True):
            words = [word for word, _ in trusted]
            graph = transcript_graph(words, self._lexicon, self._expander.hmm_set.unit_ids)
            if alignment := align(self._expander.expand(graph), emissions, own):
                contexts[start:end] = alignment.contexts
                weights[start:end] = alignment.frame_weights([trust for _, trust in trusted])
        return contexts, weights
