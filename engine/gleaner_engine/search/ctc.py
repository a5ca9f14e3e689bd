"""The recogniser of the `encoder` recipe: a frozen encoder, CTC heads and an open vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from gleaner_engine.acoustic.ctc_head import CtcHead
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.features.encoder.packing import FRAME_MS, unpack
from gleaner_engine.language.ngram import UNKNOWN, NgramModel
from gleaner_engine.language.open_vocabulary import OpenVocabulary
from gleaner_engine.search.ctc_beam import Options, beam_search
from gleaner_engine.search.ctc_lattice import lattice_of
from gleaner_engine.search.lattice import Lattice, Weights

USUAL_WEIGHTS = Weights(lm_weight=1.5, word_penalty=-1.0, unit_penalty=-2.0)
_MOST_LETTERS = 16


@dataclass(frozen=True, eq=False)
class CtcRecognizer:
    encoder: FrozenEncoder
    heads: tuple[CtcHead, ...]
    """Their outputs are averaged, so they must descend from one head: others mark different frames."""
    vocabulary: OpenVocabulary
    weights: Weights = USUAL_WEIGHTS
    beam: float = 10.0
    most_tokens: int = 200
    lattice_beam: float = 8.0
    letter_share: float = 1.0
    """Of the beam, what one frame's letter may use up. Most of a search's time goes to unlikely letters."""
    character_weight: ClassVar[float] = 3.0
    """It can spell any word, so it is tuned for about equal shares of word and character errors."""

    def __post_init__(self) -> None:
        if len({head.alphabet for head in self.heads}) != 1:
            raise ValueError("a recogniser needs heads that share an alphabet")
        if any(len(head.mean) != self.encoder.dimensions for head in self.heads):
            raise ValueError("the heads don't fit the encoder")
        if not (self.most_tokens > 0 and self.beam > 0 and self.lattice_beam > 0 and self.letter_share > 0):
            raise ValueError("the beams must be positive")

    @property
    def language_model(self) -> NgramModel:
        return self.vocabulary.words

    @property
    def alphabet(self) -> tuple[str, ...]:
        return self.heads[0].alphabet

    def units_of(self, word: str) -> tuple[str, ...]:
        return tuple(word)

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        heard = self.log_probs_of(cache.features(self.encoder, spans))
        return [self.search(own, span.end_ms - span.start_ms) for span, own in zip(spans, heard, strict=True)]

    def search(self, log_probs: Floats, duration_ms: int | None = None) -> Lattice:
        """The lattice of one utterance. A word's units are its characters."""
        if log_probs.shape[1:] != self._symbols.shape or not np.isfinite(log_probs).all():
            raise ValueError("the log-probabilities are not finite, or not over this recogniser's outputs")
        weights = self.weights
        options = Options(
            lm_weight=float(weights.lm_weight),
            word_penalty=float(weights.word_penalty),
            unit_penalty=float(weights.unit_penalty),
            beam=float(self.beam),
            most_tokens=self.most_tokens,
            most_letters=_MOST_LETTERS,
            letter_beam=float(self.letter_share * self.beam),
        )
        scores = np.ascontiguousarray(log_probs, np.float32)
        trace = beam_search(scores, self._symbols, self.vocabulary.table, options)
        end_ms = FRAME_MS * len(scores) if duration_ms is None else duration_ms
        return lattice_of(trace, self.alphabet, end_ms, weights, self.lattice_beam)

    def log_probs(self, packed: Floats) -> Floats:
        [log_probs] = self.log_probs_of([packed])
        return log_probs

    def log_probs_of(self, clips: Sequence[Floats]) -> list[Floats]:
        """Frames × outputs for each clip, from its packed features."""
        by_head = [list(head.log_probs(map(unpack, clips))) for head in self.heads]
        means = (np.mean(own, axis=0) for own in zip(*by_head, strict=True))
        return [mean - np.log(np.exp(mean).sum(axis=1, keepdims=True)) for mean in means]

    @cached_property
    def _symbols(self) -> Ints:
        ids = self.vocabulary.text.ids
        return np.array([ids.get(character, UNKNOWN) for character in ("", " ", *self.alphabet)], np.int32)
