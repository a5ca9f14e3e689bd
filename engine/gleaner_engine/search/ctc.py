"""The recogniser of the `encoder` recipe: a frozen encoder, CTC heads and an open vocabulary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, TypeAlias

import numpy as np

from gleaner_engine.acoustic.ctc_head import CtcHead
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.blobs import Digest
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.features.encoder.packing import FRAME_MS, unpack
from gleaner_engine.language.ngram import UNKNOWN, NgramModel
from gleaner_engine.language.open_vocabulary import OpenVocabulary
from gleaner_engine.search.ctc_beam import Options, beam_search
from gleaner_engine.search.ctc_lattice import lattice_of
from gleaner_engine.search.lattice import Lattice, Weights
from gleaner_engine.search.recognizer import speaker_groups

Scores: TypeAlias = dict[tuple[FrozenEncoder, Digest, Span], Floats]
"""What each head made of each span."""

USUAL_WEIGHTS = Weights(lm_weight=1.5, word_penalty=-1.0, unit_penalty=-2.0)
_MOST_LETTERS = 16
_GROUP_SECONDS = 60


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

    def groups(self, utterances: Iterable[Utterance], cache: FeatureCache) -> list[list[Utterance]]:
        """It adapts to nobody, and small groups take less memory and spread better over threads."""
        return speaker_groups(utterances, _GROUP_SECONDS)

    def recognize(
        self, spans: Sequence[Span], cache: FeatureCache, known: Scores | None = None
    ) -> list[Lattice]:
        """Recognisers that share heads can share `known`, which is added to."""
        known = {} if known is None else known
        keys = [[(self.encoder, head.fingerprint, span) for span in spans] for head in self.heads]
        if not all(key in known for own in keys for key in own):
            clips = cache.features(self.encoder, spans)
            for head, own in zip(self.heads, keys, strict=True):
                known.update(zip(own, head.log_probs(map(unpack, clips)), strict=True))
        return [
            self.search(_averaged([known[key] for key in own]), span.end_ms - span.start_ms)
            for span, *own in zip(spans, *keys, strict=True)
        ]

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
        return list(map(_averaged, zip(*by_head, strict=True)))

    @cached_property
    def _symbols(self) -> Ints:
        ids = self.vocabulary.text.ids
        return np.array([ids.get(character, UNKNOWN) for character in ("", " ", *self.alphabet)], np.int32)


def _averaged(log_probs: Sequence[Floats]) -> Floats:
    mean = np.mean(log_probs, axis=0)
    return mean - np.log(np.exp(mean).sum(axis=1, keepdims=True))
