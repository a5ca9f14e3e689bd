"""Selection to a stated error: which confidence keeps the most while the error stays within a promise.

It needs neither numba nor torch, so the API can cut again at any error.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gleaner_engine.arrays import Floats

LEAST_CONFIDENCE = 0.5
"""What is more likely wrong than right is never selected, however much error is allowed."""
NOTHING = 2.0
"""A threshold that no confidence reaches."""
_MARGIN = 1.0
"""In standard errors of the evidence."""
_MOST_BREACH = 0.03
"""The evidence must rule out an error this far above the promise. Only a small dev set is held back by it."""
_Z = 1.96
_LEAST_EVIDENCE = 30
"""Checked words at or above a threshold, below which it promises nothing."""
_MOST_CUTS = 250
_REPORTED_ERRORS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3)


@dataclass(frozen=True, eq=False)
class Checked:
    """Words or lines whose truth is known, and that neither a model nor its calibration learned from."""

    confidence: Floats
    errors: Floats
    words: Floats
    speaker: Floats

    def __post_init__(self) -> None:
        if {own.shape for own in (self.errors, self.words, self.speaker)} != {(len(self.confidence),)}:
            raise ValueError("the audit's columns differ in length")


@dataclass(frozen=True, eq=False)
class Audit:
    words: Checked
    lines: Checked


@dataclass(frozen=True)
class Cut:
    """What a threshold keeps of the pool, and the error that can be promised for it."""

    threshold: float
    error: float
    words: int
    seconds: float


@dataclass(frozen=True)
class Thresholds:
    """A line or a word is selected if its confidence is at least its threshold."""

    line: float
    word: float


@dataclass(frozen=True)
class Promise:
    lines: tuple[Cut, ...]
    words: tuple[Cut, ...]
    """Each cut keeps more than the last, at a higher error."""
    evidence_words: int
    uncovered_share: float
    """Of the pool's audio, that by speakers whom the evidence doesn't cover."""

    @property
    def is_calibrated(self) -> bool:
        """If not, confidences rank words but are not probabilities, and nothing is selected."""
        return self.evidence_words > 0

    def thresholds(self, max_error: float) -> Thresholds:
        return Thresholds(_widest(self.lines, max_error).threshold, _widest(self.words, max_error).threshold)

    def summary(self, max_error: float) -> dict[str, Any]:
        """What is kept at this error and at others, as JSON."""
        return self._kept(max_error) | {
            "is_calibrated": self.is_calibrated,
            "is_estimate": self.uncovered_share > 0,
            "evidence_words": self.evidence_words,
            "notes": self._notes(max_error),
            "by_error": [self._kept(error) for error in _REPORTED_ERRORS],
        }

    def _kept(self, max_error: float) -> dict[str, Any]:
        kept: dict[str, Any] = {"max_error": max_error}
        for level, cuts in (("lines", self.lines), ("words", self.words)):
            cut = _widest(cuts, max_error)
            threshold = None if cut.threshold == NOTHING else cut.threshold
            kept[level] = {"threshold": threshold, "words": cut.words, "hours": round(cut.seconds / 3600, 4)}
        return kept

    def _notes(self, max_error: float) -> list[str]:
        if not self.is_calibrated:
            return [
                "Confidence is uncalibrated, so no error is promised and nothing is selected. About five "
                "minutes of transcribed speech would allow a promise: give them as a dev set, or correct "
                "the first lines of the review queue and start a round."
            ]
        notes = []
        for name, cuts in (("whole line", self.lines), ("word", self.words)):
            if not _widest(cuts, max_error).words:
                least = f" The least that can be promised is {cuts[0].error + 0.0005:.1%}." if cuts else ""
                notes.append(f"No {name} can be promised at {max_error:.1%} error.{least}")
        if notes:
            notes.append(
                "More transcribed audio would help: in the seed it makes a better model, and in the dev set "
                f"it narrows the margin, which now rests on {self.evidence_words} words."
            )
        if self.uncovered_share:
            notes.append(
                f"The error is an estimate for the {max(self.uncovered_share, 0.01):.0%} of the pool whose "
                "speakers are unnamed or have no checked speech. "
                "A few of their lines in the dev set would cover them."
            )
        return notes


def speaker_number(name: str | None) -> int:
    """Stands for a speaker in a model file, which should not carry names. An unnamed one is 0."""
    return 1 + zlib.crc32(name.encode()) if name else 0


def promise_for(
    audit: Audit, lines: Floats, words: Floats, speaker_seconds: Iterable[tuple[str | None, float]]
) -> Promise:
    """`lines` and `words` are the pool's, with the columns confidence, words and seconds."""
    covered = set(audit.lines.speaker.tolist()) - {0}
    seconds = {True: 0.0, False: 0.0}
    for speaker, own in speaker_seconds:
        seconds[speaker_number(speaker) in covered] += own
    uncovered = seconds[False] / max(sum(seconds.values()), 1e-9)
    new_voices = uncovered > 0.5
    cuts = _cuts(audit.lines, lines, new_voices), _cuts(audit.words, words, new_voices)
    return Promise(*cuts, int(audit.lines.words.sum()), uncovered)


