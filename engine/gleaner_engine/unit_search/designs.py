"""The designs that are worth a trial: numbers of states, groups of confused units, and joined neighbours."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from gleaner_engine.card import USUAL_STATES, Groups, Joins, UnitSettings
from gleaner_engine.language.ipa import Segments, feature_names, features
from gleaner_engine.language.lexicon import recoding
from gleaner_engine.unit_search.material import PAUSE, Spoken

Confusions = Mapping[tuple[str, str], int]

_CLASS_STATES = {"voiced plosive": 1, "approximant": 2, "vowel": 3, "other": 3, "diphthong": 4, "cluster": 4}
"""The paper's first topology by class, without the two states of each unit that emit nothing."""
_PRIOR_PHONES = 20
"""Steadies the rates of a rare unit."""
_LARGEST_GROUP, _LONGEST_JOIN = 4, 3
_LEAST_JOINED = 30
"""Examples to train a joined unit on."""
_SURPRISE = 1.5
"""Standard deviations by which a unit's errors must stand out, for it to gain or lose a state."""


def with_states(design: UnitSettings, states: Mapping[str, float], most: int) -> UnitSettings:
    """Silence never has fewer than usual: a short one swallows speech."""
    counts = dict(design.states) | {unit: min(max(round(own), 1), most) for unit, own in states.items()}
    counts[PAUSE] = max(counts.get(PAUSE, 0), USUAL_STATES)
    return replace(design, states=tuple(sorted(counts.items())))


def sound_class(sound: Segments) -> str:
    """Nasals, unvoiced plosives and unvoiced fricatives are `other`, as is a unit of unknown sound."""
    each = [dict(zip(feature_names(), features(segment) > 0, strict=True)) for segment in sound]
    if any(has["syl"] for has in each):
        return "diphthong" if each[1:] else "vowel"
    if each[1:]:
        return "cluster"
    if not each or (has := each[0])["nas"]:
        return "other"
    if has["son"] or (has["cont"] and has["voi"]):
        return "approximant"
    if has["delrel"] and not has["cont"]:
        return "cluster"
    return "voiced plosive" if has["voi"] else "other"


def states_by_class(classes: Mapping[str, str], more: int) -> dict[str, int]:
    return {unit: _CLASS_STATES[own] + more for unit, own in classes.items()}


def durations(spoken: Iterable[Spoken]) -> dict[str, list[int]]:
    """The frames of each occurrence of each unit of speech."""
    found = defaultdict(list)
    for own in spoken:
        for unit, frames in zip(own.phones, own.frames.tolist(), strict=True):
            found[unit].append(frames)
    return {unit: frames for unit, frames in found.items() if unit != PAUSE}


def states_by_duration(design: UnitSettings, lengths: Mapping[str, Sequence[int]]) -> dict[str, float]:
    """As many states in all as the design has, shared out by the root of each unit's usual length."""
    counts, roots = (
        [len(own) for own in lengths.values()],
        np.sqrt([np.median(own) for own in lengths.values()]),
    )
    scale = np.dot(counts, design.states_of(lengths)) / np.dot(counts, roots)
    return dict(zip(lengths, (scale * roots).tolist(), strict=True))


def states_by_errors(
    design: UnitSettings, lengths: Mapping[str, Sequence[int]], confusions: Confusions
) -> dict[str, float]:
    """A unit's states are its least length in frames.

    One that is often heard where it wasn't said gains a state, if it is usually long enough. One that is
    often missed loses a state, if it is often too short.
    """
    said, heard = _margins(confusions)
    false_rate = 1 - sum(confusions.get((unit, unit), 0) for unit in heard) / max(heard.total(), 1)
    deletion_rate = sum(confusions.get((unit, PAUSE), 0) for unit in said) / max(said.total(), 1)

    def stands_out(errors: int, chances: int, rate: float) -> bool:
        return errors - rate * chances > _SURPRISE * math.sqrt(chances * rate * (1 - rate))

    refined: dict[str, float] = {}
    for (unit, own), states in zip(lengths.items(), design.states_of(lengths), strict=True):
        short, usual = np.percentile(own, [25, 50])
        is_intrusive = stands_out(heard[unit] - confusions.get((unit, unit), 0), heard[unit], false_rate)
        is_missed = stands_out(confusions.get((unit, PAUSE), 0), said[unit], deletion_rate)
        refined[unit] = states + int(is_intrusive and usual > states) - int(is_missed and short < states)
    return refined


def confused_groups(confusions: Confusions, share: float) -> Groups:
    """Do away with this share of the units, by merging the groups that are most often taken for each other.

    Each group starts with its commonest unit. Units that are never confused stay apart.
    """
    said, _ = _margins(confusions)
    group_of: dict[str, tuple[str, ...]] = {unit: (unit,) for unit in said}
    for _ in range(math.ceil(share * len(said))):
        between: Counter[tuple[tuple[str, ...], ...]] = Counter()
        for pair, count in confusions.items():
            groups = tuple(sorted({group_of[unit] for unit in pair if unit in said}))
            if len(groups) == 2 and len(groups[0] + groups[1]) <= _LARGEST_GROUP:
                between[groups] += count
        if not between:
            break
        size = {group: _PRIOR_PHONES + sum(said[unit] for unit in group) for group in group_of.values()}
        one, other = max(between, key=lambda pair: between[pair] / math.sqrt(size[pair[0]] * size[pair[1]]))
        merged = tuple(sorted(one + other, key=lambda unit: (-said[unit], unit)))
        group_of |= dict.fromkeys(merged, merged)
    return tuple(sorted({group for group in group_of.values() if group[1:]}))


def frequent_joins(spoken: Iterable[Spoken], classes: Mapping[str, str], most: int) -> Joins:
    """Neighbours that are together far more often than by chance, as the letters of a digraph are.

    A vowel never joins a consonant. Such syllables help phone recognition, but cost words, whose
    triphones model them from more data.
    """
    vowels = {unit for unit, own in classes.items() if own in ("vowel", "diphthong")}

    def may_join(parts: list[str]) -> bool:
        return len(parts) <= _LONGEST_JOIN and len({part in vowels for part in parts}) == 1

    words = Counter(word for own in spoken for word in own.words if word != (PAUSE,))
    joins: list[tuple[str, str]] = []
    while len(joins) < most:
        units: Counter[str] = Counter()
        pairs: Counter[tuple[str, str]] = Counter()
        for word, count in words.items():
            for unit in word:
                units[unit] += count
            for pair in pairwise(word):
                pairs[pair] += count
        total = units.total()
        gains = {
            (left, right): count * math.log(count * total / (units[left] * units[right]))
            for (left, right), count in pairs.items()
            if count >= _LEAST_JOINED and may_join(f"{left} {right}".split())
        }
        if max(gains.values(), default=0) <= 0:
            break
        joins.append(max(gains, key=gains.__getitem__))
        join = recoding((), (joins[-1],))
        words = Counter({join(word): count for word, count in words.items()})
    return tuple(joins)


def _margins(confusions: Confusions) -> tuple[Counter[str], Counter[str]]:
    """How often each unit was said, and how often it was heard."""
    said: Counter[str] = Counter()
    heard: Counter[str] = Counter()
    for (truth, guess), count in confusions.items():
        said[truth] += count
        heard[guess] += count
    del said[PAUSE], heard[PAUSE]
    return said, heard
