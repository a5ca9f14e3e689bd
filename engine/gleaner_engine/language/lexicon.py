"""How words are said: by the user's lexicon, or as they are spelled."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from gleaner_engine.card import Groups, Joins
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.language.letter_to_sound import LetterToSound, learn_letter_to_sound

_LETTER = "[^-=~\u02e5-\u02e9\u200c\u200d]"
"""Morpheme joiners, tone letters and invisible joiners take no time to say."""
_HANGUL = re.compile("[\uac00-\ud7a3]+")


@dataclass(frozen=True)
class Lexicon:
    entries: tuple[Pronunciation, ...]
    """Sorted by units, so that words which start alike are neighbours."""
    continuing: tuple[str, ...] = ()
    """The fragments that don't start a word."""
    unfinished: tuple[str, ...] = ()
    """The fragments that don't end one."""

    def __or__(self, other: "Lexicon") -> "Lexicon":
        entries = lexicon_of((*self.entries, *other.entries)).entries
        return Lexicon(entries, self.continuing + other.continuing, self.unfinished + other.unfinished)

    def edges(self, word: str) -> tuple[bool, bool]:
        """Whether the entry starts a word, and whether it ends one."""
        return word not in self._parts[0], word not in self._parts[1]

    @cached_property
    def _parts(self) -> tuple[set[str], set[str]]:
        return set(self.continuing), set(self.unfinished)

    def guess(self, word: str) -> tuple[str, ...]:
        """How the entries suggest that another word is said. Nothing if it has a letter that they lack."""
        return self._rules.units_of(word)

    @cached_property
    def _rules(self) -> LetterToSound:
        return learn_letter_to_sound(self.entries)

    @cached_property
    def units(self) -> tuple[str, ...]:
        return tuple(sorted(set[str]().union(*(entry.units for entry in self.entries))))

    @cached_property
    def pronunciations(self) -> dict[str, list[tuple[str, ...]]]:
        by_word = defaultdict(list)
        for entry in self.entries:
            by_word[entry.word].append(entry.units)
        return dict(by_word)


def lexicon_of(entries: Iterable[Pronunciation]) -> Lexicon:
    # Strings sort as their tuples would, and far faster.
    sayable = {"\1".join(own.units) + "\0" + own.word: own for own in entries if own.units}
    return Lexicon(tuple(map(sayable.__getitem__, sorted(sayable))))


def recoding(groups: Groups, joins: Joins = ()) -> Callable[[Iterable[str]], tuple[str, ...]]:
    """Rewrites a word's units: the first of each group stands for the others, and then neighbours join."""
    first = {unit: group[0] for group in groups for unit in group}

    def recode(units: Iterable[str]) -> tuple[str, ...]:
        text = "".join(f"\t{first.get(unit, unit)}\n" for unit in units)
        for left, right in joins:
            text = text.replace(f"\t{left}\n\t{right}\n", f"\t{left} {right}\n")
        return tuple(text[1:-1].split("\n\t")) if text else ()

    return recode


def spell(word: str, digraphs: tuple[str, ...] = ()) -> Pronunciation:
    """A unit for each letter or digraph, with its accents. Korean syllable blocks come apart."""
    letters = _HANGUL.sub(lambda blocks: unicodedata.normalize("NFD", blocks[0]), word)
    return Pronunciation(word, tuple(_unit(digraphs).findall(letters)))


@cache
def _unit(digraphs: tuple[str, ...]) -> re.Pattern[str]:
    longest_first = map(re.escape, sorted(digraphs, key=len, reverse=True))
    return re.compile(f"(?:{'|'.join([*longest_first, _LETTER])})[\u0300-\u036f]*")
