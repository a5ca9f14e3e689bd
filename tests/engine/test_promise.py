"""Calibration and the promise, on simulated words whose true chances are known."""

import numpy as np
import pytest
from scipy.special import expit

from gleaner_engine.selection.calibration import audit, calibrate
from gleaner_engine.selection.evidence import WORD_FEATURES, Evidence, Observation
from gleaner_engine.selection.promise import LEAST_CONFIDENCE, NOTHING, Audit, Checked, promise_for


def simulate(seed, lines, ease=1.5, speaker="a"):
    """The first feature is three times too sure, and a word is deleted every ten seconds."""
    random, observations = np.random.default_rng(seed), []
    for _ in range(lines):
        words = random.integers(3, 9)
        features = random.normal(size=(words, WORD_FEATURES))
        features[:, 0] = 3 * (random.normal(ease, 1.2) + random.normal(0, 1.5, words))
        is_right = random.random(words) < expit(features[:, 0] / 3)
        seconds = words * random.uniform(0.3, 0.7)
        deletions = int(random.poisson(seconds / 10))
        evidence = Evidence(features, np.array([words, seconds, 0]), random.normal())
        observations.append(
            Observation(evidence, tuple(is_right.tolist()), deletions, words + deletions, speaker)
        )
    return observations


def promised(dev, pool):
    """The promise, and rows of confidence, errors and true words for the pool's lines and for its words."""
    calibration, lines, words = calibrate(dev), [], []
    for own in pool:
        line, chances, _ = calibration.confidences(own.evidence)
        lines.append((line, own.is_right.count(False) + own.deletions, own.true_words))
        words += [(chance, not right, 1) for chance, right in zip(chances, own.is_right, strict=True)]
    lines, words = np.array(lines), np.array(words)
    speakers = [(own.speaker, 1.0) for own in pool]
    return promise_for(audit(dev), lines[:, [0, 2, 2]], words[:, [0, 2, 2]], speakers), lines, words


def error_above(rows, threshold):
    kept = rows[rows[:, 0] >= threshold]
    return kept[:, 1].sum() / max(kept[:, 2].sum(), 1)


def test_calibration_recovers_the_true_chances_and_counts_deletions():
    calibration = calibrate(simulate(0, 1500))
    familiar = [own for own in simulate(1, 3000) if own.evidence.misfit < 1]
    found = [calibration.confidences(own.evidence) for own in familiar]
    truth = np.concatenate([expit(own.evidence.words[:, 0] / 3) for own in familiar])
    assert np.abs(np.concatenate([words for _, words, _ in found]) - truth).mean() < 0.02
    right = sum(sum(own.is_right) for own in familiar) / sum(own.true_words for own in familiar)
    lines = np.average([line for line, _, _ in found], weights=[len(own.is_right) for own in familiar])
    assert lines == pytest.approx(right, abs=0.015)
    assert lines < truth.mean() - 0.02


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("max_error", [0.05, 0.1, 0.2])
def test_the_promise_is_kept_and_keeps_half_of_what_hindsight_would(seed, max_error):
    promise, lines, words = promised(simulate(seed, 300), simulate(100 + seed, 2000))
    thresholds = promise.thresholds(max_error)
    assert error_above(words, thresholds.word) < max_error + 0.015
    assert error_above(lines, thresholds.line) < max_error + 0.02
    ranked = words[np.argsort(-words[:, 0])]
    hindsight = np.flatnonzero(np.cumsum(ranked[:, 1]) <= max_error * np.arange(1, len(words) + 1))[-1]
    assert (words[:, 0] >= thresholds.word).sum() > hindsight / 2


def test_a_pool_harder_than_dev_is_not_all_selected():
    promise, _, words = promised(simulate(0, 400, ease=4), simulate(1, 1000, ease=0))
    assert error_above(words, promise.thresholds(0.1).word) < 0.12
    assert promise.thresholds(1.0).word >= LEAST_CONFIDENCE


@pytest.mark.parametrize("lines", [0, 1, 3])
def test_too_little_evidence_promises_nothing_and_says_what_would_help(lines):
    promise, _, _ = promised(simulate(0, lines), simulate(1, 100))
    assert promise.thresholds(0.3).word == promise.thresholds(0.3).line == NOTHING
    assert "dev set" in " ".join(promise.summary(0.3)["notes"])


@pytest.mark.parametrize(
    ("dev", "pool", "is_estimate"), [("a", "a", False), ("a", "b", True), (None, None, True)]
)
def test_speakers_without_evidence_make_the_figure_an_estimate(dev, pool, is_estimate):
    promise, _, _ = promised(simulate(0, 100, speaker=dev), simulate(1, 100, speaker=pool))
    assert promise.summary(0.1)["is_estimate"] == is_estimate


def test_audio_that_fits_far_worse_than_any_checked_can_never_be_selected():
    features = np.zeros((3, WORD_FEATURES))
    features[:, 0] = [20, -5, -5]
    calibration, line = calibrate(simulate(0, 200)), np.array([3, 2.0, 0])
    assert calibration.confidences(Evidence(features, line, misfit=0))[1].max() > 0.95
    _, words, is_familiar = calibration.confidences(Evidence(features, line, misfit=6))
    assert not is_familiar and words.max() < LEAST_CONFIDENCE


def test_one_sure_word_over_noise_is_unfamiliar_but_a_sure_sentence_is_not():
    calibration = calibrate(simulate(0, 200))
    for words, is_familiar in ((1, False), (2, False), (6, True)):
        features = np.zeros((words, WORD_FEATURES))
        features[:, 0] = 20
        evidence = Evidence(features, np.array([words, 2.0, 0]), misfit=6)
        assert calibration.confidences(evidence)[2] == is_familiar


def test_a_pool_that_is_surer_than_a_faultless_dev_set_is_promised():
    checked = Checked(np.full(100, 0.985), np.zeros(100), np.ones(100), np.ones(100))
    pool = np.tile([0.988, 1, 0.3], (50, 1))
    [cut] = promise_for(Audit(checked, checked), pool, pool, [("a", 15.0)]).words
    assert cut.words == 50 and 0.012 < cut.error < 0.05


@pytest.mark.parametrize(("words", "is_promised"), [(66, False), (330, True)])
def test_a_few_words_that_look_good_cannot_rule_out_a_broken_promise(words, is_promised):
    """Three errors in 66 words are no surprise if one word in eight is wrong."""
    checked = Checked(
        np.full(words, 0.935), 1.0 * (np.arange(words) % 22 == 0), np.ones(words), np.ones(words)
    )
    pool = np.tile([0.935, 1, 0.3], (400, 1))
    promise = promise_for(Audit(checked, checked), pool, pool, [("a", 120.0)])
    assert (promise.thresholds(0.1).word != NOTHING) == is_promised
    assert promise.thresholds(0.15).word == 0.935


def test_an_amount_that_dev_hardly_shows_does_not_wipe_out_a_line():
    dev = simulate(0, 50)
    for own in dev:
        own.evidence.line[2] = 1e-6 * own.deletions
    sure = Evidence(np.full((8, WORD_FEATURES), [9] + [0] * (WORD_FEATURES - 1)), np.array([8, 3.0, 1]), 0)
    assert calibrate(dev).confidences(sure)[0] > 0.7
