"""Fragments of words: runs of phones that a phone LM finds worth remembering (fragment paper, 3.2)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.lexicon import Lexicon


class Fragment(NamedTuple):
    """It knows its place in a word, since the trees may say a phone differently at a word's edge."""

    continues: bool
    units: tuple[str, ...]
    is_unfinished: bool

    @property
    def name(self) -> str:
        units = "·".join(self.units).replace(" ", "‿")  # It stands for a word, and a joined unit has spaces.
        return "[+"[self.continues] + units + "]+"[self.is_unfinished]


@dataclass(frozen=True)
class Inventory:
    fragments: frozenset[Fragment]
    """It holds every single phone in every place, so that it can say anything."""

    def cut(self, units: tuple[str, ...]) -> list[Fragment]:
        """A word's phones as the fewest fragments. Among equals, the last fragments are the longest."""
        best: list[list[Fragment]] = [[]]
        for end in range(1, len(units) + 1):
            starts = range(max(end - self._longest, 0), end)
            ways = ([*best[start], _part(units, start, end)] for start in starts)
            best.append(min((way for way in ways if way[-1] in self.fragments), key=len))
        return best[-1]

    @cached_property
    def lexicon(self) -> Lexicon:
        ordered = sorted(self.fragments)
        return Lexicon(
            tuple(Pronunciation(fragment.name, fragment.units) for fragment in ordered),
            tuple(fragment.name for fragment in ordered if fragment.continues),
            tuple(fragment.name for fragment in ordered if fragment.is_unfinished),
        )

    @cached_property
    def _longest(self) -> int:
        return max(len(fragment.units) for fragment in self.fragments)


def draw_inventory(
    words: Sequence[tuple[str, ...]], units: Iterable[str], longest: int, least_gain: float
) -> Inventory:
    """The n-grams that survive pruning a phone LM of the words by relative entropy.

    An n-gram's gain is the log likelihood that the words would lose if it backed off to a shorter one.
    """
    places = (False, True)
    singles = {Fragment(before, (unit,), after) for unit in units for before in places for after in places}
    model = estimate(map(_phones, words), (phone.name for phone in singles), longest)
    ngrams: list[tuple[str, ...]] = [()]
    for history, symbol in zip(model.history[1:].tolist(), model.symbol[1:].tolist(), strict=True):
        ngrams.append((*ngrams[history], model.symbols[symbol]))
    cost = dict(zip(ngrams, model.cost.tolist(), strict=True))

    gains = Counter[Fragment]()
    for word, count in Counter(words).items():
        phones = _phones(word)
        for start in range(len(word)):
            for end in range(start + 2, min(start + longest, len(word)) + 1):
                gain = cost[phones[start + 1 : end]] - cost[phones[start:end]]
                gains[_part(word, start, end)] += count * gain
    return Inventory(
        frozenset(singles | {fragment for fragment, gain in gains.items() if gain >= least_gain})
    )


def _part(word: tuple[str, ...], start: int, end: int) -> Fragment:
    return Fragment(start > 0, word[start:end], end < len(word))


def _phones(word: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_part(word, place, place + 1).name for place in range(len(word)))
