"""Where the audio contradicts a transcript: the stretch in which other sounds fit it far better.

A frame's regret is how much better the model's best sound fits it than the one that the transcript puts
there. A model's own errors are small and scattered, and a wrong word's are large and together. So a line's
score is the largest sum of regrets over any stretch, less an allowance for the stretch's length.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gleaner_engine.acoustic.hmm_set import UNIT, WILDCARD
from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.corpus.unspaced import join_words
from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.model import Single
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.hmm_recognizer import HmmRecognizer
from gleaner_engine.segmentation.word_times import ctc_path, hmm_alignments, lexicon_for

_LETTER_ALLOWANCE, _FRAME_ALLOWANCE = 2.5, 5.0
"""In nats, for CTC and for Gaussians. Lower, long lines rise to the top. Higher, only single sounds count."""
TOO_LONG_SCORE = 1000.0
"""The score of a transcript that has more sounds than its audio has room for."""


@dataclass(frozen=True, slots=True)
class Doubt:
    utterance: Utterance
    score: float
    suspects: tuple[int, ...]
    """The places of the words in the worst stretch."""
    heard: str

    def finding(self) -> dict[str, Any]:
        """As public JSON."""
        words = [{"word": own, "is_wrong": n in self.suspects} for n, own in enumerate(self.utterance.words)]
        return {"score": self.score, "heard": self.heard, "words": words}


def doubts(recognizer: Single, group: Sequence[Utterance], cache: FeatureCache) -> list[Doubt]:
    """For one speaker's utterances, which the recogniser must not have learned from."""
    lattices = recognizer.recognize([own.span for own in group], cache)
    regrets = (
        _by_hmm(recognizer, group, cache)
        if isinstance(recognizer, HmmRecognizer)
        else _by_ctc(recognizer, group, cache)
    )
    found = []
    for utterance, lattice, own in zip(group, lattices, regrets, strict=True):
        score, suspects = worst_stretch(*own) if own else (TOO_LONG_SCORE, range(len(utterance.words)))
        heard = join_words(lattice.best_words(recognizer.weights))
        found.append(Doubt(utterance, round(score, 2), tuple(suspects), heard))
    return found


def worst_stretch(excess: Floats, word: Ints) -> tuple[float, Sequence[int]]:
    """The largest sum over consecutive places, and the words there."""
    total = np.append(0, np.cumsum(excess))
    rise = total - np.minimum.accumulate(total)
    end = int(rise.argmax())
    return float(rise[end]), np.unique(word[total[: end + 1].argmin() : end]).tolist()


def _by_ctc(
    recognizer: CtcRecognizer, group: Sequence[Utterance], cache: FeatureCache
) -> Iterator[tuple[Floats, Ints] | None]:
    """For each letter, with the blanks before it: its regret beyond the allowance, and its word."""
    features = cache.features(recognizer.encoder, [own.span for own in group])
    for utterance, log_probs in zip(group, map(recognizer.log_probs, features), strict=True):
        text = " ".join(utterance.words)
        path, fit = ctc_path(text, log_probs, recognizer.alphabet)
        if not len(path):
            yield None
            continue
        regret = np.bincount(path // 2, log_probs.max(axis=1) - fit, len(text) + 1)
        yield regret - _LETTER_ALLOWANCE, np.cumsum([0, *(letter == " " for letter in text)])


def _by_hmm(
    recognizer: HmmRecognizer, group: Sequence[Utterance], cache: FeatureCache
) -> Iterator[tuple[Floats, Ints] | None]:
    """The same for each frame. A pause counts with the word before it."""
    lexicon = lexicon_for(recognizer, {word for own in group for word in own.words})
    for features, alignment in hmm_alignments(recognizer, lexicon, group, cache):
        if alignment is None:
            yield None
            continue
        said = np.flatnonzero(alignment.contexts[:, UNIT] != WILDCARD)
        fits = recognizer.acoustic.gmm.log_likelihoods(features)
        regret = np.zeros(len(features))
        regret[said] = (
            fits.max(axis=1)[said] - fits[said, recognizer.acoustic.hmm_set.pdfs(alignment.contexts[said])]
        )
        yield regret - _FRAME_ALLOWANCE, np.maximum.accumulate(alignment.word).clip(0)
