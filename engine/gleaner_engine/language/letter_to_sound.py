"""Pronunciations for words that a lexicon lacks, from a joint-sequence model of the words that it has.

Each letter is paired with the units that it is said with, which may be none. EM finds those pairs
(graphones), and an n-gram over them says how a new word's letters sound among their neighbours.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gleaner_engine.arrays import Floats, Ints
from gleaner_engine.compiled import kernel
from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.language.ngram import END, START_STATE, NgramModel, NgramTable, advance

_ORDER = 6
_ITERATIONS = 8
_BEAM = 24
_MOST_ENTRIES = 60_000
"""A larger lexicon is learned from an even sample."""
_MOST_UNITS = 6
"""For one letter. Two are enough for an alphabet, and a syllabary needs more."""
_FIRST_ODDS = 0.1
"""Of a letter that has one unit too few or too many. EM starts from these."""

Graphone = tuple[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class LetterToSound:
    forwards: NgramModel
    backwards: NgramModel
    """Over the same graphones. It has a second look at the other's best paths."""
    sounds: dict[int, tuple[str, ...]]
    """The units of each of the models' graphones."""
    choices: dict[str, range]
    """The graphones of each letter."""

    def units_of(self, word: str) -> tuple[str, ...]:
        """Nothing if the lexicon never had one of its letters. A new accent or hyphen is passed over."""
        letters = [own for own in _letters(word) if own in self.choices or own.isalnum()]
        if not letters or not self.choices.keys() >= set(letters):
            return ()
        spans = np.array([(self.choices[own].start, self.choices[own].stop) for own in letters])
        paths = _best_paths(self.forwards.table, self.backwards.table, spans).tolist()
        ways = (tuple(unit for graphone in path for unit in self.sounds[graphone]) for path in paths)
        return next(filter(None, ways), ())


