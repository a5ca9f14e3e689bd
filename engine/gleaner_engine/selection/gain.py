"""What correcting a line is expected to gain for each second of listening, given those before it."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Literal, TypeAlias

from rapidfuzz import fuzz, process

from gleaner_engine.corpus.utterance import Utterance
from gleaner_engine.language.triphones import Triphone, triphones
from gleaner_engine.transcript import Hypothesis

Merit: TypeAlias = Literal["doubtful", "rare-phones", "unseen-words", "new-speaker"]

_RARE_PHONES, _UNSEEN_WORDS = 0.5, 0.25
"""What a line gains if all its triphones, or all its words, are in no transcript."""
_VOICE_SECONDS, _VOICE_POWER = 120.0, 0.1
"""A voice counts for less as its transcribed speech grows past this. A higher power gives more variety."""
_LEAST_SECONDS = 1.0
"""A shorter line takes as long to deal with."""
_DUPLICATE_RATIO, _DUPLICATE_WORTH = 85, 0.1
_COMPARED = 1000
"""The latest transcripts and picks that a line may be a duplicate of."""
_UNFAMILIAR_SPEECH = 0.05
"""The share of real speech that is called unfamiliar. What a pool has beyond it is noise or foreign."""
_NOTABLE = 0.3


def voice_of(utterance: Utterance) -> str:
    """Where no speaker is named, a recording stands for one."""
    return utterance.speaker or utterance.span.recording


def by_gain(
    pool: Sequence[Hypothesis], transcribed: Sequence[Utterance]
) -> Iterator[tuple[Hypothesis, tuple[Merit, ...]]]:
    """Greedily, best first. A pick only lowers the others' gains, so only the top one is ever reckoned again.

    Every line has words, and `transcribed` comes oldest first.
    """
    unfamiliar = sum(not own.is_familiar for own in pool) / max(len(pool), 1)
    speech_chance = _UNFAMILIAR_SPEECH / max(unfamiliar, _UNFAMILIAR_SPEECH)
    lines = [_line(own, 1 if own.is_familiar else speech_chance) for own in pool]
    known = _Known()
    said_as = {token.word: token.units for own in pool for token in own.tokens}
    for own in transcribed:
        known.add(own, own.words, [unit for word in own.words for unit in said_as.get(word, word)])

    waiting = [(-known.gain(line), place, 1.0) for place, line in enumerate(lines)]
    heapq.heapify(waiting)
    while waiting:
        _, place, worth = heapq.heappop(waiting)
        line = lines[place]
        gain, rival = worth * known.gain(line), -waiting[0][0] if waiting else 0
        if gain >= rival and worth == 1 and known.repeats(line):
            gain, worth = _DUPLICATE_WORTH * gain, _DUPLICATE_WORTH
        if gain < rival:
            heapq.heappush(waiting, (-gain, place, worth))
        else:
            yield pool[place], known.merits(line)
            known.add(line.utterance, line.words, line.units)


@dataclass(frozen=True, slots=True)
class _Line:
    utterance: Utterance
    words: Sequence[str]
    units: Sequence[str]
    doubt: float
    doubt_a_second: float


def _line(hypothesis: Hypothesis, speech_chance: float) -> _Line:
    units = [unit for token in hypothesis.tokens for unit in token.units]
    doubt, seconds = 1 - hypothesis.confidence, max(hypothesis.utterance.span.seconds, _LEAST_SECONDS)
    # A word in more doubt is more often wrong, and then further from the truth; a long one is only partly so.
    wrong_units = sum((1 - own.confidence) ** 2 * sqrt(len(own.units) + 1) for own in hypothesis.tokens)
    rate = speech_chance * sqrt(doubt) * wrong_units / seconds
    return _Line(hypothesis.utterance, [token.word for token in hypothesis.tokens], units, doubt, rate)


class _Known:
    """What people have transcribed, with the lines that are ahead in the queue."""

    def __init__(self) -> None:
        self._triphones: Counter[Triphone] = Counter()
        self._words: set[str] = set()
        self._seconds: dict[str, float] = defaultdict(float)
        self._texts: list[str] = []

    def add(self, utterance: Utterance, words: Sequence[str], units: Sequence[str]) -> None:
        self._triphones.update(triphones(units))
        self._words.update(words)
        self._seconds[voice_of(utterance)] += utterance.span.seconds
        self._texts.append(" ".join(words))

    def gain(self, line: _Line) -> float:
        novelty = 1 + _RARE_PHONES * self._rarity(line) + _UNSEEN_WORDS * self._unseen(line)
        voice = (1 + self._seconds[voice_of(line.utterance)] / _VOICE_SECONDS) ** -_VOICE_POWER
        return line.doubt_a_second * novelty * voice

    def repeats(self, line: _Line) -> bool:
        text, others = " ".join(line.words), self._texts[-_COMPARED:]
        return process.extractOne(text, others, scorer=fuzz.ratio, score_cutoff=_DUPLICATE_RATIO) is not None

    def merits(self, line: _Line) -> tuple[Merit, ...]:
        speaker = line.utterance.speaker
        found: dict[Merit, bool] = {
            "doubtful": line.doubt >= _NOTABLE,
            "rare-phones": self._rarity(line) >= _NOTABLE,
            "unseen-words": self._unseen(line) > 0,
            "new-speaker": speaker is not None and not self._seconds[speaker],
        }
        return tuple(merit for merit, has in found.items() if has)

    def _rarity(self, line: _Line) -> float:
        count = self._triphones.get
        return sum(1 / (1 + count(own, 0)) for own in triphones(line.units)) / max(len(line.units), 1)

    def _unseen(self, line: _Line) -> float:
        return sum(word not in self._words for word in line.words) / len(line.words)
