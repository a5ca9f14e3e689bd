"""Selection by confidence and by the phone-frequency principle (two-stage paper, section 2)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats
from gleaner_engine.language.triphones import triphones
from gleaner_engine.selection.confidence import utterance_confidence
from gleaner_engine.selection.decision import Decision, Reason
from gleaner_engine.transcript import Hypothesis

Phones = Sequence[str]


class ScoredUnit(NamedTuple):
    """A word or an utterance, as selection sees it."""

    confidence: float
    frequency: float
    duration_ms: int


@dataclass(frozen=True)
class PhoneFrequencyRule:
    """With `fairly_sure` no lower than `sure`, this is selection by confidence alone."""

    sure: float
    fairly_sure: float
    rare_below: float

    def judge(self, unit: ScoredUnit) -> Reason:
        """Keep what is sure, and what is fairly sure if the seed lacks its sounds."""
        if unit.confidence >= self.sure:
            return Reason.CONFIDENT
        if unit.confidence >= self.fairly_sure:
            return Reason.RARE_PHONES if unit.frequency < self.rare_below else Reason.COMMON_PHONES
        return Reason.DOUBTFUL


class PhoneCounts:
    """How often the transcribed speech has each monophone and each cross-word triphone."""

    def __init__(self, utterances: Iterable[Phones]) -> None:
        counts = Counter(chain.from_iterable(map(triphones, utterances)))
        monophones: Counter[str] = Counter()
        for (_, phone, _), count in counts.items():
            monophones[phone] += count
        # Monophone counts are far larger, so each kind is scaled to an average of 1 before they are added.
        total = counts.total()
        monophone_scale = total / max(sum(count**2 for count in monophones.values()), 1)
        triphone_scale = total / max(sum(count**2 for count in counts.values()), 1)
        self._monophones = {phone: count * monophone_scale for phone, count in monophones.items()}
        self._triphones = {triphone: count * triphone_scale for triphone, count in counts.items()}

    def frequencies(self, phones: Phones) -> list[float]:
        """For each phone of an utterance, its monophone and triphone frequency weighted equally."""
        return [
            (self._monophones.get(triphone[1], 0) + self._triphones.get(triphone, 0)) / 2
            for triphone in triphones(phones)
        ]


def scored_units(hypothesis: Hypothesis, counts: PhoneCounts) -> tuple[ScoredUnit, list[ScoredUnit]]:
    """The line as a whole, and each of its words."""
    frequencies = counts.frequencies([unit for token in hypothesis.tokens for unit in token.units])
    remaining = iter(frequencies)
    words = [
        ScoredUnit(
            token.confidence, _mean(list(islice(remaining, len(token.units)))), token.end_ms - token.start_ms
        )
        for token in hypothesis.tokens
    ]
    duration_ms = sum(word.duration_ms for word in words)
    return ScoredUnit(utterance_confidence(hypothesis.tokens), _mean(frequencies), duration_ms), words


def decide(
    hypothesis: Hypothesis, counts: PhoneCounts, line_rule: PhoneFrequencyRule, word_rule: PhoneFrequencyRule
) -> Decision:
    if not hypothesis.is_familiar:
        return Decision(Reason.UNFAMILIAR, (Reason.UNFAMILIAR,) * len(hypothesis.tokens))
    line, words = scored_units(hypothesis, counts)
    return Decision(line_rule.judge(line) if words else Reason.EMPTY, tuple(map(word_rule.judge, words)))


def rule_for_shares(units: Floats, sure: float, fairly_sure: float, rare: float) -> PhoneFrequencyRule:
    """The thresholds that cut off these shares of the units' duration. `units` has a `ScoredUnit` a row."""
    confidence, frequency, duration = units.reshape(-1, 3).T

    def least_of_top(share: float) -> float:
        if share == 0 or duration.sum() == 0:
            return 1.0 + 1e-9
        return float(np.quantile(confidence, 1 - share, weights=duration, method="inverted_cdf"))

    cutoff = np.quantile(frequency, rare, weights=duration, method="inverted_cdf") if duration.sum() else 0
    return PhoneFrequencyRule(least_of_top(sure), least_of_top(fairly_sure), float(cutoff))


def _mean(values: Sequence[float]) -> float:
    return sum(values) / max(len(values), 1)
