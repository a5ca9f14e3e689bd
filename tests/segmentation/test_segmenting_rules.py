"""Each rule on planted data, with no model."""

import itertools

import numpy as np
import pytest

from gleaner_engine.corpus.normalising import normalise
from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.recipes.segmenting_parameters import SegmentingParameters
from gleaner_engine.segmentation import rough
from gleaner_engine.segmentation.as_typed import pieces_as_typed
from gleaner_engine.segmentation.matching import left_out, matched
from gleaner_engine.segmentation.speakers import cluster_speakers
from gleaner_engine.segmentation.splitting import Word, splits
from gleaner_engine.segmentation.word_times import ctc_words

DEFAULTS = SegmentingParameters()


def spoken(words, pauses=None, start_ms=0, word_ms=500):
    timed = []
    for place, word in enumerate(words):
        start_ms += (pauses or {}).get(place, 0)
        timed.append(Word(word, start_ms, start_ms := start_ms + word_ms))
    return timed


@pytest.mark.parametrize(
    ("pauses", "word_ms", "changes", "places"),
    [
        ({15: 400, 20: 600}, 500, {}, [20]),
        ({13: 400, 26: 600}, 500, {}, [13, 26]),
        ({20: 290}, 500, {}, []),
        ({20: 290}, 500, {"split_pause": 0.2}, [20]),
        ({10: 900, 20: 300}, 500, {}, [20]),
        ({10: 900, 20: 300}, 500, {"segment_seconds": 4}, [10, 20]),
        ({7: 900}, 1000, {}, []),
        ({7: 900}, 1000, {"segment_words": 7}, [7]),
    ],
)
def test_the_longest_pause_that_leaves_enough_is_split_first(pauses, word_ms, changes, places):
    words = spoken(["a"] * 40, pauses, word_ms=word_ms)
    assert splits(Span("", 0, 0, words[-1].end_ms), words, SegmentingParameters(**changes)) == places


@pytest.mark.parametrize("phrases", [1, 40, 320])
def test_planted_speakers_are_found_however_long_they_speak(phrases):
    random = np.random.default_rng(0)
    means, truth, statistics = random.normal(0, 2, (4, 19)), random.integers(4, size=phrases), []
    for speaker in truth:
        frames = np.column_stack([np.ones(300), means[speaker] + random.normal(0, 1, (300, 19))])
        statistics.append(frames.T @ frames)
    labels = cluster_speakers(np.array(statistics), DEFAULTS.speaker_penalty)
    assert len(set(labels)) == len(set(truth)) == len(set(zip(labels, truth, strict=True)))


SENTENCES = [[f"{letter}word{number}" for number in range(6)] for letter in "abcde"]
A, B, C, D, E = SENTENCES


@pytest.mark.parametrize(
    ("heard", "written", "kept"),
    [
        ([A, B, C], [A, B, C], [A, B, C]),
        ([A, B, C], [A, C], [A, C]),
        ([A, B, C, E], [D, A, B, C, D, E], [A, B, C, E]),
        ([A, C], [D, A, B, C, E], [A, C]),
        ([A, D, C], [A, B, C], [A, C]),
        ([A, B[:3] + D[:3] + B[3:], C], [A, B, C], [A, C]),
        ([A, B[:2] + B[4:], C], [A, B, C], [A, C]),
        ([[*A[:5], "aword"], ["bwort0", *B[1:]]], [A, B], [A, B]),
        ([A, [], B], [A, B], [A, B]),
        ([D, E], [A, B], []),
    ],
)
def test_what_does_not_match_is_left_out(heard, written, kept):
    passages = [
        (Utterance(Span("", 0, 10_000 * n, 10_000 * n + 5000), "a.wav"), spoken(words, start_ms=10_000 * n))
        for n, words in enumerate(heard)
    ]
    text = [word for sentence in written for word in sentence]
    pieces = matched(passages, text, DEFAULTS)
    assert [list(piece.words) for piece in pieces] == kept
    assert [piece.text[0] for piece in pieces] == [heard[p.span.start_ms // 10_000][0][0] for p in pieces]
    warning = left_out(Utterance(Span("", 0, 0, 50_000), "a.wav", None, " ".join(text)), pieces)
    missing = 6 * (len(written) - len(kept))
    assert warning.startswith(f"{missing} of") if missing else warning is None


def test_pieces_are_found_as_they_were_typed():
    typed = 'Well, "YES."\n[laughs loudly] Yes [coughs] indeed!\nNot said. 你好。「再见」 a/b'
    pieces = ["well yes", "yes indeed", "你 好", "再 见", "b"]
    assert pieces_as_typed(typed, normalise, pieces) == [
        'Well, "YES."',
        "Yes [coughs] indeed!",
        "你好。",
        "「再见」",
        "b",
    ]


def test_forward_backward_sums_over_every_path():
    likelihoods, units, rate = (
        np.random.default_rng(0).uniform(size=(4, 3)),
        np.array([0, 1, 2, 1, 0, 2, 1]),
        0.5,
    )
    low, band = np.array([0, 0, 1, 2]), 5
    moves = {0: 1 - rate * 0.95, 1: rate * 0.9, 2: rate * 0.05}
    occupancy = np.zeros((4, 3))
    for path in itertools.product(range(band), *(range(own, own + band) for own in low)):
        weight = np.prod([moves.get(after - before, 0) for before, after in itertools.pairwise(path)])
        visited = (np.arange(4), units[list(path[1:])])
        occupancy[visited] += weight * likelihoods[visited].prod()
    found, _ = rough.forward_backward(likelihoods, units, low, band, rate)
    np.testing.assert_allclose(found, occupancy / occupancy.sum(axis=1, keepdims=True))


def test_ctc_finds_planted_letters_even_one_that_it_lacks():
    log_probs = np.full((100, 4), -9, np.float32)
    outputs = np.zeros(100, int)
    outputs[[10, 14, 18, 30, 60, 66]] = [2, 2, 3, 1, 3, 2]
    log_probs[np.arange(100), outputs] = 0
    first, second = ctc_words(Utterance(Span("", 0, 5000, 7000), "a", None, "aab bx"), log_probs, "ab")
    assert [(own.phone, own.start_ms, own.end_ms) for own in (*first.phones, *second.phones)] == [
        ("a", 5130, 5250),
        ("a", 5250, 5330),
        ("b", 5330, 5450),
        ("b", 6130, 6270),
        ("x", 6270, 6410),
    ]
    assert ctc_words(Utterance(Span("", 0, 0, 60), "a", None, "aab"), log_probs[:3], "ab") == ()
