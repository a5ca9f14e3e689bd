"""Both estimates of the signal-to-noise ratio, on mixtures whose ratio is known."""

import numpy as np
import pytest
import soundfile

from gleaner_engine.unit_search.snr import estimate_snr

RATE = 16_000


def noisy(clean, snr_db, power=None):
    noise = np.random.default_rng(1).standard_normal(len(clean))
    power = np.mean(clean**2) if power is None else power
    return (clean + noise * np.sqrt(power / 10 ** (snr_db / 10))).astype(np.float32)


@pytest.mark.parametrize("snr_db", [-5, 0, 10, 20, 35])
def test_wada_finds_the_ratio_of_gamma_speech_to_gaussian_noise(snr_db):
    chance = np.random.default_rng(0)
    speech = 0.05 * chance.gamma(0.4, size=30 * RATE) * chance.choice([-1, 1], 30 * RATE)
    assert estimate_snr([noisy(speech, snr_db)]).wada_db == pytest.approx(snr_db, abs=0.7)


@pytest.mark.parametrize("snr_db", [5, 10, 20, 40])
@pytest.mark.parametrize("speaking", [0.3, 0.8])
def test_nist_finds_the_ratio_of_bursts_to_the_floor_between_them(snr_db, speaking):
    time = np.arange(20 * RATE) / RATE
    bursts = 0.2 * np.sin(2 * np.pi * 300 * time) * (time % 1 < speaking)
    expected = 10 * np.log10(1 + 10 ** (snr_db / 10))
    assert estimate_snr([noisy(bursts, snr_db, 0.02)]).nist_db == pytest.approx(expected, abs=2)


def test_both_follow_noise_that_is_added_to_speech(speech_corpus):
    clips = sorted(path for path in (speech_corpus / "seed").iterdir() if path.suffix != ".csv")[:8]
    speech = np.concatenate([soundfile.read(clip)[0] for clip in clips])
    ratios = np.array([0, 5, 10, 15])
    found = [estimate_snr([noisy(speech, ratio)]) for ratio in ratios]
    np.testing.assert_allclose([own.wada_db for own in found], ratios, atol=3.5)
    np.testing.assert_allclose(np.diff([own.nist_db for own in found]), 5, atol=1.5)


def test_gain_offset_pieces_and_digital_silence_change_nothing():
    time = np.arange(12 * RATE) / RATE
    signal = noisy(0.1 * np.sin(2 * np.pi * 300 * time) * (time % 1 < 0.5), 15)
    plain, other = estimate_snr([signal]), estimate_snr([np.zeros(RATE), *np.split(0.3 * signal + 0.1, 3)])
    assert (other.nist_db, other.wada_db) == pytest.approx((plain.nist_db, plain.wada_db), abs=0.5)
    assert estimate_snr([np.zeros(RATE), np.ones(5)]) is estimate_snr([]) is None