def _cuts(checked: Checked, pool: Floats, new_voices: bool) -> tuple[Cut, ...]:
    confidence, words, seconds = pool[pool[:, 0] >= LEAST_CONFIDENCE].T
    if not len(confidence):
        return ()
    cuts: list[Cut] = []
    thresholds = np.unique(np.quantile(confidence, np.linspace(0, 1, _MOST_CUTS), method="lower"))
    if len(checked.confidence):
        # The whole pool may be surer than what was checked, which is then the nearest evidence that there is.
        thresholds[0] = min(thresholds[0], max(np.median(checked.confidence), LEAST_CONFIDENCE))
    for threshold in thresholds:
        kept = confidence >= threshold
        expected = float(np.average(1 - confidence[kept], weights=words[kept]))
        error = _promised(checked, threshold, expected, new_voices)
        if error < (cuts[-1].error if cuts else 1):
            cuts.append(
                Cut(float(threshold), error, int(words[kept].sum()), round(float(seconds[kept].sum()), 3))
            )
    return tuple(reversed(cuts))


def _promised(checked: Checked, threshold: float, expected: float, new_voices: bool) -> float:
    """The error that the pool's confidences expect, with their bias on dev and a margin."""
    kept = checked.confidence >= threshold
    words = checked.words[kept].sum()
    if words < _LEAST_EVIDENCE:
        return np.inf
    surprise = (checked.errors - (1 - checked.confidence) * checked.words)[kept]
    bias = surprise.sum() / words
    surprise -= bias * checked.words[kept]
    # Errors come in runs within a line, and new voices may be easier or harder than those checked.
    variances = [max(expected, 1 / words) * (1 - expected) * words, np.square(surprise).sum()]
    if new_voices:
        by_speaker = np.bincount(np.unique(checked.speaker[kept], return_inverse=True)[1], surprise)
        variances.append(np.square(by_speaker).sum() * len(by_speaker) / max(len(by_speaker) - 1, 1))
    # Fewer errors than expected are put down to luck: among many thresholds, some always have it.
    likely, spread = min(expected + max(bias, 0), 1), np.sqrt(max(variances)) / words
    # A few words that look good are the likeliest to be lucky, and their own spread then looks small too.
    floor = max(likely, 1 / words)
    _, worst = wilson_interval(likely, min(max(floor * (1 - floor) / spread**2, 1), words))
    return float(max(likely + _MARGIN * spread, worst - _MOST_BREACH))


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """The 95% interval of a share that was seen among so many independent trials."""
    middle, scale = share + _Z**2 / (2 * count), 1 + _Z**2 / count
    half = _Z * (share * (1 - share) / count + (_Z / (2 * count)) ** 2) ** 0.5
    return max((middle - half) / scale, 0), (middle + half) / scale


def _widest(cuts: tuple[Cut, ...], max_error: float) -> Cut:
    return next((cut for cut in reversed(cuts) if cut.error <= max_error), Cut(NOTHING, 0.0, 0, 0.0))
