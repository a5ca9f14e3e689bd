"""Another recogniser, stood in for by the words that it gave. On any other audio it abstains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gleaner_engine.arrays import Floats, Ints, offsets
from gleaner_engine.card import Card
from gleaner_engine.corpus.utterance import Pronunciation, Span, Utterance
from gleaner_engine.errors import InputError
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.fingerprints import fingerprints
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.search.combination import EVEN_VOTE
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights, empty_lattice
from gleaner_engine.transcript import GIVEN_RECIPE, Hypothesis

_LEAST_POSTERIOR, _MOST_POSTERIOR = 0.55, 0.99
"""What confidences of 0 and 1 become. A word beats its absence, so the best path is what was given."""


@dataclass(frozen=True, eq=False)
class GivenRecognizer:
    vocabulary: tuple[str, ...]
    spans: Ints
    """Their fingerprints, sorted."""
    first_word: Ints
    """Where each span's words begin, and then the end of the last."""
    word: Ints
    times_ms: Ints
    """Words × 2: starts and ends from the start of the span. They never go back."""
    confidence: Floats
    language_model: NgramModel
    """Of the corpus's own texts. A word that they know is likelier to be right."""
    weights: Weights = EVEN_VOTE
    character_weight: ClassVar[float] = 0.5

    def __post_init__(self) -> None:
        is_sound = (
            self.first_word.shape == (len(self.spans) + 1,)
            and self.times_ms.shape == (*self.word.shape, 2) == (*self.confidence.shape, 2)
            and ((self.word >= 0) & (self.word < len(self.vocabulary))).all()
            and (self.times_ms >= 0).all()
        )
        if not is_sound:
            raise ValueError("the given words don't fit together")

    def units_of(self, word: str) -> tuple[str, ...]:
        return tuple(word)

    def recognize(self, spans: Sequence[Span], cache: FeatureCache) -> list[Lattice]:
        wanted = fingerprints(Utterance(span, "") for span in spans)
        first, end = (np.searchsorted(self.spans, wanted, side).tolist() for side in ("left", "right"))
        return [
            self._lattice(span, slice(*self.first_word[own])) if own[0] < own[1] else empty_lattice(0)
            for span, *own in zip(spans, first, end, strict=True)
        ]

    def _lattice(self, span: Span, own: slice) -> Lattice:
        """Word `n` or no word runs from node `2n + 1` to `2n + 2`, with a pause on either side."""
        duration_ms, (ids, label) = (
            span.end_ms - span.start_ms,
            np.unique(self.word[own], return_inverse=True),
        )
        if not len(label):
            return empty_lattice(duration_ms)
        posterior = np.interp(self.confidence[own], (0, 1), (_LEAST_POSTERIOR, _MOST_POSTERIOR))
        starts, nothing = 2 * np.arange(len(label)) + 1, np.full(len(label), NO_WORD)
        source = np.append(0, np.column_stack([starts, starts, starts + 1])).astype(np.int32)
        chance = np.append(1, np.column_stack([posterior, 1 - posterior, np.ones(len(label))]))
        return Lattice(
            words=tuple(
                Pronunciation(word, tuple(word)) for word in (self.vocabulary[n] for n in ids.tolist())
            ),
            node_ms=np.maximum.accumulate([0, *self.times_ms[own].ravel(), duration_ms]).astype(np.int32),
            source=source,
            target=source + 1,
            label=np.append(NO_WORD, np.column_stack([label, nothing, nothing])).astype(np.int32),
            acoustic_cost=np.zeros(len(source), np.float32),
            lm_cost=-np.log(chance).astype(np.float32),
        )


def given_recognizer(hypotheses: Sequence[Hypothesis], language_model: NgramModel) -> GivenRecognizer:
    """Each span has one hypothesis."""
    spans = fingerprints(own.utterance for own in hypotheses)
    ordered = [hypotheses[place] for place in np.argsort(spans).tolist()]
    tokens = [(token, own.utterance.span.start_ms) for own in ordered for token in own.tokens]
    ids = {word: number for number, word in enumerate(sorted({token.word for token, _ in tokens}))}
    return GivenRecognizer(
        vocabulary=tuple(ids),
        spans=np.sort(spans),
        first_word=offsets([len(own.tokens) for own in ordered]),
        word=np.array([ids[token.word] for token, _ in tokens], np.int32),
        times_ms=np.array([(own.start_ms - at, own.end_ms - at) for own, at in tokens], np.int32).reshape(
            -1, 2
        ),
        confidence=np.array([token.confidence for token, _ in tokens], np.float32),
        language_model=language_model,
    )


def require_hearing(card: Card, name: str) -> None:
    """Refuses a model that would make nothing of new audio."""
    if card.recipe == GIVEN_RECIPE:
        raise InputError(
            f"{name} repeats what other recognisers said of certain recordings, and can't hear new ones. "
            "Use a model that a round has trained."
        )
