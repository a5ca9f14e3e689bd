"""Confusion network combination, on lattices whose votes can be counted by hand."""

from itertools import pairwise

import numpy as np
import pytest

from gleaner_engine.corpus.utterance import Pronunciation
from gleaner_engine.search.combination import EVEN_VOTE, Ballot, Voting
from gleaner_engine.search.lattice import NO_WORD, Lattice, Weights, empty_lattice
from gleaner_engine.search.tuning import tune_voting


def ballot(text, times=None):
    """One sure path. Each word takes 100 ms unless `times` gives the nodes', and `_` is a pause."""
    said = text.split()
    words = tuple(Pronunciation(word, tuple(word)) for word in dict.fromkeys(said) if word != "_")
    ids = {word.word: number for number, word in enumerate(words)}
    arcs, costs = np.arange(len(said), dtype=np.int32), np.zeros(len(said), np.float32)
    node_ms = np.array(times or range(0, 100 * len(said) + 1, 100), np.int32)
    labels = np.array([ids.get(word, NO_WORD) for word in said], np.int32)
    return Ballot(Lattice(words, node_ms, arcs, arcs + 1, labels, costs + 1, costs), EVEN_VOTE)


def outcome(ballots, shares=None, weights=EVEN_VOTE):
    lattice = Voting(shares or (1.0,) * len(ballots), weights).combine(ballots, lambda _: ())
    arcs = lattice.best_path(weights)
    times = zip(lattice.node_ms[lattice.source[arcs]], lattice.node_ms[lattice.target[arcs]], strict=True)
    return " ".join(lattice.best_words(weights)), lattice.posteriors(weights)[arcs], list(times)


def test_three_systems_that_each_make_another_mistake_are_right_together():
    words, posteriors, times = outcome([ballot("a x c _ d"), ballot("a b _ _ d"), ballot("a b c y d")])
    assert words == "a b c d"
    np.testing.assert_allclose(posteriors, [1, 2 / 3, 2 / 3, 1], atol=1e-5)
    assert times == [(0, 100), (100, 200), (200, 300), (400, 500)]


def test_shares_and_the_word_penalty_decide_close_votes():
    ballots = [ballot("a b _"), ballot("a x c")]
    assert outcome(ballots, (3.0, 2.0))[0] == "a b"
    assert outcome(ballots, (2.0, 3.0))[0] == "a x c"
    assert outcome(ballots, (3.0, 2.0), Weights(1.0, word_penalty=-0.5))[0] == "a b c"


def test_a_word_far_away_is_no_vote_for_its_namesake():
    assert (
        outcome(
            [ballot("a _", [0, 100, 2000]), ballot("_ a", [0, 1900, 2000]), ballot("b _", [0, 100, 2000])]
        )[0]
        == ""
    )


def test_hearing_silence_is_a_vote_and_not_having_listened_is_none():
    silent, absent = Ballot(empty_lattice(100), EVEN_VOTE), Ballot(empty_lattice(0), EVEN_VOTE)
    assert outcome([absent, ballot("a"), absent])[:2] == ("a", pytest.approx(1))
    assert outcome([silent, ballot("a"), silent])[0] == outcome([silent, absent])[0] == ""
    assert outcome([ballot("a"), silent, ballot("a")])[:2] == ("a", pytest.approx(2 / 3))


@pytest.mark.parametrize("seed", range(20))
def test_winning_words_take_time_in_turn_within_the_audio(seed):
    random = np.random.default_rng(seed)
    ballots = [
        ballot(
            " ".join(random.choice(list("ab_"), 8)),
            [0, *np.sort(random.choice(range(1, 60), 7, False)) * 10, 600],
        )
        for _ in range(3)
    ]
    _, _, times = outcome(ballots, weights=Weights(1.0, word_penalty=-1.0))
    assert times and all(0 <= start < end <= 600 for start, end in times)
    assert all(one[1] <= other[0] for one, other in pairwise(times))


def test_tuning_lets_one_good_voter_outweigh_two_poor_ones():
    good, poor = [ballot("a b c d")] * 3, [ballot("a x y d")] * 3
    voting = tune_voting([poor, good, poor], [list("abcd")] * 3, 0.5)
    assert outcome([poor[0], good[0], poor[0]], voting.shares, voting.weights)[0] == "a b c d"
