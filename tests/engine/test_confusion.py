"""Confusion networks, against enumerating every path of small lattices."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax

from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.search.confusion import confusion_network
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights, empty_lattice

WEIGHTS = Weights(lm_weight=2.0, word_penalty=0.3)
WORDS = tuple(Pronunciation(word, tuple(units)) for word, units in zip("abcda", "abcdx", strict=True))


def lattice_of(node_ms, arcs, words=WORDS):
    """`arcs` are (source, target, label, cost)."""
    *ends, cost = zip(*sorted(arcs, key=lambda arc: arc[1]), strict=True)
    columns = (np.array(own, np.int32) for own in (node_ms, *ends))
    return Lattice(words, *columns, np.array(cost, float), np.zeros(len(cost)))


def random_lattice(seed, words=None):
    """Some of its words take no time. With `words`, no two arcs have the same one."""
    random = np.random.default_rng(seed)
    ends = [(node, node + 1) for node in range(7)]
    ends += [(node, min(node + random.integers(1, 4), 7)) for node in random.integers(0, 7, 13)]
    labels = random.permutation(len(ends)) - 1 if words else random.integers(NO_WORD, len(WORDS), len(ends))
    arcs = [(*own, label, random.normal(0, 2)) for own, label in zip(ends, labels, strict=True)]
    return lattice_of(np.cumsum([0, *random.choice([0, 30, 100, 250], 7)]), arcs, words or WORDS)


def every_path(lattice):
    """Each path's words, and its probability."""

    def onward(node):
        if node == len(lattice.node_ms) - 1:
            return [[]]
        return [
            [a, *rest] for a in np.flatnonzero(lattice.source == node) for rest in onward(lattice.target[a])
        ]

    paths = onward(0)
    chances = softmax([-lattice.costs(WEIGHTS)[path].sum() for path in paths])
    said = [[lattice.words[own].word for own in lattice.label[path] if own != NO_WORD] for path in paths]
    return list(zip(said, chances, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_every_path_passes_its_slots_in_order_and_leaves_its_probability_there(seed):
    lattice = random_lattice(seed, tuple(Pronunciation(str(number), ("u",)) for number in range(19)))
    network = confusion_network(lattice, WEIGHTS, least_posterior=0)
    place = {choice.word: number for number, slot in enumerate(network) for choice in slot.choices}
    passing, skipping = Counter(), np.zeros(len(network))
    for words, chance in every_path(lattice):
        slots = [place[word] for word in words]
        assert slots == sorted(set(slots))
        passing.update(dict.fromkeys(words, chance))
        skipping[np.setdiff1d(np.arange(len(network)), slots).astype(int)] += chance
    assert {own.word: own.posterior for slot in network for own in slot.choices} == pytest.approx(passing)
    assert [slot.no_word for slot in network] == pytest.approx(skipping, abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_words_keep_their_expected_counts_and_the_best_path_can_be_read_back(seed):
    lattice = random_lattice(seed)
    network = confusion_network(lattice, WEIGHTS, least_posterior=0)
    expected, found = Counter(), Counter()
    for words, chance in every_path(lattice):
        expected.update({word: count * chance for word, count in Counter(words).items()})
        slots = iter(network)
        assert all(any(word in {own.word for own in slot.choices} for slot in slots) for word in words)
    for slot in network:
        posteriors = {choice.word: choice.posterior for choice in slot.choices}
        assert list(posteriors.values()) == sorted((own.posterior for own in slot.choices), reverse=True)
        assert sum(posteriors.values()) <= 1 + 1e-9
        found.update(posteriors)
    assert found == pytest.approx(expected)
    pruned = confusion_network(lattice, WEIGHTS, least_posterior=2)
    assert [own.word for slot in pruned for own in slot.choices] == lattice.best_words(WEIGHTS)


def test_a_word_gathers_its_timings_and_pronunciations_and_can_outvote_the_best_path():
    arcs = [(0, 3, 1, 0.0), (0, 1, 0, 0.5), (0, 2, 4, 0.6), (1, 3, NO_WORD, 0.0), (2, 3, NO_WORD, 0.0)]
    [slot] = confusion_network(lattice_of([0, 280, 290, 300], arcs), WEIGHTS)
    assert [(own.word, own.units, own.end_ms, own.is_on_best_path) for own in slot.choices] == [
        ("a", ("a",), 280, False),
        ("b", ("b",), 300, True),
    ]


def test_an_empty_lattice_has_no_slots():
    assert confusion_network(empty_lattice(500), WEIGHTS) == []
