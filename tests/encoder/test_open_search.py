"""The open vocabulary is a distribution, and the CTC search finds what enumerating every path finds."""

from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest

from gleaner_engine.acoustic.ctc_head import BLANK, CtcHead
from gleaner_engine.features.encoder.frozen import FrozenEncoder
from gleaner_engine.language.open_vocabulary import estimate_open_vocabulary
from gleaner_engine.search.ctc import CtcRecognizer
from gleaner_engine.search.lattice import NO_WORD, Weights

SENTENCES = [line.split() for line in ("ab a", "a ab b", "ba ab a", "abb", "a ab", "bab a ab")]


def recognizer(sentences, alphabet, word_list=(), **options):
    outputs = 2 + len(alphabet)
    kernels, biases = (np.zeros((1, 1, 1)), np.zeros((outputs, 1, 1))), (np.zeros(1), np.zeros(outputs))
    head = CtcHead(tuple(alphabet), np.zeros(1), np.ones(1), kernels, biases)
    vocabulary = estimate_open_vocabulary(sentences, word_list)
    return CtcRecognizer(FrozenEncoder("unused", "", 1, 1), (head,), vocabulary, **options)


def word_probability(lm, history, word):
    known = np.exp(-lm.words.costs([*history, word])[-2]) if word in lm.words.ids else 0
    unknown = np.exp(-lm.words.costs([*history, "<unk>"])[-2])
    spelled = np.exp(-lm.spelling.costs(f"{word} ")[:-1].sum())
    in_text = np.exp(-lm.text.costs(" ".join([*history, word, ""]))[-len(word) - 2 : -1].sum())
    return (1 - lm.text_share) * (known + unknown * spelled) + lm.text_share * in_text


def sentence_cost(lm, words):
    cost = -sum(np.log(word_probability(lm, words[:place], word)) for place, word in enumerate(words))
    return cost + lm.words.costs(words)[-1] - np.log(1 - lm.text_share)


def spoken(frames, alphabet):
    """Log-probabilities that are nearly sure of each frame's output; `_` is the blank."""
    outputs = ["_", " ", *alphabet]
    probabilities = np.full((len(frames), len(outputs)), 1e-4 / len(outputs))
    probabilities[np.arange(len(frames)), [outputs.index(frame) for frame in frames]] = 1 - 1e-4
    return np.log(probabilities)


def paths(lattice, weights):
    """The lowest cost of each string of words in a lattice."""
    reaching = [{} for _ in lattice.node_ms]
    reaching[0][()] = 0.0
    arcs = zip(lattice.source, lattice.target, lattice.label, lattice.costs(weights), strict=True)
    for source, target, label, cost in arcs:
        for words, so_far in reaching[source].items():
            longer = words if label == NO_WORD else (*words, lattice.words[label].word)
            reaching[target][longer] = min(reaching[target].get(longer, np.inf), so_far + cost)
    return reaching[-1]


@pytest.mark.parametrize("word_list", [(), ("abb", "bb", "ba")])
@pytest.mark.parametrize("history", [(), ("a",), ("a", "ab"), ("bbb",)])
def test_all_words_and_the_end_sum_to_at_most_one(history, word_list):
    lm = estimate_open_vocabulary(SENTENCES, word_list)
    listed = [np.exp(-lm.words.costs([*history, word])[-2]) for word in lm.words.symbols[2:]]
    end = np.exp(-lm.words.costs(history)[-1])
    assert sum(listed) + end == pytest.approx(1, abs=1e-5)
    words = ("".join(letters) for length in range(1, 8) for letters in product("ab", repeat=length))
    total = sum(word_probability(lm, history, word) for word in words) + (1 - lm.text_share) * end
    assert 0.5 < total <= 1  # The rest goes to longer words and unknown characters.


def test_a_listed_word_is_likelier_than_it_would_be_unlisted():
    plain, helped = estimate_open_vocabulary(SENTENCES), estimate_open_vocabulary(SENTENCES, ["bbaa"])
    assert word_probability(helped, (), "bbaa") > 3 * word_probability(plain, (), "bbaa") > 0


@pytest.mark.parametrize("seed", range(6))
def test_search_agrees_with_enumeration(seed):
    weights = Weights(lm_weight=0.7, word_penalty=-1.0, unit_penalty=-1.5)
    search = recognizer(SENTENCES, "ab", weights=weights, beam=1e3, most_tokens=2000, lattice_beam=1e3)
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.full(4, 0.5), size=6))
    acoustic = {}
    for outputs in product(range(4), repeat=len(log_probs)):
        words = tuple("".join("_ ab"[o] for o, _ in groupby(outputs) if o != BLANK).split())
        acoustic[words] = min(acoustic.get(words, np.inf), -log_probs[range(len(outputs)), outputs].sum())
    expected = {
        words: cost / 0.7 + sentence_cost(search.vocabulary, words) - len(words) - 1.5 * len("".join(words))
        for words, cost in acoustic.items()
    }
    lattice = search.search(log_probs)
    found = paths(lattice, weights)
    best = min(expected, key=expected.get)
    assert tuple(lattice.best_words(weights)) == best
    assert found[best] == pytest.approx(expected[best], abs=1e-3)
    assert len(found) > 0.8 * len(expected)  # A word keeps only its best start, which loses a few strings.
    assert all(found[words] >= expected[words] - 1e-3 for words in found)


def test_words_have_their_times_and_pauses_lie_between():
    search = recognizer(SENTENCES, "ab")
    lattice = search.search(spoken(20 * "_" + "a_b_b" + 10 * "_" + " " + 14 * "_" + "b_a_a" + 20 * "_", "ab"))
    arcs = lattice.best_path(search.weights)
    assert [lattice.words[label].units for label in lattice.label[arcs]] == [tuple("abb"), tuple("baa")]
    assert lattice.node_ms[lattice.source[arcs]] == pytest.approx([400, 1000], abs=80)
    assert lattice.node_ms[lattice.target[arcs]] == pytest.approx([500, 1100], abs=80)


@pytest.mark.parametrize("frames", [1, 2, 60])
def test_posteriors_sum_to_one_at_every_moment(frames):
    search = recognizer(SENTENCES, "abc")
    log_probs = np.log(np.random.default_rng(frames).dirichlet([3, 0.1, 0.1, 0.1, 0.1], frames) + 1e-9)
    lattice = search.search(log_probs, duration_ms=20 * frames - 7)
    assert (lattice.source < lattice.target).all() and (np.diff(lattice.target) >= 0).all()
    assert lattice.node_ms[[0, -1]].tolist() == [0, 20 * frames - 7]
    start, end = lattice.node_ms[lattice.source], lattice.node_ms[lattice.target]
    posteriors = lattice.posteriors(search.weights)
    for moment in range(0, 20 * frames - 7, 10):
        assert posteriors[(start <= moment) & (moment < end)].sum() == pytest.approx(1)


def test_silence_has_no_words_even_with_the_narrowest_beam():
    search = replace(recognizer(SENTENCES, "ab"), most_tokens=1)
    assert search.search(spoken(50 * "_", "ab")).best_words(search.weights) == []


def test_a_script_with_thousands_of_characters_and_no_spaces():
    random = np.random.default_rng(0)
    alphabet = [chr(0x4E00 + index) for index in range(3000)]
    search = recognizer([["".join(random.choice(alphabet, 20))] for _ in range(300)], alphabet)
    said = "".join(random.choice(alphabet, 150))
    lattice = search.search(spoken("__".join(said), alphabet))
    assert lattice.best_words(search.weights) == [said]
