"""The order of review, and the audit's arithmetic."""

import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binomtest

from gleaner_engine.corpus.utterance import Span, Utterance
from gleaner_engine.selection.audit import Audited, audited, error_interval
from gleaner_engine.selection.gain import by_gain
from gleaner_engine.selection.promise import Thresholds
from gleaner_engine.selection.review import AUDIT_EVERY, review_order, varied
from gleaner_engine.transcript import Hypothesis, Token


def said(name, text=None, speaker="a", seconds=3.0, start=0):
    return Utterance(Span(name, 0, start, start + round(1000 * seconds)), name, speaker, text)


def heard(name, text, confidence=0.5, is_familiar=True, **more):
    tokens = tuple(Token(word, tuple(word), 0, 1, confidence) for word in text.split())
    return Hypothesis(said(name, **more), tokens, confidence, is_familiar)


def order(pool, transcribed=()):
    return [own.utterance.audio for own, _ in by_gain(pool, transcribed)]


def random_pool(count):
    draw = random.Random(0)
    texts = (" ".join("".join(draw.choices("abcdefgh", k=4)) for _ in range(4)) for _ in range(count))
    return [heard(str(number), text, draw.random()) for number, text in enumerate(texts)]


@pytest.mark.parametrize(
    "better, merit",
    [
        (heard("better", "mana tolo", 0.3), "doubtful"),
        (heard("better", "mana tolo", seconds=2), "doubtful"),
        (heard("better", "xuqe zwiv"), "rare-phones"),
        (heard("better", "tona malo"), "unseen-words"),
        (heard("better", "mana tolo", speaker="b"), "new-speaker"),
    ],
)
def test_each_merit_alone_puts_a_line_first(better, merit):
    transcribed = [said("seed", "tolo kiri mana tolo siki mana", seconds=100)]
    (first, merits), _ = by_gain([heard("plain", "mana tolo"), better], transcribed)
    assert first is better and merit in merits


def test_a_near_duplicate_of_a_pick_or_a_transcript_waits():
    pool = [
        heard("first", "mana tolo kiri siki", 0.1),
        heard("twin", "mana tolo kiri sika", 0.2),
        heard("other", "wabe dugu fene ropa", 0.6),
    ]
    assert order(pool) == ["first", "other", "twin"]
    assert order(pool, [said("seed", "mana tolo kiri siki")])[0] == "other"


def test_a_pool_full_of_noise_does_not_fill_the_head():
    speech = random_pool(60)
    noise = [heard(f"noise{n}", own.text[::-1], 0.1, is_familiar=False) for n, own in enumerate(speech)]
    assert not any(name.startswith("noise") for name in order([*noise, *speech])[:20])
    assert order([noise[0], *speech]).index("noise0") < 20


def test_the_audit_is_the_first_of_the_lot_that_is_selected_whatever_its_gain():
    pool = [*random_pool(200), heard("silent", "")]
    asks = list(review_order(pool, [said("new")], [], Thresholds(0.6, 0.6), calibration_seconds=10))
    names = [ask.span.recording for ask in asks]
    assert sorted(names) == sorted([*(own.utterance.audio for own in pool), "new"])
    assert [(ask.span.recording, ask.purpose) for ask in asks[:4]] == [(n, "calibration") for n in "0123"]
    places = [place for place, ask in enumerate(asks) if ask.purpose == "audit"]
    assert len(places) == 9 and set(np.diff(places)) == {AUDIT_EVERY}
    selected = [own.utterance.audio for own in pool[4:] if own.confidence >= 0.6]
    assert [names[place] for place in places] == selected[:9]
    assert names[-2:] == ["new", "silent"]


def test_a_first_set_gives_each_voice_equal_time_and_goes_through_its_recordings():
    pool = [said(f"a{n // 30}", start=4000 * n) for n in range(90)]
    pool += [said(f"{voice}{n}", speaker=voice, seconds=6) for voice in "bc" for n in range(9)]
    first = varied(pool, [said("seed", "text", "c", seconds=100)])[:9]
    assert Counter(own.speaker for own in first) == {"a": 6, "b": 3}
    assert {own.audio for own in first} >= {"a0", "a1", "a2"}


def test_an_audit_counts_a_selected_line_whole_and_otherwise_its_selected_words():
    tokens = tuple(Token(word, (), 0, 1, sure) for word, sure in zip("abc", (0.9, 0.4, 0.8), strict=True))
    line = Hypothesis(said("x"), tokens, 0.7)
    assert audited(line, "a x c d", Thresholds(0.7, 0.8)) == ("line", 4, 2, pytest.approx(1.2))
    assert audited(line, "", Thresholds(0.7, 0.8))[:3] == ("line", 3, 3)
    assert audited(line, "a x y", Thresholds(0.8, 0.8)) == ("word", 2, 1, pytest.approx(0.3))
    assert audited(line, "a b c", Thresholds(1, 1)) is None


def test_the_interval_is_wilsons_and_covers_the_truth_when_errors_come_in_runs():
    wilson = binomtest(3, 40).proportion_ci(method="wilson")
    lines = [Audited("line", 1, int(number < 3), 0) for number in range(40)]
    assert error_interval(lines) == pytest.approx((3 / 40, *wilson), abs=1e-3)
    draw, covered = np.random.default_rng(0), 0
    for _ in range(300):
        errors = draw.binomial(8, draw.beta(0.2, 1.8, 30))
        _, low, high = error_interval([Audited("line", 8, own, 0) for own in errors])
        covered += low <= 0.1 <= high
    assert covered >= 0.9 * 300
