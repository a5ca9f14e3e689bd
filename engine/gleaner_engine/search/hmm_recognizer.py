"""The GMM-HMM recogniser: quick passes to learn the speaker, then a wide one for the lattices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.transforms import apply_affine
from gleaner_engine.arrays import Floats
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import FRAME_MS
from gleaner_engine.language.lexicon import Lexicon
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.search.alignment import Scored
from gleaner_engine.search.beam_search import Beams, Decoder, require_fit, shared_decoder
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.supervision import Aligner, supposed

_ADAPTATION_FRAMES = 9000
"""The quick passes stop after this much of a speaker."""
_ADAPTATION_PASSES = 2
_ESTIMATES_PER_PASS = 2
_MOST_WORD_PENALTY = 1.0
"""In the quick passes. Words that a higher one leaves out stretch their neighbours over the wrong frames."""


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
        require_fit(self.lexicon, self.acoustic.hmm_set, self.language_model)

    @cached_property
    def _decoder(self) -> Decoder:
        return shared_decoder(self.lexicon, self.acoustic.hmm_set, self.language_model)

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self.lexicon, self.acoustic.hmm_set)

    def units_of(self, word: str) -> tuple[str, ...]:
        return self.lexicon.pronunciations.get(word, [()])[0]

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        front_end = self.acoustic.front_end
        features = [front_end.project(own) for own in front_end.inputs(spans, cache)]
        if self.acoustic.unadapted_gmm:
            enough = int(np.searchsorted(np.cumsum([len(own) for own in features]), _ADAPTATION_FRAMES)) + 1
            transform = self._learn_speaker(features[:enough], self.acoustic.unadapted_gmm)
            features = [apply_affine(transform, own) for own in features]
        scores = map(self.acoustic.gmm.relative_log_likelihoods, features)
        return list(self._decoder.lattices(scores, FRAME_MS, self.weights, self.beams))

    def _learn_speaker(self, plain: Sequence[Floats], gmm: Gmm) -> Floats:
        """An fMLLR transform from the recogniser's own transcripts, starting with the unadapted `gmm`."""
        quick = replace(self.beams, beam=0.7 * self.beams.beam, most_tokens=self.beams.most_tokens // 5 + 1)
        weights = replace(self.weights, word_penalty=min(self.weights.word_penalty, _MOST_WORD_PENALTY))
        frames, adapted, heard = np.concatenate(plain), None, plain
        for _ in range(_ADAPTATION_PASSES):
            scores = [gmm.relative_log_likelihoods(own) for own in heard]
            lattices = self._decoder.lattices(scores, FRAME_MS, weights, quick)
            labels = self._aligner.labels(Scored(), scores, [supposed(own, weights) for own in lattices])
            del scores, lattices  # Or the next pass would hold two sets.
            for _ in range(_ESTIMATES_PER_PASS):
                transform = self.acoustic.speaker_transform(frames, adapted, *labels)
                adapted = apply_affine(transform, frames)
            gmm, heard = self.acoustic.gmm, [apply_affine(transform, own) for own in plain]
        return transform
