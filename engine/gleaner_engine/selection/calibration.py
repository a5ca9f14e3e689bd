"""From a witness's evidence to probabilities, fitted on transcribed speech that no model trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.selection.evidence import LINE_FEATURES, WORD_FEATURES, Evidence, Observation
from gleaner_engine.selection.promise import LEAST_CONFIDENCE, Audit, Checked, speaker_number
from gleaner_engine.transcript import Hypothesis, Token

_RIDGE = 3.0
_PRIOR_SLOPE = 0.3
"""On the first feature, the posterior's log odds. With little evidence, confidence follows that."""
_NEWTON_STEPS = 25
_FOLDS = 5
_UNFAMILIAR_PERCENTILE, _UNFAMILIAR_DEVIATIONS = 96, 1.8
_UNFAMILIAR_FACTOR = 0.9 * LEAST_CONFIDENCE
"""Calibration says nothing of audio unlike the evidence, so none of it may reach a threshold."""
_LEAST_SURE_WORDS = 3
"""Over noise, a search invents a frequent word or two, and is sure of them because they have no rival."""
_DECIMALS = 4


@dataclass(frozen=True, eq=False)
class Calibration:
    word_weights: Floats
    """Of a logistic regression, whose intercept comes last."""
    deletion_weights: Floats
    """A line's expected deletions, from its features and then its expected wrong words."""
    most_misfit: float
    usual_confidence: float
    """A line that fits worse than that is unfamiliar, unless it has several words surer than this."""

    def __post_init__(self) -> None:
        if (self.word_weights.shape, self.deletion_weights.shape) != (
            (WORD_FEATURES + 1,),
            (LINE_FEATURES + 1,),
        ):
            raise ValueError("the calibration doesn't fit the evidence")

    def applied(self, hypothesis: Hypothesis, evidence: Evidence) -> Hypothesis:
        line, words, is_familiar = self.confidences(evidence)
        pairs = zip(hypothesis.tokens, words.tolist(), strict=True)
        tokens = tuple(Token(own.word, own.units, own.start_ms, own.end_ms, chance) for own, chance in pairs)
        return replace(hypothesis, tokens=tokens, confidence=line, is_familiar=is_familiar)

    def confidences(self, evidence: Evidence) -> tuple[float, Floats, bool]:
        """The share of the line expected to be right, deletions counted; each word's chance; familiarity."""
        words = _chances(evidence.words, self.word_weights)
        if not len(words):
            return 0.0, words, True
        is_familiar = bool(
            evidence.misfit <= self.most_misfit
            or (len(words) >= _LEAST_SURE_WORDS and words.mean() > self.usual_confidence)
        )
        deletions = _deletion_features(evidence, words) @ self.deletion_weights
        words = words if is_familiar else _UNFAMILIAR_FACTOR * words
        line = round(float(words.sum() / (len(words) + deletions)), _DECIMALS)
        return line, words.clip(10**-_DECIMALS, 1 - 10**-_DECIMALS).round(_DECIMALS), is_familiar


def calibrate(observations: Sequence[Observation]) -> Calibration:
    from scipy.optimize import nnls  # Here, since it takes longer to import than a clip to transcribe.

    heard = [own for own in observations if own.is_right]
    features = np.concatenate([np.zeros((0, WORD_FEATURES)), *(own.evidence.words for own in heard)])
    word_weights = _logistic_regression(
        features, np.array([right for own in heard for right in own.is_right])
    )
    if not heard:
        return Calibration(word_weights, np.zeros(LINE_FEATURES + 1), 0.0, 1.0)

    chances = [_chances(own.evidence.words, word_weights) for own in heard]
    amounts = np.array(
        [_deletion_features(own.evidence, words) for own, words in zip(heard, chances, strict=True)]
    )
    # A line of each amount alone, with no deletion: one that is always near zero on dev gets no vast weight.
    prior = np.eye(LINE_FEATURES + 1)
    deletions = [*(own.deletions for own in heard), *np.zeros(len(prior))]
    deletion_weights, _ = nnls(np.vstack([amounts, prior]), deletions)
    low, middle, high, highest = np.percentile(
        [own.evidence.misfit for own in heard], [16, 50, 84, _UNFAMILIAR_PERCENTILE]
    )
    most_misfit = max(highest, middle + _UNFAMILIAR_DEVIATIONS * (high - low) / 2)
    return Calibration(
        word_weights, deletion_weights, float(most_misfit), float(np.median([own.mean() for own in chances]))
    )


def audit(observations: Sequence[Observation], fitted: Calibration | None = None) -> Audit:
    """Each word and line with its errors, and its confidence under a calibration that wasn't fitted on it.

    That is `fitted`, or else one for each of a few folds of the observations.
    """
    words, lines = [], []
    for fold in range(_FOLDS):
        others = [own for number, own in enumerate(observations) if number % _FOLDS != fold]
        calibration = fitted or calibrate(others)
        for own in observations[fold::_FOLDS]:
            line, chances, _ = calibration.confidences(own.evidence)
            speaker = speaker_number(own.speaker)
            words += [
                (chance, not right, 1, speaker) for chance, right in zip(chances, own.is_right, strict=True)
            ]
            lines.append((line, own.is_right.count(False) + own.deletions, own.true_words, speaker))
    return Audit(*(Checked(*np.array(rows, float).reshape(-1, 4).T.copy()) for rows in (words, lines)))


def _chances(features: Floats, weights: Floats) -> Floats:
    return _logistic(features @ weights[:-1] + weights[-1])


def _logistic(log_odds: Floats) -> Floats:
    return (1 + np.tanh(log_odds / 2)) / 2


def _deletion_features(evidence: Evidence, chances: Floats) -> Floats:
    return np.append(evidence.line, (1 - chances).sum())


def _logistic_regression(features: Floats, is_right: Floats) -> Floats:
    """By Newton's method, with a ridge on the standardised weights."""
    mean = features.sum(axis=0) / max(len(features), 1)
    variance = np.square(features - mean).sum(axis=0) / max(len(features), 1)
    centred = np.pad(features - mean, ((0, 0), (0, 1)), constant_values=1)
    ridge = _RIDGE * np.append(variance + 0.05, 0.1)
    prior = np.zeros(WORD_FEATURES + 1)
    prior[0] = _PRIOR_SLOPE
    weights = np.zeros(WORD_FEATURES + 1)
    for _ in range(_NEWTON_STEPS):
        chance = _logistic(centred @ weights)
        curvature = (centred.T * (chance * (1 - chance))) @ centred + np.diag(ridge)
        weights += np.linalg.solve(curvature, centred.T @ (is_right - chance) - ridge * (weights - prior))
    return np.append(weights[:-1], weights[-1] - mean @ weights[:-1])
