"""A language model that gives every string a probability: words, backing off to their spelling.

    P(word | history) = (1 - s) (P_words(word) + P_words(<unk>) P_spelling(word)) + s P_text(word)

The spelling model learns from each distinct word once, so it knows what new words look like. The text
model reads characters across spaces, so it knows how a word's ending shapes the next one's start.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import inlined, kernel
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
from gleaner_engine.language.text import Sentences, characters_of, text_of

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
        known = sorted(self.words.symbols[len(SPECIAL_SYMBOLS) :])
        spelled, ids = characters_of(known), np.array([self.words.ids[own] for own in known], np.int32)
        parent, letter, word, mass = _prefixes(spelled.tokens, spelled.first, ids, self.words.cost)
        character = np.array(
            [*(self.text.ids.get(own, UNKNOWN) for own in spelled.symbols), UNKNOWN], np.int32
        )
        return OpenTable(
            words=self.words.table,
            spelling=self.spelling.table,
            text=self.text.table,
            space=self.text.ids[" "],
            word_share_cost=-float(np.log1p(-self.text_share)),
            text_share_cost=-float(np.log(self.text_share)),
            first_child=np.searchsorted(parent, np.arange(len(parent) + 1)).astype(np.int32),
            character=character[letter],
            word=word,
            prefix_cost=-np.log(np.maximum(mass, 1e-300)),
        )


def estimate_open_vocabulary(
    sentences: Sentences, word_list: Iterable[str] = (), words: NgramModel | None = None
) -> OpenVocabulary:
    """From sentences of words. `word_list` names more words; `words` is a ready word model to use."""
    text, listed = text_of(sentences), set(word_list)
    counts = text.counts
    # Words seen once stand for those not seen yet (Good-Turing), and show how many of them the list has.
    once = [word for word, count in counts.items() if count == 1]
    unlisted = 1 + sum(word not in listed for word in once)
    if words is None:
        words = estimate(text, counts.keys() | listed, _WORD_ORDER)
        words = _opened(words, listed, unlisted / (len(once) + 2) if listed else 1.0)
    vocabulary = sorted({*counts, *listed, *words.symbols} - {*SPECIAL_SYMBOLS})
    alphabet = {" ", *"".join(vocabulary)}
    some = text.only(np.s_[:: 1 + len(text.tokens) // _TEXT_CHARACTERS])  # A word has at least one.
    lines = sorted({" ".join(sentence) for sentence in some if sentence})
    return OpenVocabulary(
        words=words,
        spelling=_character_model(vocabulary, alphabet, _SPELLING_ORDER),
        text=_character_model(lines, alphabet, _TEXT_ORDER),
        text_share=min(_LARGEST_TEXT_SHARE, 2 * unlisted / max(counts.total(), 1)),
    )


def _character_model(lines: Sequence[str], alphabet: set[str], order: int) -> NgramModel:
    stride = 1 + sum(map(len, lines)) // _TEXT_CHARACTERS
    return estimate(characters_of([f"{line} " for line in lines[::stride]]), alphabet, order)


def _opened(model: NgramModel, listed: set[str], unlisted_share: float) -> NgramModel:
    """Hand what Kneser-Ney spreads evenly over all words to `<unk>` and the listed words instead."""
    even = np.exp(-float(model.cost[1 + UNKNOWN]))  # No word of the text counted as <unk>.
    spread = (
        np.array([symbol in listed for symbol in model.symbols]) * (1 - unlisted_share) / (len(listed) or 1)
    )
    spread[UNKNOWN] = unlisted_share
    change = np.append([0, 0], even * ((len(spread) - len(SPECIAL_SYMBOLS) + 1) * spread[UNKNOWN:] - 1))
    probability = _changed(model.table, model.history, change)
    return replace(model, cost=-np.log(np.maximum(probability, 1e-30)).astype(np.float32))


@kernel
def _changed(table: NgramTable, history: Ints, change: Floats) -> Floats:
    """Each n-gram's probability, if the unigrams' were to change so."""
    probability, reaching = np.empty(len(history)), np.ones(history[-1] + 1)
    for state in range(1, len(reaching)):  # The share of each history that backs off all the way.
        reaching[state] = np.exp(-np.float64(table.backoff_cost[state])) * reaching[table.shorter[state]]
    for entry in range(len(history)):
        own = np.exp(-np.float64(table.cost[entry]))
        probability[entry] = own + reaching[max(history[entry], ROOT)] * change[table.symbol[entry]]
    return probability


@kernel
def _prefixes(letters: Ints, first: Ints, ids: Ints, cost: Floats) -> tuple[Ints, Ints, Ints, Floats]:
    """Of sorted words, shortest first: each one's parent, last letter, word, and words' probability."""
    room = len(letters) + 1
    parent, letter = np.full(room, -1, np.int32), np.full(room, -1, np.int32)
    word, mass = np.full(room, UNKNOWN, np.int32), np.zeros(room)
    unfinished, reached = np.arange(len(ids)), np.zeros(len(ids), np.int32)
    left, last, depth = len(ids), 0, 0
    while left:
        longer, left = unfinished[:left], 0
        for own in longer:
            if first[own] + depth == first[own + 1]:
                word[reached[own]], mass[reached[own]] = ids[own], np.exp(-np.float64(cost[1 + ids[own]]))
                continue
            last += parent[last] != reached[own] or letter[last] != letters[first[own] + depth]
            parent[last], letter[last] = reached[own], letters[first[own] + depth]
            reached[own], unfinished[left], left = last, own, left + 1
        depth += 1
    for prefix in range(last, 0, -1):
        mass[parent[prefix]] += mass[prefix]
    return parent[: last + 1], letter[: last + 1], word[: last + 1].copy(), mass[: last + 1]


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
