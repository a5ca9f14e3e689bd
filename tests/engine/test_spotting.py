"""Rivals from lattices, the alternatives that they make, and finding words among them."""

import numpy as np
import pytest

from gleaner_engine.corpus.utterance import Pronunciation, Span, Utterance
from gleaner_engine.language.kneser_ney import estimate
from gleaner_engine.search.given import given_recognizer
from gleaner_engine.search.rivals import alternatives
from gleaner_engine.search.spotting import matches, places, proxies, with_unseen
from gleaner_engine.selection.confidence import best_hypothesis, with_rivals
from gleaner_engine.selection.contradictions import worst_stretch
from gleaner_engine.transcript import Hypothesis, Rival, Token
from tests.engine.test_confusion import WEIGHTS, lattice_of

LINE = Utterance(Span("0" * 64, 0, 1000, 2000), "a.wav")


def heard(*words, rivals=()):
    """Each word lasts 100 ms, and is half sure."""
    tokens = (Token(word, tuple(word), 100 * n, 100 * n + 100, 0.5) for n, word in enumerate(words))
    return Hypothesis(LINE, tuple(tokens), 0.5, rivals=tuple(Rival(*own) for own in rivals))


def test_rivals_are_the_other_words_of_all_lattices_with_their_mean_posterior():
    words = tuple(Pronunciation(word, (word,)) for word in "abc")
    ours = lattice_of([0, 500], [(0, 1, 0, 0.0), (0, 1, 1, 2 * np.log(3))], words)
    theirs = lattice_of(
        [0, 480], [(0, 1, label, 2 * np.log(share)) for label, share in enumerate((2, 4, 4))], words
    )
    found = with_rivals(best_hypothesis(LINE, ours, WEIGHTS), [(ours, WEIGHTS), (theirs, WEIGHTS)])
    assert (found.text, found.rivals) == ("a", (Rival("b", 1000, 1500, 0.25), Rival("c", 1000, 1480, 0.125)))


def test_alternatives_replace_split_and_join_words_and_share_only_their_doubt():
    rivals = [("bad", 0, 100, 0.3), ("in", 100, 160, 0.2), ("to", 160, 200, 0.2), ("cannot", 200, 400, 0.1)]
    found = alternatives(heard("bed", "into", "can", "not", rivals=[*rivals, ("uh", 400, 450, 0.3)]))
    assert [(own.text, own.first, own.count) for own in found] == [
        ("bad", 0, 1),
        ("in to", 1, 1),
        ("cannot", 2, 2),
    ]
    many = alternatives(heard("a", rivals=[(letter, 0, 100, 0.1) for letter in "bcdefghij"]))
    assert len(many) == 5 and sum(own.probability for own in many) < 0.5


@pytest.mark.parametrize(
    ("word", "place"),
    [
        ("mwana", ("mwana", 0, 100, True)),
        ("mwese", ("mwese", 0, 100, False)),
        ("okondzi", ("okó ndzi", 100, 300, True)),
        ("okó ndzi", ("okó ndzi", 100, 300, True)),
        ("mwanda", ("mwana", 0, 100, True)),
        ("東京都", ("東京都", 300, 600, True)),
        ("oka", None),
    ],
)
def test_a_word_is_found_among_rivals_in_pieces_and_nearly_spelled(word, place):
    line = heard("mwana", "okó", "ndzi", *"東京都", rivals=[("mwese", 0, 100, 0.1)])
    found = places(matches(line, proxies(word, "aoódnmw")))
    assert [(own["heard"], 1000 * own["start"], 1000 * own["end"], own["is_written"]) for own in found] == [
        place
    ] * bool(place)


def test_the_exact_word_outranks_other_accents_and_those_outrank_other_letters():
    weights = proxies("okondzi", "aoó")
    assert weights["okondzi"] > weights["ókóndzi"] > weights["akondzi"] > 0
    assert list(weights.values()) == sorted(weights.values(), reverse=True)


@pytest.mark.parametrize("seed", range(5))
def test_the_worst_stretch_is_the_largest_of_all_sums(seed):
    excess = np.random.default_rng(seed).normal(-0.3, 1, 30)
    total, start, end = max((excess[a:b].sum(), a, b) for a in range(30) for b in range(a + 1, 31))
    assert worst_stretch(excess, np.arange(30) // 4) == (
        pytest.approx(total),
        list(range(start // 4, (end - 1) // 4 + 1)),
    )


def test_a_given_system_votes_for_silence_where_it_was_run_and_abstains_elsewhere():
    silent, elsewhere = (Utterance(Span(own * 64, 0, 0, 900), "b.wav") for own in "12")
    spoken = Hypothesis(LINE, (Token("a", (), 1100, 1300, 0.0),), 0.0)
    given = given_recognizer([spoken, Hypothesis(silent, (), 0.0)], estimate([()], (), 1))
    lattices = given.recognize([own.span for own in (LINE, silent, elsewhere)], None)
    assert [(own.best_words(given.weights), own.node_ms[-1]) for own in lattices] == [
        (["a"], 1000),
        ([], 900),
        ([], 0),
    ]


def test_a_word_that_no_text_had_is_likelier_once_someone_asks_for_it():
    line, weights = heard("mwana", "mwese"), proxies("mwana", "")
    [seen], [unseen] = (matches(with_unseen(line, known), weights) for known in ({"mwana"}, {"mwese"}))
    assert unseen.score > seen.score
