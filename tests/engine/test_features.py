"""The front end against kaldi-native-fbank, scipy and the definitions."""

import io
import wave

import kaldi_native_fbank
import numpy as np
import pytest
import scipy.linalg
import scipy.signal

from gleaner_engine.corpus.utterance import Span
from gleaner_engine.features.cache import FeatureCache
from gleaner_engine.features.cepstra import Cepstra
from gleaner_engine.features.frames import normalize
from gleaner_engine.features.front_end import with_deltas
from gleaner_engine.features.prediction import all_pole_cepstra
from gleaner_engine.folder_blobs import FolderBlobs


def resonant_noise(hz, samples=8000):
    noise = np.random.default_rng(hz).standard_normal(samples)
    ringing = scipy.signal.lfilter(*scipy.signal.iirpeak(hz, 5, fs=16000), noise)
    return (0.2 * ringing + 0.01 * noise).astype(np.float32)


@pytest.mark.parametrize("samples", [1000, 8000, 8079, 8080])
def test_mfcc_matches_kaldi(samples):
    signal = resonant_noise(700, samples)
    options = kaldi_native_fbank.MfccOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.use_energy, options.cepstral_lifter = False, 0
    oracle = kaldi_native_fbank.OnlineMfcc(options)
    oracle.accept_waveform(16000, (signal * 2**15).tolist())
    oracle.input_finished()
    expected = [oracle.get_frame(frame) for frame in range(oracle.num_frames_ready)]
    np.testing.assert_allclose(Cepstra("mfcc").extract(signal), expected, atol=2e-3)


def test_all_pole_cepstra_are_those_of_the_predictors_spectrum():
    signal = resonant_noise(1500).astype(float)
    lags = np.array([signal[: len(signal) - lag] @ signal[lag:] for lag in range(13)])
    predictor = scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])
    power = (lags[0] - predictor @ lags[1:]) / np.abs(np.fft.rfft(np.append(1, -predictor), 8192)) ** 2
    np.testing.assert_allclose(all_pole_cepstra(lags[None])[0], np.fft.irfft(np.log(power))[:13], atol=1e-6)


def test_plp_keeps_gain_in_its_first_coefficient_and_follows_a_resonance():
    plp = Cepstra("plp")
    quiet, loud = plp.extract(resonant_noise(500)), plp.extract(4 * resonant_noise(500))
    np.testing.assert_allclose(loud - quiet, np.eye(13)[[0] * 50] * np.log(16) / 3, atol=1e-3)
    flat = plp.extract(np.random.default_rng(0).normal(0, 0.01, 8000).astype(np.float32)).mean(axis=0)
    shapes = [plp.extract(resonant_noise(hz)).mean(axis=0) - flat for hz in (500, 1500, 3500)]
    peaks = np.fft.rfft(shapes, 256).real.argmax(axis=1)
    assert peaks[0] < peaks[1] < peaks[2]


@pytest.mark.parametrize("kind", ["mfcc", "plp"])
@pytest.mark.parametrize("samples", [0, 1, 100, 4000])
def test_digital_silence_of_any_length_gives_finite_features(kind, samples):
    [features] = normalize([Cepstra(kind).extract(np.zeros(samples, np.float32))])
    assert len(features) >= 1
    assert np.isfinite(features).all()


def test_deltas_are_the_derivatives_of_a_parabola():
    time = np.arange(20, dtype=np.float32)[:, None]
    features = with_deltas(Cepstra("mfcc")).project(np.tile(time**2, 13))
    np.testing.assert_allclose(
        features[4:-4, ::13], np.hstack([time**2, 2 * time, 2 + 0 * time])[4:-4], atol=1e-3
    )


def test_a_speaker_is_normalised_as_a_whole():
    random = np.random.default_rng(0)
    low, high = normalize([random.normal(3, 2, (100, 13)), random.normal(9, 2, (100, 13))])
    np.testing.assert_allclose(np.concatenate([low, high]).mean(axis=0), 0, atol=1e-5)
    np.testing.assert_allclose(np.concatenate([low, high]).std(axis=0), 1, atol=1e-3)
    assert low.mean() < -0.5 < 0.5 < high.mean()


class CountingExtractor:
    cache_key = "counting"
    calls = 0

    def extract(self, samples):
        self.calls += 1
        return samples[:, None]


def test_the_cache_computes_once_and_keeps_to_its_budget(tmp_path):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 16000, 0, "NONE", ""))
        writer.writeframes((resonant_noise(500, 64000) * 2**14).astype("<i2").tobytes())
    blobs, extractor = FolderBlobs(tmp_path / "blobs"), CountingExtractor()
    spans = [Span(blobs.put(file.getvalue()), 0, start, start + 100) for start in range(0, 4000, 100)]
    cache = FeatureCache(blobs, tmp_path / "cache", budget_bytes=64_000)

    first = cache.features(extractor, spans[:3])
    np.testing.assert_array_equal(cache.features(extractor, spans[2::-1]), first[::-1])
    assert extractor.calls == 3
    assert len(cache.features(extractor, spans)) == 40
    assert 30_000 < sum(path.stat().st_size for path in (tmp_path / "cache").rglob("*.npy")) <= 64_000
