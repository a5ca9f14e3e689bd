"""A language model that gives every string a probability: words, backing off to their spelling.

    P(word | history) = (1 - s) (P_words(word) + P_words(<unk>) P_spelling(word)) + s P_text(word)

The spelling model learns from each distinct word once, so it knows what new words look like. The text
model reads characters across spaces, so it knows how a word's ending shapes the next one's start.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.ngram import (
    ROOT,
    SPECIAL_SYMBOLS,
    UNKNOWN,
    NgramModel,
    NgramTable,
    advance,
    first_at_least,
)

_WORD_ORDER, _SPELLING_ORDER, _TEXT_ORDER = 3, 5, 7
_TEXT_CHARACTERS = 1_000_000
"""The most that a character model learns from. With more text than this, the word model does the work."""
_LARGEST_TEXT_SHARE = 0.5
NOT_A_PREFIX = -1


class OpenTable(NamedTuple):
    """An `OpenVocabulary` as kernels read it, with its known words in a tree of prefixes rooted at 0."""

    words: NgramTable
    spelling: NgramTable
    text: NgramTable
    space: int
    word_share_cost: float
    text_share_cost: float
    first_child: Ints
    character: Ints
    word: Ints
    """The word that each prefix spells, or `UNKNOWN`."""
    prefix_cost: Floats
    """Of all the known words that begin with each prefix, without a history."""


@dataclass(frozen=True, eq=False)
class OpenVocabulary:
    words: NgramModel
    spelling: NgramModel
    text: NgramModel
    """Both are over the same characters, and end each word with a space."""
    text_share: float

    def __post_init__(self) -> None:
        if self.spelling.symbols != self.text.symbols or " " not in self.text.symbols:
            raise ValueError("the character models don't share an alphabet with a space")
        if not 0 < self.text_share < 1:
            raise ValueError("the text model's share is not between 0 and 1")

    @cached_property
    def table(self) -> OpenTable:
        known = {word: index for word, index in self.words.ids.items() if index > UNKNOWN}
        prefixes = sorted({"", *(word[: end + 1] for word in known for end in range(len(word)))})
        prefixes.sort(key=len)
        place = {prefix: index for index, prefix in enumerate(prefixes)}
        parent = np.array([-1, *(place[prefix[:-1]] for prefix in prefixes[1:])])
        word = np.array([known.get(prefix, UNKNOWN) for prefix in prefixes], np.int32)
        mass = np.where(word == UNKNOWN, 0, np.exp(-self.words.cost[1 + word].astype(float)))
        depth_starts = np.searchsorted([len(prefix) for prefix in prefixes], np.arange(len(prefixes[-1]) + 2))
        for start, end in zip(depth_starts[-2:0:-1], depth_starts[:1:-1], strict=True):
            np.add.at(mass, parent[start:end], mass[start:end].copy())
        return OpenTable(
            words=self.words.table,
            spelling=self.spelling.table,
            text=self.text.table,
            space=self.text.ids[" "],
            word_share_cost=-float(np.log1p(-self.text_share)),
            text_share_cost=-float(np.log(self.text_share)),
            first_child=np.searchsorted(parent, np.arange(len(parent) + 1)).astype(np.int32),
            character=np.array([self.text.ids.get(prefix[-1:], UNKNOWN) for prefix in prefixes], np.int32),
            word=word,
            prefix_cost=-np.log(np.maximum(mass, 1e-300)),
        )


def estimate_open_vocabulary(
    sentences: Sequence[Sequence[str]], word_list: Iterable[str] = (), words: NgramModel | None = None
) -> OpenVocabulary:
    """From sentences of words. `word_list` names more words; `words` is a ready word model to use."""
    counts = Counter(word for sentence in sentences for word in sentence)
    listed = set(word_list)
    # Words seen once stand for those not seen yet (Good-Turing), and show how many of them the list has.
    once = [word for word, count in counts.items() if count == 1]
    unlisted = 1 + sum(word not in listed for word in once)
    if words is None:
        words = estimate(sentences, counts.keys() | listed, _WORD_ORDER)
        words = _opened(words, listed, unlisted / (len(once) + 2) if listed else 1.0)
    vocabulary = sorted({*counts, *listed, *words.symbols} - {*SPECIAL_SYMBOLS})
    alphabet = {" ", *"".join(vocabulary)}
    lines = sorted({" ".join(sentence) for sentence in sentences if sentence})
    return OpenVocabulary(
        words=words,
        spelling=_character_model(vocabulary, alphabet, _SPELLING_ORDER),
        text=_character_model(lines, alphabet, _TEXT_ORDER),
        text_share=min(_LARGEST_TEXT_SHARE, 2 * unlisted / max(counts.total(), 1)),
    )


def _character_model(lines: Sequence[str], alphabet: set[str], order: int) -> NgramModel:
    stride = 1 + sum(map(len, lines)) // _TEXT_CHARACTERS
    return estimate((f"{line} " for line in lines[::stride]), alphabet, order)


def _opened(model: NgramModel, listed: set[str], unlisted_share: float) -> NgramModel:
    """Hand what Kneser-Ney spreads evenly over all words to `<unk>` and the listed words instead."""
    even = np.exp(-float(model.cost[1 + UNKNOWN]))  # No word of the text counted as <unk>.
    spread = (
        np.array([symbol in listed for symbol in model.symbols]) * (1 - unlisted_share) / (len(listed) or 1)
    )
    spread[UNKNOWN] = unlisted_share
    change = np.append([0, 0], even * ((len(spread) - len(SPECIAL_SYMBOLS) + 1) * spread[UNKNOWN:] - 1))
    backoff_cost, state = np.zeros(len(model.history)), np.maximum(model.history, ROOT)
    while state.any():
        backoff_cost += np.where(state == ROOT, 0, model.backoff_cost[state])
        state = model.table.shorter[state]
    probability = np.exp(-model.cost.astype(float)) + np.exp(-backoff_cost) * change[model.symbol]
    return replace(model, cost=-np.log(np.maximum(probability, 1e-30)).astype(np.float32))


@inlined
def longer_prefix(table: OpenTable, prefix: int, character: int) -> int:
    if prefix == NOT_A_PREFIX:
        return NOT_A_PREFIX
    end = table.first_child[prefix + 1]
    child = first_at_least(table.character, table.first_child[prefix], end, character)
    return child if child < end and table.character[child] == character else NOT_A_PREFIX


@inlined
def _either(cost: float, other: float) -> float:
    return min(cost, other) - np.log1p(np.exp(-abs(cost - other)))


@inlined
def _mixed(table: OpenTable, known_cost: float, spelled_cost: float, text_cost: float) -> float:
    return _either(
        table.word_share_cost + _either(known_cost, spelled_cost), table.text_share_cost + text_cost
    )


@inlined
def look_ahead(table: OpenTable, prefix: int, spelling_cost: float, text_cost: float) -> float:
    """The cost of all the words that begin with some characters, leaving the word history aside."""
    known_cost = np.inf if prefix == NOT_A_PREFIX else table.prefix_cost[prefix]
    return _mixed(table, known_cost, table.words.cost[1 + UNKNOWN] + spelling_cost, text_cost)


@inlined
def word_cost(
    table: OpenTable, state: int, prefix: int, spelling_cost: float, text_cost: float
) -> tuple[float, int]:
    """A whole word's cost and the word model's next state. The characters' costs include the space."""
    unknown_cost, next_state = advance(table.words, state, UNKNOWN)
    known_cost = np.inf
    if prefix != NOT_A_PREFIX and table.word[prefix] != UNKNOWN:
        known_cost, next_state = advance(table.words, state, table.word[prefix])
    return _mixed(table, known_cost, unknown_cost + spelling_cost, text_cost), next_state
