"""Sentences as arrays of numbers, so that a large text is read once and then counted in kernels."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise

import numpy as np

from gleaner_engine.arrays import Bools, Floats, Ints, offsets
from gleaner_engine.compiled import kernel
from gleaner_engine.hashing import mixed

Sentence = tuple[str, ...]
Sentences = Iterable[Sequence[str]]
"""Of words, or of any other symbols. A string is a sentence of characters."""
_SPACE, _LINE_END = b" \n"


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


def read_text(data: bytes) -> Text:
    """From UTF-8 with a sentence on each line, and spaces between words."""
    tokens, first, places = _words(np.frombuffer(data + b"\n", np.uint8))
    return Text(tuple(data[start:end].decode() for start, end in places.tolist()), tokens, first)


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


@kernel
def _words(data: Ints) -> tuple[Ints, Ints, Ints]:
    """A `Text`'s arrays, and where each distinct word first starts and ends. It is known by a 64-bit hash."""
    spaces = lines = 0
    for byte in data:
        spaces, lines = spaces + (byte <= _SPACE), lines + (byte == _LINE_END)
    tokens, first = np.empty(spaces, np.int32), np.zeros(lines + 1, np.int32)
    ids, places = {0: 0}, np.empty((spaces, 2), np.int64)
    start, count, sentences, key = 0, 0, 0, 0
    for place, byte in enumerate(data):
        if byte > _SPACE:
            key = mixed(key, byte)
            continue
        if place > start:
            known = len(ids)
            number = ids.get(key)
            if number is None:
                number = ids[key] = known
                places[known - 1, 0], places[known - 1, 1] = start, place
            tokens[count] = number - 1
            count += 1
        if byte == _LINE_END and count > first[sentences]:
            sentences += 1
            first[sentences] = count
        start, key = place + 1, 0
    return tokens[:count], first[: sentences + 1], places[: len(ids) - 1]