def learn_letter_to_sound(entries: Sequence[Pronunciation]) -> LetterToSound:
    words = align_letters(entries[:: 1 + len(entries) // _MOST_ENTRIES])
    graphones = sorted({graphone for word in words for graphone in word})
    names = {graphone: f"{number:09}" for number, graphone in enumerate(graphones)}  # They sort alike.
    model, backwards = (
        estimate(([names[graphone] for graphone in word[::way]] for word in words), names.values(), _ORDER)
        for way in (1, -1)
    )
    choices: dict[str, range] = {}
    for graphone, name in names.items():
        symbol = model.ids[name]
        choices[graphone[0]] = range(choices.get(graphone[0], [symbol])[0], symbol + 1)
    sounds = {model.ids[name]: units for (_, units), name in names.items()}
    return LetterToSound(model, backwards, sounds, choices)


def align_letters(entries: Sequence[Pronunciation]) -> list[list[Graphone]]:
    """Each entry's likeliest graphones. One with too many units, as an abbreviation has, is left out."""
    spelled = [(_letters(entry.word), entry.units) for entry in entries]
    usual = np.percentile([len(units) / len(letters) for letters, units in spelled], 90)
    most = min(max(2, math.ceil(usual)), _MOST_UNITS)
    by_shape = defaultdict(list)
    for letters, units in spelled:
        if len(units) <= most * len(letters):
            by_shape[len(letters), len(units)].append((letters, units))

    letter_ids: dict[str, int] = {}
    run_ids: dict[tuple[str, ...], int] = {}
    grids = [_grid(alike, most, letter_ids, run_ids) for alike in by_shape.values()]
    keys = np.unique(np.concatenate([np.zeros(0, np.int64), *map(np.unique, grids)]))
    grids = [np.searchsorted(keys, grid).astype(np.int32) for grid in grids]
    letter, run = np.divmod(keys, 2**32)
    weights = _FIRST_ODDS ** np.abs(np.array([len(own) for own in run_ids])[run] - 1.0)
    for _ in range(_ITERATIONS):
        counts = np.full(len(keys), 1e-9)
        for grid in grids:
            _expect(grid, weights, counts)
        weights = counts / np.bincount(letter, counts)[letter]
    return [
        [(own, units[start:end]) for own, start, end in zip(letters, cuts, cuts[1:], strict=False)]
        for grid, alike in zip(grids, by_shape.values(), strict=True)
        for (letters, units), cuts in zip(alike, _cuts(grid, np.log(weights)).tolist(), strict=True)
    ]


def _letters(word: str) -> str:
    """Accents are letters of their own, so one that is new on this letter is still known."""
    return unicodedata.normalize("NFD", word)


def _grid(
    alike: Sequence[Graphone], most: int, letter_ids: dict[str, int], run_ids: dict[tuple[str, ...], int]
) -> Ints:
    """Words × letters × first unit × number of units: a key for each graphone that a word could hold."""
    letters = [[letter_ids.setdefault(own, len(letter_ids)) for own in word] for word, _ in alike]
    runs = [
        [
            [run_ids.setdefault(units[start : start + size], len(run_ids)) for size in range(most + 1)]
            for start in range(len(units) + 1)
        ]
        for _, units in alike
    ]
    return 2**32 * np.array(letters, np.int64)[:, :, None, None] + np.array(runs)[:, None]


@kernel
def _expect(grid: Ints, weights: Floats, counts: Floats) -> None:
    """Add each graphone's expected count, by the forward-backward algorithm."""
    _, letters, places, sizes = grid.shape
    for word in grid:
        before, after = np.zeros((letters + 1, places)), np.zeros((letters + 1, places))
        before[0, 0] = after[letters, places - 1] = 1
        for letter in range(letters - 1, -1, -1):
            for start in range(places):
                for size in range(min(sizes, places - start)):
                    weight = weights[word[letter, start, size]]
                    after[letter, start] += weight * after[letter + 1, start + size]
        for letter in range(letters if after[0, 0] > 1e-250 else 0):
            for start in range(places):
                for size in range(min(sizes, places - start)):
                    arriving = before[letter, start] * weights[word[letter, start, size]]
                    before[letter + 1, start + size] += arriving
                    counts[word[letter, start, size]] += (
                        arriving * after[letter + 1, start + size] / after[0, 0]
                    )


@kernel
def _cuts(grid: Ints, log_weights: Floats) -> Ints:
    """Words × (letters + 1): where each letter's units start on the likeliest path, then their end."""
    words, letters, places, sizes = grid.shape
    cuts = np.full((words, letters + 1), places - 1)
    for word in range(words):
        best, came_from = np.full((letters + 1, places), -np.inf), np.zeros((letters + 1, places), np.int64)
        best[0, 0] = 0
        for letter in range(letters):
            for start in range(places):
                for size in range(min(sizes, places - start)):
                    score = best[letter, start] + log_weights[grid[word, letter, start, size]]
                    if score > best[letter + 1, start + size]:
                        best[letter + 1, start + size], came_from[letter + 1, start + size] = score, start
        for letter in range(letters, 0, -1):
            cuts[word, letter - 1] = came_from[letter, cuts[word, letter]]
    return cuts


@kernel
def _best_paths(table: NgramTable, backwards: NgramTable, choices: Ints) -> Ints:
    """Paths × letters, best first. Each letter's graphones run from `choices[:, 0]` up to `choices[:, 1]`."""
    paths, states, costs = np.zeros((1, len(choices)), np.int64), np.full(1, START_STATE), np.zeros(1)
    for letter in range(len(choices)):
        first, width = choices[letter, 0], choices[letter, 1] - choices[letter, 0]
        next_costs, next_states = np.empty(len(costs) * width), np.empty(len(costs) * width, np.int64)
        for way in range(len(next_costs)):
            cost, next_states[way] = advance(table, states[way // width], first + way % width)
            if letter == len(choices) - 1:
                cost += advance(table, next_states[way], END)[0]
            next_costs[way] = costs[way // width] + cost
        kept = np.argsort(next_costs)[:_BEAM]
        paths, states, costs = paths[kept // width], next_states[kept], next_costs[kept]
        paths[:, letter] = first + kept % width
    for path in range(len(paths)):
        state = START_STATE
        for letter in range(len(choices) - 1, -2, -1):
            cost, state = advance(backwards, state, paths[path, letter] if letter >= 0 else END)
            costs[path] += cost
    return paths[np.argsort(costs)]
