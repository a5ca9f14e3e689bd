"""The GMM-HMM recogniser: quick passes to learn the speaker, then a wide one for the lattices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.hmm_set import blank_contexts
from gleaner_engine.acoustic.transforms import apply_affine
from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.search.alignment import align
from gleaner_engine.search.beam_search import Beams, Decoder
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.phone_graph import transcript_graph
from gleaner_engine.search.state_graph import Expander

_ADAPTATION_FRAMES = 9000
"""The quick passes stop after this much of a speaker."""
_ADAPTATION_PASSES = 2
_ESTIMATES_PER_PASS = 2


@dataclass(frozen=True, eq=False)
class HmmRecognizer:
    acoustic: AcousticModel
    lexicon: Lexicon
    language_model: NgramModel
    weights: Weights
    beams: Beams
    character_weight: ClassVar[float] = 0.5
    """It can only choose among known words, so it is tuned mostly for those."""

    def __post_init__(self) -> None:
        is_sound = (
            all(entry.units for entry in self.lexicon.entries)
            and any(entry.word in self.language_model.ids for entry in self.lexicon.entries)
            and set(self.lexicon.units) <= set(self.acoustic.hmm_set.units[1:])
        )  # fmt: skip
        if not is_sound:
            raise ValueError("the lexicon doesn't fit the acoustic model")

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.lexicon, self.acoustic.hmm_set, self.language_model)

    @cached_property
    def _expander(self) -> Expander:
        return Expander(self.acoustic.hmm_set)

    def units_of(self, word: str) -> tuple[str, ...]:
        return self.lexicon.pronunciations.get(word, [()])[0]

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        front_end = self.acoustic.front_end
        features = [front_end.project(own) for own in front_end.inputs(spans, cache)]
        if self.acoustic.unadapted_gmm:
            enough = int(np.searchsorted(np.cumsum([len(own) for own in features]), _ADAPTATION_FRAMES)) + 1
            transform = self._learn_speaker(features[:enough], self.acoustic.unadapted_gmm)
            features = [apply_affine(transform, own) for own in features]
        return list(self._search(self.acoustic.gmm, features, self.beams))

    def _search(self, gmm: Gmm, features: Sequence[Floats], beams: Beams) -> Iterator[Lattice]:
        # Counted from each frame's best pdf, a path's acoustic cost says how well its words fit the audio.
        scores = (own - own.max(axis=1, keepdims=True) for own in map(gmm.log_likelihoods, features))
        return self._decoder.lattices(scores, FRAME_MS, self.weights, beams)

    def _learn_speaker(self, plain: Sequence[Floats], gmm: Gmm) -> Floats:
        """An fMLLR transform from the recogniser's own transcripts, starting with the unadapted `gmm`."""
        quick = replace(
            self.beams,
            beam=0.7 * self.beams.beam,
            most_tokens=self.beams.most_tokens // 6 + 1,
            lattice_beam=0.01,
        )
        frames, adapted, heard = np.concatenate(plain), None, plain
        for _ in range(_ADAPTATION_PASSES):
            contexts, weights = blank_contexts(len(frames)), np.zeros(len(frames), np.float32)
            start = 0
            for own, lattice in zip(heard, self._search(gmm, heard, quick), strict=True):
                words = lattice.best_words(self.weights)
                graph = transcript_graph(words, self.lexicon, self.acoustic.hmm_set.unit_ids)
                if alignment := align(self._expander.expand(graph), gmm, own):
                    contexts[start : start + len(own)], weights[start : start + len(own)] = (
                        alignment.contexts,
                        1,
                    )
                start += len(own)
            for _ in range(_ESTIMATES_PER_PASS):
                transform = self.acoustic.speaker_transform(frames, adapted, contexts, weights)
                adapted = apply_affine(transform, frames)
            gmm, heard = self.acoustic.gmm, [apply_affine(transform, own) for own in plain]
        return transform
