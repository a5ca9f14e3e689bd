"""Sentences as arrays of numbers, so that a large text is read once and then counted in kernels."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise

import numpy as np

from gleaner_engine.arrays import Bools, Floats, Ints, offsets

Sentence = tuple[str, ...]
Sentences = Iterable[Sequence[str]]
"""Of words, or of any other symbols. A string is a sentence of characters."""


@dataclass(frozen=True, eq=False)
class Text:
    symbols: tuple[str, ...]
    """Distinct, in no order. Some may not occur."""
    tokens: Ints
    first: Ints
    """Where each sentence starts in `tokens`, and then their end."""

    def __len__(self) -> int:
        return len(self.first) - 1

    def __iter__(self) -> Iterator[Sentence]:
        spelled = np.array(self.symbols, object)[self.tokens]
        return (tuple(spelled[start:end].tolist()) for start, end in pairwise(self.first.tolist()))

    @cached_property
    def counts(self) -> Counter[str]:
        counts = np.bincount(self.tokens, minlength=len(self.symbols)).tolist()
        return Counter({symbol: own for symbol, own in zip(self.symbols, counts, strict=True) if own})

    def only(self, places: Ints | Bools | slice) -> "Text":
        """These sentences, in the order that they have here."""
        is_kept, lengths = np.zeros(len(self), bool), np.diff(self.first)
        is_kept[places] = True
        return Text(self.symbols, self.tokens[np.repeat(is_kept, lengths)], offsets(lengths[is_kept]))

    def numbered(self, ids: Mapping[str, int], other: int) -> Ints:
        """The tokens, by another table."""
        return np.array([ids.get(symbol, other) for symbol in self.symbols], np.int32)[self.tokens]

    def means(self, costs: Floats) -> Floats:
        """For each sentence, from a value for each of its tokens and its end."""
        return np.add.reduceat(costs, self.first[:-1] + np.arange(len(self))) / (np.diff(self.first) + 1)


def text_of(sentences: Sentences) -> Text:
    if isinstance(sentences, Text):
        return sentences
    ids, tokens, first = defaultdict[str, int](count().__next__), array("i"), array("i", [0])
    for sentence in sentences:
        tokens.fromlist([*map(ids.__getitem__, sentence)])
        first.append(len(tokens))
    return Text(tuple(ids), np.frombuffer(tokens, np.int32), np.frombuffer(first, np.int32))


def characters_of(lines: Sequence[str]) -> Text:
    """As `text_of` would give them, with no step of Python for each character."""
    codes = np.frombuffer("".join(lines).encode("utf-32-le"), np.int32)
    is_used = np.bincount(codes) > 0
    symbols = tuple(map(chr, np.flatnonzero(is_used).tolist()))
    return Text(symbols, offsets(is_used)[codes], offsets(list(map(len, lines))))


def joined(texts: Iterable[Text]) -> Text:
    parts = [text_of(()), *texts]
    ids = {own: n for n, own in enumerate(dict.fromkeys(own for text in parts for own in text.symbols))}
    tokens = np.concatenate([text.numbered(ids, 0) for text in parts])
    return Text(tuple(ids), tokens, offsets(np.concatenate([np.diff(text.first) for text in parts])))
