"""What a witness, a recogniser that never learned from an utterance, can say about its transcript."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.language.ngram import UNKNOWN, NgramModel
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights
from gleaner_engine.selection.confidence import word_posteriors
from gleaner_engine.selection.error_rates import right_words
from gleaner_engine.transcript import Hypothesis

_READINGS = ((1.0, 1.0), (1.0, 0.5), (0.4, 0.35), (2.5, 1.0))
"""Factors on the LM weight, and sharpnesses: as tuned, flatter, led by the audio, and led by the LM."""
WORD_FEATURES = len(_READINGS) + 8
LINE_FEATURES = 3
_SUREST = 1e-3


@dataclass(frozen=True, eq=False)
class Evidence:
    words: Floats
    """Words × `WORD_FEATURES`."""
    line: Floats
    """Amounts that deleted words go with: the words, the seconds, and the witness's surplus of words."""
    misfit: float
    """How badly even the witness's best words fit the audio. Noise and other languages fit badly."""


@dataclass(frozen=True, eq=False)
class Observation:
    """Evidence about a transcript, and the truth about it."""

    evidence: Evidence
    is_right: tuple[bool, ...]
    deletions: int
    true_words: int
    speaker: str | None


def gather(
    hypothesis: Hypothesis, lattice: Lattice, weights: Weights, language_model: NgramModel
) -> Evidence:
    """`lattice` and `weights` are the witness's. The hypothesis may come from any recogniser."""
    span, tokens = hypothesis.utterance.span, hypothesis.tokens
    timed = [(token.word, token.start_ms - span.start_ms, token.end_ms - span.start_ms) for token in tokens]
    of_arcs = [
        lattice.posteriors(
            Weights(weights.lm_weight * factor, weights.word_penalty, weights.unit_penalty), sharpness
        )
        for factor, sharpness in _READINGS
    ]
    symbols = np.array([language_model.ids.get(token.word, UNKNOWN) for token in tokens], np.intp)
    lengths = np.array([len(token.units) for token in tokens], np.intp)
    words = _word_features(
        word_posteriors(timed, lattice, np.array(of_arcs)), symbols, language_model.cost, lengths
    )
    surplus = of_arcs[0][lattice.label != NO_WORD].sum() - len(tokens)
    line = np.array([len(tokens), span.seconds, max(surplus, 0)])
    return Evidence(words, line, _misfit(lattice, weights))


def observe(hypothesis: Hypothesis, evidence: Evidence) -> Observation:
    truth: Sequence[str] = hypothesis.utterance.words
    guess = [token.word for token in hypothesis.tokens]
    is_right = right_words(truth, guess)
    deletions = Levenshtein.distance(truth, guess) - is_right.count(False)
    return Observation(evidence, tuple(is_right), deletions, len(truth), hypothesis.utterance.speaker)


@kernel
def _word_features(readings: Floats, symbols: Ints, lm_cost: Floats, lengths: Ints) -> Floats:
    """From readings × words of posteriors, and each word's symbol and number of units."""
    features, posterior, last = np.empty((len(symbols), WORD_FEATURES)), readings[0], len(symbols) - 1
    mean = posterior.sum() / max(len(posterior), 1)
    for word in range(len(symbols)):
        for column, own in enumerate(readings[:, word]):
            features[word, column] = np.log((own + _SUREST) / (1 - own + _SUREST))
        rest, is_unknown = features[word, len(readings) :], symbols[word] == UNKNOWN
        rest[0], rest[2] = posterior[word], mean
        rest[1] = (posterior[word - 1] if word else 1) * (posterior[word + 1] if word < last else 1)
        rest[3], rest[4] = is_unknown, 0 if is_unknown else lm_cost[1 + symbols[word]]
        rest[5], rest[6], rest[7] = np.log1p(lengths[word]), word == 0, word == last
    return features


def _misfit(lattice: Lattice, weights: Weights) -> float:
    arcs = lattice.best_path(weights)
    units = sum(len(lattice.words[label].units) + 1 for label in lattice.label[arcs].tolist())
    return float(np.log(0.1 + max(lattice.acoustic_cost[arcs].sum(), 0) / max(units, 1)))
