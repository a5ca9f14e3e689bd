"""From a hypothesis's rivals to alternatives: what a person might write in place of its words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gleaner_engine.corpus.unspaced import join_words
from gleaner_engine.transcript import Hypothesis, Rival, Token

_MOST_FOR_A_WORD = 5
_FLATTENING, _UNLISTED = 0.5, 0.3
"""A word's doubt is shared by its rivals' flattened posteriors, and by words that the lattice lacks."""
_LARGEST_GAP_MS = 60
_LEAST_PART = 0.5
"""A word goes with a rival only if it has this share of the rival's posterior."""


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    first: int
    count: int
    """It takes the place of `tokens[first : first + count]`."""
    probability: float


def alternatives(hypothesis: Hypothesis) -> list[Alternative]:
    """Likeliest first. A word and its alternatives have at most a probability of 1 between them."""
    tokens = hypothesis.tokens
    covers = {
        rival: [place for place, token in enumerate(tokens) if _holds_middle(rival, token)]
        for rival in hypothesis.rivals
    }
    loose = [rival for rival, places in covers.items() if not places]
    mass = [_UNLISTED] * len(tokens)
    for rival, places in covers.items():
        for place in places:
            mass[place] += rival.posterior**_FLATTENING

    found: dict[tuple[str, int, int], float] = {}
    for rival, places in covers.items():
        if places:
            replaced = tokens[places[0] : places[-1] + 1]
            words = [own.word for own in _with_neighbours(rival, loose, replaced)]
            if words != [token.word for token in replaced]:
                doubt = min((1 - tokens[own].confidence) / mass[own] for own in places)
                key = join_words(words), places[0], len(places)
                found[key] = found.get(key, 0) + doubt * rival.posterior**_FLATTENING
    kept, offered = [], Counter[int]()
    for (text, first, count), probability in sorted(found.items(), key=lambda item: -item[1]):
        if all(offered[place] < _MOST_FOR_A_WORD for place in range(first, first + count)):
            offered.update(range(first, first + count))
            kept.append(Alternative(text, first, count, round(probability, 4)))
    return kept


def _holds_middle(outer: Rival | Token, inner: Rival | Token) -> bool:
    return outer.start_ms <= (inner.start_ms + inner.end_ms) // 2 < outer.end_ms


def _with_neighbours(rival: Rival, loose: Sequence[Rival], replaced: Sequence[Token]) -> list[Rival]:
    """Where a rival is shorter than what it replaces, the words that fill the rest: `a b` for `ab`."""

    def likeliest(beside: Iterable[Rival]) -> list[Rival]:
        return sorted(beside, key=lambda own: -own.posterior)[:1]

    near = [
        own
        for own in loose
        if own.posterior >= _LEAST_PART * rival.posterior
        and any(_holds_middle(token, own) for token in replaced)
    ]
    before = likeliest(own for own in near if abs(own.end_ms - rival.start_ms) <= _LARGEST_GAP_MS)
    after = likeliest(own for own in near if abs(own.start_ms - rival.end_ms) <= _LARGEST_GAP_MS)
    return [*before, rival, *(own for own in after if own not in before)]
