"""Measuring the selection's error on a random sample of it that people have checked."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import Levenshtein

from gleaner_engine.corpus.unspaced import split_words
from gleaner_engine.selection.error_rates import right_words
from gleaner_engine.selection.promise import Thresholds, wilson_interval
from gleaner_engine.transcript import Hypothesis


class Audited(NamedTuple):
    level: Literal["line", "word"]
    words: int
    errors: int
    expected_errors: float


def audited(hypothesis: Hypothesis, truth: str, thresholds: Thresholds) -> Audited | None:
    """The line's errors if it is selected, or else those of its selected words, if it has any."""
    guess = [token.word for token in hypothesis.tokens]
    said = split_words(truth, set(guess)).split()
    if hypothesis.confidence >= thresholds.line:
        words = len(said) or len(guess)  # Where nothing was said, every word is wrong.
        return Audited("line", words, Levenshtein.distance(said, guess), words * (1 - hypothesis.confidence))
    pairs = zip(hypothesis.tokens, right_words(said, guess), strict=True)
    kept = [(token.confidence, is_right) for token, is_right in pairs if token.confidence >= thresholds.word]
    if not kept:
        return None
    return Audited("word", len(kept), sum(not own for _, own in kept), sum(1 - own for own, _ in kept))


def error_interval(lines: Sequence[Audited]) -> tuple[float, float, float]:
    """The error rate, and the ends of Wilson's 95% interval.

    Errors come in runs within a line, so the words count for as many independent ones as the lines show.
    """
    words = sum(own.words for own in lines)
    rate = sum(own.errors for own in lines) / words
    share = min(rate, 1)
    variance = sum((own.errors - rate * own.words) ** 2 for own in lines) / words**2
    variance *= len(lines) / max(len(lines) - 1, 1)
    # Lines that all agree show nothing about runs, so each then counts once.
    count = min(max(share * (1 - share) / variance, len(lines)), words) if variance > 1e-12 else len(lines)
    low, high = wilson_interval(share, count)
    return rate, low, max(high, rate)
