"""The mapping of a target language's units to a source's, by the features of their IPA."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from gleaner_engine.errors import InputError
from gleaner_engine.language.ipa import Segments, distance, unaccented
from gleaner_engine.language.triphones import triphones

Units = tuple[str, ...]

_RARE_SHARE, _RARITY = 0.1, 2.75
"""A unit with less than this share of an average one's count was barely learned, and counts as farther."""
_SPARE_SEGMENT = 3.0
"""What it costs to use a unit for its first sound alone, as when a source has only `aɪ` for `a`."""


@dataclass(frozen=True)
class Match:
    units: Units
    """The source's. There are none for a unit that is silent."""
    distance: float


def map_units(
    target: Mapping[str, Segments],
    source: Mapping[str, Segments],
    words: Iterable[Sequence[str]],
    chosen: Mapping[str, Units],
    name: str,
) -> dict[str, Match]:
    """The nearest source unit to each sound of each target unit, but where the user has `chosen`.

    `words` are the source's, in its units. They show which units it has heard enough of.
    """
    if not (sounded := {unit: own for unit, own in source.items() if own}):
        raise InputError(f"No unit of the source {name} has a known sound. Train it with --phone-map.")
    for unit, units in chosen.items():
        if unknown := [own for own in units if own not in source]:
            raise InputError(
                f"The phone map gives {name}={unknown[0]} for {unit!r}, but that source has no such unit. "
                f"It has: {' '.join(source)}."
            )
    counts = Counter(chain.from_iterable(words))
    ranked = sorted(sounded, key=lambda unit: (-counts[unit], not unit.isascii(), unit))
    rare = {unit for unit in sounded if counts[unit] < _RARE_SHARE * counts.total() / len(sounded)}

    def nearest(wanted: Segments) -> tuple[str, float]:
        best = min(ranked, key=lambda own: _apart(wanted, sounded[own]) + _RARITY * (own in rare))
        return best, _apart(wanted, sounded[best])

    def match(unit: str, wanted: Segments) -> Match:
        if (units := chosen.get(unit, chosen.get(unaccented(unit)))) is not None:
            return Match(units, 0.0)
        whole = [nearest(wanted)] if wanted else []
        pieces = [nearest((segment,)) for segment in wanted]
        found = min(whole, pieces, key=lambda own: sum(cost for _, cost in own))
        return Match(tuple(own for own, _ in found), round(sum(cost for _, cost in found), 2))

    return {unit: match(unit, wanted) for unit, wanted in target.items()}


def polyphone_coverage(target: Counter[Units], source: Iterable[Sequence[str]]) -> float:
    """The share of the target's triphones, as often as they occur, that some word of the source has.

    Both are words in the source's units, the target's with their counts. A word's edge counts as a context.
    """
    known = set(chain.from_iterable(map(triphones, source)))
    found = sum(count * sum(own in known for own in triphones(word)) for word, count in target.items())
    return found / max(sum(count * len(word) for word, count in target.items()), 1)


def _apart(wanted: Segments, own: Segments) -> float:
    if len(own) < len(wanted):
        return float("inf")
    return sum(map(distance, wanted, own)) + _SPARE_SEGMENT * (len(own) - len(wanted))
