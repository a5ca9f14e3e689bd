"""Found text: the sentences of it that are in a project's language, and near its domain."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gleaner_engine.language.interpolation import known_costs, mixture_weights
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.ngram import NgramModel

Sentence = tuple[str, ...]

_HELD_OUT_EVERY = 5
_LETTER_ORDER, _DOMAIN_ORDER = 4, 2
_MOST_OWN_SENTENCES = 20_000
_OWN_PERCENTILE = 99
_SHARES = (1, 0.8, 0.6, 0.4, 0.2, 0.1)
"""Of the sentences, nearest first. The one that predicts the project's own text best is kept."""
_LEAST_GAIN = 0.005
"""In log likelihood for each word. Dropping sentences loses their words, so it must gain more than noise."""


@dataclass(frozen=True)
class Sifted:
    kept: list[Sentence]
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

    def sift_each(self, texts: Iterable[Sequence[Sentence]], had: Iterable[Sentence] = ()) -> list[Sifted]:
        """A duplicate is a sentence that came before: in any of these texts, the project's own, or `had`."""
        seen, results = self._own.union(had), []
        for text in texts:
            new = [sentence for sentence in dict.fromkeys(text) if sentence not in seen]
            seen.update(new)
            in_language = list(filter(self.is_in_language, new))
            kept = self._near_domain(in_language)
            results.append(
                Sifted(kept, len(text) - len(new), len(new) - len(in_language), len(in_language) - len(kept))
            )
        return results

    def is_in_language(self, sentence: Sentence) -> bool:
        """Its letters follow each other as the project's do, or all its words are the project's."""
        return self._words.issuperset(sentence) or self._letter_cost(sentence) <= self._most_letter_cost

    @cached_property
    def _letters(self) -> NgramModel:
        lines = [" ".join(sentence) for sentence in self._learned]
        return estimate(lines, set("".join(lines)), _LETTER_ORDER)

    def _letter_cost(self, sentence: Sentence) -> float:
        return float(self._letters.costs(" ".join(sentence)).mean())

    @cached_property
    def _most_letter_cost(self) -> float:
        """In the language, context predicts a letter better than the letters' frequencies alone do.

        With very little to learn from, even the project's own sentences fail that, and they set the limit.
        """
        counts = np.array(list(Counter("".join(" ".join(own) for own in self._learned)).values()))
        entropy = -np.average(np.log(counts / counts.sum()), weights=counts)
        return max(entropy, np.percentile(list(map(self._letter_cost, self._held_out)), _OWN_PERCENTILE))

    def _near_domain(self, sentences: list[Sentence]) -> list[Sentence]:
        """Moore and Lewis's ranking: how much likelier a sentence is in the domain than at large."""
        if len(sentences) < 1 / min(_SHARES):
            return sentences
        inside = estimate(self._learned, {word for own in self._learned for word in own}, _DOMAIN_ORDER)
        # Each half is judged by a sample of the other, which can't have learned it by heart.
        stride = 2 * max(len(sentences) // (2 * len(self._learned)), 1)
        at_large = [estimate(sentences[half::stride], inside.symbols, _DOMAIN_ORDER) for half in (1, 0)]
        distances = [
            (inside.costs(own) - at_large[place % 2].costs(own)).mean() for place, own in enumerate(sentences)
        ]
        ranked, vocabulary = np.argsort(distances, kind="stable"), self._words.union(*sentences)

        def held_out_costs(text: list[Sentence]) -> list[float]:
            return known_costs(estimate(text, vocabulary, _DOMAIN_ORDER + 1), self._held_out).tolist()

        own_costs = held_out_costs(self._learned)

        def cost_with(text: list[Sentence]) -> float:
            both = np.array([own_costs, held_out_costs(text)])
            return -np.log(mixture_weights(both) @ np.exp(-both)).mean()

        nearest = (np.sort(ranked[: round(share * len(ranked))]) for share in _SHARES)
        texts = [[sentences[place] for place in places] for places in nearest]
        costs = np.array(list(map(cost_with, texts)))
        return texts[np.argmax(costs <= costs.min() + _LEAST_GAIN)]
