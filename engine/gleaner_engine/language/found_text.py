"""Found text: the sentences of it that are in a project's language, and near its domain."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from gleaner_engine.arrays import Bools, Floats
from gleaner_engine.language.interpolation import known_costs, mixture_weights
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.ngram import NgramModel
from gleaner_engine.language.text import Sentence, Text, characters_of, text_of

_HELD_OUT_EVERY = 5
_LETTER_ORDER, _DOMAIN_ORDER = 4, 2
_MOST_OWN_SENTENCES = 20_000
_OWN_PERCENTILE = 99
_SPELLED_AT_ONCE = 10_000
_SHARES = (1, 0.8, 0.6, 0.4, 0.2, 0.1)
"""Of the sentences, nearest first. The one that predicts the project's own text best is kept."""
_LEAST_GAIN = 0.005
"""In log likelihood for each word. Dropping sentences loses their words, so it must gain more than noise."""


@dataclass(frozen=True)
class Sifted:
    kept: Text
    """In the order that they came in."""
    duplicates: int
    other_language: int
    other_domain: int

    @property
    def counts(self) -> dict[str, int]:
        return vars(self) | {"kept": len(self.kept)}


class Sieve:
    """Judges sentences by the project's own, of which some are held out to set the limits."""

    def __init__(self, own: Iterable[Sentence]) -> None:
        self._own = set(own)
        distinct = sorted(self._own)[:: 1 + len(self._own) // _MOST_OWN_SENTENCES]
        self._held_out = distinct[::_HELD_OUT_EVERY]
        self._learned = [own for place, own in enumerate(distinct) if place % _HELD_OUT_EVERY] or distinct
        self._words = {word for sentence in self._own for word in sentence}

    def sift_each(
        self, texts: Iterable[Collection[Sentence] | Text], had: Iterable[Sentence] = ()
    ) -> list[Sifted]:
        """A duplicate is a sentence that came before: in any of these texts, the project's own, or `had`."""
        seen, results = self._own.union(had), []
        for text in texts:
            new = [sentence for sentence in dict.fromkeys(text) if sentence not in seen]
            seen.update(new)
            in_language = text_of(compress(new, self.are_in_language(new)))
            kept = self._near_domain(in_language)
            results.append(
                Sifted(kept, len(text) - len(new), len(new) - len(in_language), len(in_language) - len(kept))
            )
        return results

    def are_in_language(self, sentences: Sequence[Sentence]) -> Bools:
        """Its letters follow each other as the project's do, or all its words are the project's."""
        are_known = np.fromiter(map(self._words.issuperset, sentences), bool)
        return are_known | (self._letter_costs(sentences) <= self._most_letter_cost)

    @cached_property
    def _spelled(self) -> Text:
        return characters_of(list(map(" ".join, self._learned)))

    @cached_property
    def _letters(self) -> NgramModel:
        return estimate(self._spelled, self._spelled.symbols, _LETTER_ORDER)

    def _letter_costs(self, sentences: Sequence[Sentence]) -> Floats:
        costs = np.empty(len(sentences))
        for first in range(0, len(sentences), _SPELLED_AT_ONCE):
            own = slice(first, first + _SPELLED_AT_ONCE)
            spelled = characters_of(list(map(" ".join, sentences[own])))
            costs[own] = spelled.means(self._letters.text_costs(spelled))
        return costs

    @cached_property
    def _most_letter_cost(self) -> float:
        """In the language, context predicts a letter better than the letters' frequencies alone do.

        With very little to learn from, even the project's own sentences fail that, and they set the limit.
        """
        counts = np.array(list(self._spelled.counts.values()))
        entropy = -np.average(np.log(counts / counts.sum()), weights=counts)
        return float(max(entropy, np.percentile(self._letter_costs(self._held_out), _OWN_PERCENTILE)))

    def _near_domain(self, text: Text) -> Text:
        """Moore and Lewis's ranking: how much likelier a sentence is in the domain than at large."""
        if len(text) < 1 / min(_SHARES):
            return text
        learned, held_out = text_of(self._learned), text_of(self._held_out)
        inside = estimate(learned, learned.symbols, _DOMAIN_ORDER)
        distances = text.means(inside.text_costs(text))
        # Each half is judged by a sample of the other, which can't have learned it by heart.
        stride = 2 * max(len(text) // (2 * len(learned)), 1)
        for half in (0, 1):
            at_large = estimate(text.only(np.s_[1 - half :: stride]), inside.symbols, _DOMAIN_ORDER)
            judged = text.only(np.s_[half::2])
            distances[half::2] -= judged.means(at_large.text_costs(judged))
        ranked, vocabulary = np.argsort(distances, kind="stable"), sorted(self._words.union(text.symbols))

        def held_out_costs(part: Text) -> Floats:
            return known_costs(estimate(part, vocabulary, _DOMAIN_ORDER + 1), held_out)

        own_costs = held_out_costs(learned)

        def cost_with(part: Text) -> float:
            both = np.array([own_costs, held_out_costs(part)])
            return -np.log(mixture_weights(both) @ np.exp(-both)).mean()

        nearest = [ranked[: round(share * len(ranked))] for share in _SHARES]
        costs = np.array([cost_with(text.only(places)) for places in nearest])
        return text.only(nearest[np.argmax(costs <= costs.min() + _LEAST_GAIN)])
