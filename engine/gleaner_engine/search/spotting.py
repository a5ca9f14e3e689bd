"""Finding a word in a hypothesis and its rivals, even a word that the model can't spell. It needs no numba.

A line's spots are the spellings that may be said in it, and a word's proxies are the spellings that a
model may have made of it. A match's score is the product of the two, so an index of spots in order of
their chance gives lines in order of their score.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, product
from math import exp, log
from typing import Any

from gleaner_engine.corpus.normalising import Normaliser
from gleaner_engine.corpus.unspaced import has_unspaced, join_words
from gleaner_engine.errors import InputError
from gleaner_engine.transcript import Hypothesis

SURE = 1000
"""Chances and weights are whole numbers up to this, so that scores compare exactly."""
_LONGEST = 40
_LEAST_CHANCE = 20
_SHORT_RUN = 5
"""In letters. More than two words are joined only up to this, as the characters of an unspaced script are."""
_MOST_LETTERS, _MOST_ACCENTINGS = 40, 256
_WRITTEN, _RIVAL, _JOINED = (0.95, -0.1, 0.2), (0.55, -0.6, 0.2), (-0.7, 2.5, -4.0)
"""The log odds of a spot, from its evidence, its log length and 1. They were fitted on a dev set."""
_UNSEEN_ODDS = 2.3
"""Most of the doubt about an unseen spelling is whether it is a word at all, and whoever asks for it knows.

Dev gave 4.5, but in ten times as much audio, ten times as many spellings match a word by chance.
"""


@dataclass(frozen=True, slots=True)
class Spot:
    heard: str
    start_ms: int
    end_ms: int
    chance: int
    """That it is said here, if it is a word."""
    is_written: bool

    @property
    def spelling(self) -> str:
        return self.heard.replace(" ", "")


@dataclass(frozen=True, slots=True)
class Match:
    spot: Spot
    score: int
    """Up to the square of `SURE`."""


def with_unseen(hypothesis: Hypothesis, known: Container[str]) -> Hypothesis:
    words = {own.word for own in hypothesis.tokens} | {own.word for own in hypothesis.rivals}
    return replace(hypothesis, unseen=tuple(sorted(word for word in words if word not in known)))


def spots(hypothesis: Hypothesis) -> list[Spot]:
    """Its words, their rivals, and runs of its words, which may be one word taken apart."""
    tokens, unseen = hypothesis.tokens, set(hypothesis.unseen)
    found = [(own.word, own.start_ms, own.end_ms, _WRITTEN, _odds(own.confidence)) for own in tokens]
    found += [(own.word, own.start_ms, own.end_ms, _RIVAL, log(own.posterior)) for own in hypothesis.rivals]
    for first in range(len(tokens)):
        for end in range(first + 2, len(tokens) + 1):
            run = tokens[first:end]
            if len(run) > 2 and sum(len(own.word) for own in run) > _SHORT_RUN:
                break
            text = join_words(own.word for own in run)
            # Words that are sure are seldom the parts of another, unless the script writes them as one.
            kind, surest = (_JOINED, max) if " " in text else (_WRITTEN, min)
            found.append(
                (text, run[0].start_ms, run[-1].end_ms, kind, _odds(surest(t.confidence for t in run)))
            )
    return [
        Spot(text, start_ms, end_ms, max(chance, 1), kind is not _RIVAL)
        for text, start_ms, end_ms, kind, evidence in found
        if (length := len(text) - text.count(" ")) <= _LONGEST
        and (chance := _chance(kind, evidence, length, text in unseen))
        >= (0 if kind is _WRITTEN else _LEAST_CHANCE)
    ]


def proxies(word: str, letters: str) -> dict[str, int]:
    """Spellings with their weights, heaviest first: the word, with other accents, and one letter away.

    `word` is normalised. `letters` are those that the model writes, the commonest first.
    """
    spelling, kin = word.replace(" ", ""), defaultdict(list)
    for letter in letters:
        kin[_base(letter)].append(letter)
    choices = (dict.fromkeys([letter, *kin[_base(letter)]]) for letter in spelling)
    accented = map("".join, islice(product(*choices), _MOST_ACCENTINGS))
    # A long word is seldom close to another by chance. No proxy outranks a likely exact match.
    weights: dict[str, int] = {}
    for spellings, weight in (
        (_one_letter_away(spelling, letters[:_MOST_LETTERS]), min((len(spelling) / 12) ** 3 / 2, 0.25)),
        (accented, min((len(spelling) / 10) ** 2 / 2, 0.35)),
        ([spelling], 1),
    ):
        weights |= dict.fromkeys(spellings if weight >= 0.025 else (), round(SURE * weight))
    return dict(sorted(weights.items(), key=lambda item: -item[1]))


def matches(hypothesis: Hypothesis, weights: Mapping[str, int]) -> list[Match]:
    """Of a word's proxies, best first. Several may be at one place."""
    found = (
        Match(own, own.chance * weights[own.spelling]) for own in spots(hypothesis) if own.spelling in weights
    )
    return sorted(found, key=lambda match: -match.score)


def places(best_first: Iterable[Match]) -> list[dict[str, Any]]:
    """The best match at each place, as public JSON."""
    kept: list[Match] = []
    for match in best_first:
        if all(
            match.spot.end_ms <= own.spot.start_ms or own.spot.end_ms <= match.spot.start_ms for own in kept
        ):
            kept.append(match)
    return [
        {
            "start": own.spot.start_ms / 1000,
            "end": own.spot.end_ms / 1000,
            "heard": own.spot.heard,
            "score": own.score / SURE**2,
            "is_written": own.spot.is_written,
        }
        for own in kept
    ]


def wanted_text(typed: str, normalise: Normaliser) -> str:
    """What a person asks for, as a transcript would have it."""
    if not (text := join_words(normalise(typed).split())):
        raise InputError(f"{typed!r} holds no letters to look for. Transcripts keep no punctuation or notes.")
    return text


def as_whole_words(text: str) -> str:
    """What to look for in a transcript that has a space at either end."""
    return text if has_unspaced(text) else f" {text} "


def _odds(confidence: float) -> float:
    return log((confidence + 0.01) / (1.01 - confidence))


def _chance(kind: tuple[float, float, float], evidence: float, length: int, is_unseen: bool) -> int:
    odds = kind[0] * evidence + kind[1] * log(length) + kind[2] + _UNSEEN_ODDS * is_unseen
    return round(SURE / (1 + exp(-odds)))


def _base(letter: str) -> str:
    return "".join(part for part in unicodedata.normalize("NFD", letter) if not "\u0300" <= part <= "\u036f")


def _one_letter_away(spelling: str, letters: str) -> Iterator[str]:
    for place in range(len(spelling) + 1):
        before, after = spelling[:place], spelling[place:]
        yield before + after[1:]
        for letter in letters:
            yield before + letter + after
            yield before + letter + after[1:]
