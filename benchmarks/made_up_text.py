"""Text and lexicons of any size in a corpus's language, with about the n-gram diversity of real prose."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.language.letter_to_sound import align_letters

_LONGEST_SENTENCE = 30
_AFTER_ONE, _AFTER_TWO = 0.6, 0.25
"""The shares of words that follow from the word before, and from the two before."""
_LEAST_LISTED = 0.5
"""Of the words, the share that a partial lexicon has."""


def made_up_words(real: Sequence[Pronunciation], count: int) -> list[Pronunciation]:
    """The real words, then new ones that join the start of one, the middle of another and a third's end."""
    chance, aligned = random.Random(0), align_letters(real)
    words = {own.word: own for own in real}
    while len(words) < count:
        first, second, third = chance.choices(aligned, k=3)
        middle = second[chance.randrange(len(second)) :][: chance.randrange(4)]
        pairs = [*first[: chance.randint(1, 4)], *middle, *third[-chance.randint(1, 4) :]]
        word, units = "".join(own for own, _ in pairs), tuple(unit for _, own in pairs for unit in own)
        if units and word[0].isalpha() and word[-1] not in "-'":
            words.setdefault(word, Pronunciation(word, units))
    return list(words.values())


def made_up_sentences(vocabulary: int, words: int) -> list[Ints]:
    """Ranks by Zipf's law. Each context has a few likely successors, and every word occurs."""
    chance = np.random.default_rng(0)
    lengths = chance.integers(2, _LONGEST_SENTENCE + 1, 2 * words // (_LONGEST_SENTENCE + 2))

    def zipf(uniform: Floats) -> Ints:
        return ((1 + vocabulary) ** uniform - 1).astype(np.int64)

    ranks = zipf(chance.random((_LONGEST_SENTENCE, len(lengths))))
    for place in range(2, _LONGEST_SENTENCE):
        kind, choice = chance.random(len(lengths)), chance.zipf(1.5, len(lengths))
        context = ranks[place - 1] + np.where(kind < _AFTER_TWO, vocabulary * (1 + ranks[place - 2]), 0)
        scrambled = np.abs(1e4 * np.sin(context * 0.7548776662 + choice * 0.5698402910)) % 1
        ranks[place] = np.where(kind < _AFTER_ONE + _AFTER_TWO, zipf(scrambled), ranks[place])
    text = ranks.T[np.arange(_LONGEST_SENTENCE) < lengths[:, None]]
    while len(missing := np.flatnonzero(np.bincount(text, minlength=vocabulary) == 0)):
        text[chance.choice(len(text), len(missing), replace=False)] = missing
    return np.split(text, np.cumsum(lengths)[:-1])


def write_resources(folder: Path, real: Sequence[Pronunciation], vocabulary: int, words: int) -> None:
    """`text.txt` as people type it, `lexicon.txt`, and `partial.txt`, which lacks the rarer words."""
    entries = made_up_words(real, vocabulary)
    spellings = np.array([own.word for own in entries], object)
    lines = (" ".join(spellings[own]).capitalize() for own in made_up_sentences(len(entries), words))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "text.txt").write_text("".join(f"{line}.\n" for line in lines), encoding="utf-8")
    for name, share in (("lexicon", 1), ("partial", _LEAST_LISTED)):
        listed = (f"{own.word} {' '.join(own.units)}\n" for own in entries[: int(share * len(entries))])
        (folder / f"{name}.txt").write_text("".join(listed), encoding="utf-8")
