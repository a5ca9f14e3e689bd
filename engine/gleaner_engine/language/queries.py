"""Search queries that find more text like a project's: phrases of its topics, with phrases of its style."""

import random
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from gleaner_engine.arrays import Ints
from gleaner_engine.corpus.unspaced import join_words
from gleaner_engine.language.counting import count_ngrams
from gleaner_engine.language.ngram import SPECIAL_SYMBOLS
from gleaner_engine.language.text import Sentences, Text, joined, text_of

_TOPIC_PHRASES, _STYLE_PHRASES = 784, 400
"""As many as the multi-pass paper has."""
_STOP_SHARE, _MOST_STOP_WORDS = 0.45, 150
"""No list suits every language. The commonest words, which make up this share of the text, stand in."""

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Queries:
    topic: list[str]
    style: list[str]
    """Both have the most frequent first."""

    def shuffled(self, count: int) -> list[str]:
        """Distinct random pairs of a style phrase and a topic phrase, each in quotation marks."""
        styles, topics = ([f'"{own}"' for own in phrases] or [""] for phrases in (self.style, self.topic))
        pairs = len(styles) * len(topics) if self.style or self.topic else 0
        drawn = (divmod(own, len(topics)) for own in random.Random(0).sample(range(pairs), min(count, pairs)))
        return [f"{styles[style]} {topics[topic]}".strip() for style, topic in drawn]


def queries_for(transcripts: Sentences, texts: Sentences) -> Queries:
    """Topics come from all the text, and have no stop word or number. Style comes from what was spoken."""
    spoken = text_of(transcripts)
    written = joined([spoken, text_of(texts)])
    counts = written.counts
    commonest = sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_STOP_WORDS]
    covered, enough = accumulate(counts[word] for word in commonest), _STOP_SHARE * counts.total()
    stop_words = {word for word, so_far in zip(commonest, covered, strict=True) if so_far <= enough}
    plain = {word for word in counts if not any(map(str.isdigit, word))}
    topic = _frequent(written, plain - stop_words, counts, _TOPIC_PHRASES)
    style = _frequent(spoken, plain.difference(*topic), counts, _STYLE_PHRASES)
    return Queries(list(map(join_words, topic)), list(map(join_words, style)))


def _frequent(text: Text, allowed: Set[str], words: Counter[str], most: int) -> list[Phrase]:
    """The most frequent 4-grams, and the 3-grams that are not within those. Commoner words break ties."""
    symbols = (*SPECIAL_SYMBOLS, *sorted(allowed))
    orders = count_ngrams(text, symbols, 4)
    # The count of each n-gram's rarest word, which is 0 if it has one that is not allowed.
    rarest = [np.array([words[own] * (own in allowed) for own in symbols], np.int32)]
    for own in orders[1:]:
        rarest.append(np.minimum(rarest[-1][own.history], rarest[0][own.symbol]))

    def best(length: int, how_many: int) -> dict[Phrase, tuple[int, int]]:
        own, least = orders[length - 1], rarest[length - 1]
        entries: Ints = np.flatnonzero(least)
        merit = own.count[entries].astype(np.int64) << 32 | least[entries]
        entries = entries[np.argsort(-merit, kind="stable")[:how_many]]
        ranks, columns = zip((-own.count[entries]).tolist(), (-least[entries]).tolist(), strict=True), []
        for own in orders[length - 1 :: -1]:
            columns.append([symbols[symbol] for symbol in own.symbol[entries].tolist()])
            entries = own.history[entries]
        return dict(zip(zip(*reversed(columns), strict=True), ranks, strict=True))

    fours = best(4, most // 2)
    within = {part for phrase in fours for part in (phrase[1:], phrase[:-1])}
    found = fours | {own: rank for own, rank in best(3, 2 * most).items() if own not in within}
    return sorted(found, key=lambda own: (found[own], own))[:most]
