"""Search queries that find more text like a project's: phrases of its topics, with phrases of its style."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from gleaner_engine.corpus.unspaced import join_words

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


def queries_for(transcripts: Sequence[Phrase], texts: Sequence[Phrase]) -> Queries:
    """Topics come from all the text, and have no stop word or number. Style comes from what was spoken."""
    written = [*transcripts, *texts]
    counts = Counter(word for sentence in written for word in sentence)
    commonest = sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_STOP_WORDS]
    covered, enough = accumulate(counts[word] for word in commonest), _STOP_SHARE * counts.total()
    stop_words = {word for word, so_far in zip(commonest, covered, strict=True) if so_far <= enough}
    plain = {word for word in counts if not any(map(str.isdigit, word))}
    topic = _frequent(written, (plain - stop_words).issuperset, counts, _TOPIC_PHRASES)
    style = _frequent(transcripts, plain.difference(*topic).issuperset, counts, _STYLE_PHRASES)
    return Queries(list(map(join_words, topic)), list(map(join_words, style)))


def _frequent(
    sentences: Sequence[Phrase], is_allowed: Callable[[Phrase], bool], words: Counter[str], most: int
) -> list[Phrase]:
    """The most frequent 4-grams, and the 3-grams that are not within those. Commoner words break ties."""

    def counted(length: int) -> Counter[Phrase]:
        windows = (own[start : start + length] for own in sentences for start in range(len(own) - length + 1))
        return Counter(filter(is_allowed, windows))

    def best(counts: Counter[Phrase], how_many: int) -> list[Phrase]:
        return sorted(counts, key=lambda own: (-counts[own], -min(map(words.__getitem__, own)), own))[
            :how_many
        ]

    fours, threes = counted(4), counted(3)
    kept = Counter({phrase: fours[phrase] for phrase in best(fours, most // 2)})
    for phrase in kept:
        del threes[phrase[1:]], threes[phrase[:-1]]
    return best(kept + threes, most)
