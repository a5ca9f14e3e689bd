"""The parts of `multi-pass` against their definitions, and against planted truths."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.signal

from gleaner_engine.acoustic import hmm_set as hmm
from gleaner_engine.acoustic.acoustic_model import AcousticModel
from gleaner_engine.acoustic.gmm_update import extended_baum_welch, maximum_likelihood, reestimated, shared
from gleaner_engine.acoustic.occupancy import Occupancy, moments, viterbi_occupancy
from gleaner_engine.acoustic.transforms import apply_affine, mllr
from gleaner_engine.acoustic.tying import context_statistics, grow_trees, tie_states
from gleaner_engine.acoustic.vtln import best_warp
from gleaner_engine.features.cepstra import Cepstra, power_spectra
from gleaner_engine.features.front_end import with_deltas
from gleaner_engine.features.prediction import mvdr_coefficients
from gleaner_engine.features.voice import Voice
from tests.engine.test_acoustic import random_gmm, sample

VOWELS = [(300, 2300, 3000), (700, 1200, 2600), (320, 800, 2400), (500, 1800, 2500)]
FRAMES = 40


@pytest.fixture
def random():
    return np.random.default_rng(0)


class Clips:
    """A feature cache whose spans are already samples."""

    def features(self, extractor, spans):
        return [extractor.extract(clip) for clip in spans]


def whispered(random, scale):
    """Each vowel three times over, from a vocal tract whose formants are `scale` times as high."""
    vowels = []
    for formants in VOWELS * 3:
        noise = random.standard_normal(160 * FRAMES)
        peaks = (
            scipy.signal.lfilter(*scipy.signal.iirpeak(scale * hz, 8, fs=16000), noise) for hz in formants
        )
        vowels.append(0.2 * sum(peaks) + 0.002 * noise)
    return Voice([np.concatenate(vowels).astype(np.float32)], Clips())


@pytest.mark.parametrize("kind", ["mfcc", "mvdr"])
@pytest.mark.parametrize("scale", [0.85, 1.0, 1.2])
def test_vtln_undoes_a_known_warp(random, kind, scale):
    front_end, hmm_set = with_deltas(Cepstra(kind)), hmm.monophones("abcd", states=1)
    contexts, weights = hmm.blank_contexts(12 * FRAMES), np.ones(12 * FRAMES, np.float32)
    contexts[:, hmm.UNIT] = 1 + np.arange(12 * FRAMES) // FRAMES % 4
    [inputs] = whispered(random, 1.0).inputs(front_end.cepstra, 1.0)
    statistics = moments(viterbi_occupancy(hmm_set.pdfs(contexts), weights, 5), front_end.project(inputs))
    model = AcousticModel(front_end, hmm_set, maximum_likelihood(statistics, np.arange(5)))

    assert best_warp(model, whispered(random, scale), contexts, weights) == pytest.approx(1 / scale, rel=0.03)


def test_the_mvdr_envelope_is_capons(random):
    lags = np.fft.irfft(random.uniform(0.1, 5, 257))[:23]
    angles = np.linspace(0, np.pi, 9)
    steering = np.exp(1j * np.outer(np.arange(23), angles))
    expected = (steering.conj() * np.linalg.solve(scipy.linalg.toeplitz(lags), steering)).sum(axis=0).real
    np.testing.assert_allclose(mvdr_coefficients(lags[None])[0] @ steering.real, expected, rtol=1e-8)


def test_mvdr_cepstra_are_finite_in_silence_and_under_a_pure_tone():
    tone = np.sin(np.arange(4000) * 0.3, dtype=np.float32)
    cepstra = Cepstra("mvdr").extract(np.concatenate([np.zeros(4000, np.float32), tone]))
    assert cepstra.shape == (50, 15) and np.isfinite(cepstra).all()
    assert cepstra[-5, 0] > cepstra[5, 0] + 20


def test_an_8_ms_shift_gives_the_same_frame_every_40_ms(random):
    samples = random.standard_normal(16_000).astype(np.float32)
    # The frames' centres are half a shift in, so the audio is moved by the difference.
    np.testing.assert_allclose(
        power_spectra(samples[16:], 8)[5:100:5], power_spectra(samples)[4:80:4], rtol=1e-3
    )


def test_mllr_recovers_each_classs_transform_and_holds_still_on_little_speech(random):
    gmm, classes = random_gmm(random, [30, 30]), np.repeat([0, 1], 30)
    transforms = (np.eye(4, 5) + random.normal(0, 0.3, (2, 4, 5))).astype(np.float32)
    moved = np.concatenate([apply_affine(own, gmm.means[classes == n]) for n, own in enumerate(transforms)])

    def adapted(frames):
        features, gaussians = sample(random, replace(gmm, means=moved), frames)
        return mllr(gmm, moments(gaussians, features), classes, prior_frames=100).means

    np.testing.assert_allclose(adapted(60_000), moved, atol=0.06)
    assert np.abs(adapted(5) - gmm.means).mean() < 0.15 * np.abs(moved - gmm.means).mean()


def test_shared_codebooks_score_as_copies_would_and_learn_their_own_weights(random):
    books, codebooks = random_gmm(random, [3, 2], spread=6), np.array([1, 0, 1])
    truth = replace(
        shared(books, codebooks), weights=np.array([0.9, 0.1, 0.2, 0.3, 0.5, 0.3, 0.7], np.float32)
    )
    features, gaussians = sample(random, truth, 30_000)
    copies = replace(truth, codebooks=None)
    np.testing.assert_allclose(
        truth.log_likelihoods(features), copies.log_likelihoods(features), rtol=1e-4, atol=1e-3
    )

    learned = reestimated(shared(books, codebooks), moments(gaussians, features))

    np.testing.assert_allclose(learned.weights, truth.weights, atol=0.02)
    np.testing.assert_array_equal(learned.means[:2], learned.means[-2:])


def test_scores_at_some_cells_are_those_of_the_whole_matrix(random):
    gmm, features = random_gmm(random, [1, 5, 3]), random.normal(0, 3, (50, 4)).astype(np.float32)
    wanted = random.random((50, 3)) < 0.4
    at = gmm.log_likelihoods_at(features, Occupancy(wanted.astype(np.float32)))
    np.testing.assert_allclose(at, gmm.log_likelihoods(features)[wanted], atol=1e-3)


def test_only_quinphone_trees_hear_two_units_away_and_grown_trees_refine_their_start(random):
    contexts = random.integers(1, 3, (4000, hmm.COLUMNS)).astype(np.int16)
    contexts[:, hmm.STATE] = 0
    features = random.normal(0, 0.3, (4000, 2)) + contexts[:, [hmm.UNIT, hmm.FAR_RIGHT]]
    statistics, roots = (
        context_statistics(contexts, np.ones(4000, np.float32), features),
        hmm.monophones("ab", 1),
    )
    assert hmm.FAR_RIGHT not in tie_states(roots, statistics, 5).column
    coarse = tie_states(roots, statistics, 5, is_quinphone=True)
    assert set(coarse.column) == {hmm.LEAF, hmm.FAR_RIGHT}

    fine, codebooks = grow_trees(coarse, statistics, 12, is_quinphone=True)

    assert fine.pdf_count == 12
    np.testing.assert_array_equal(codebooks[fine.pdfs(contexts)], coarse.pdfs(contexts))
    np.testing.assert_array_equal(fine.unit_of_pdf[fine.pdfs(contexts)], contexts[:, hmm.UNIT])


def test_extended_baum_welch_leaves_a_model_that_makes_no_mistakes(random):
    gmm = random_gmm(random, [4])
    statistics = moments(*sample(random, gmm, 1000)[::-1])
    updated = extended_baum_welch(gmm, statistics, statistics, gmm)
    np.testing.assert_allclose(updated.means, gmm.means, atol=1e-4)
    np.testing.assert_allclose(updated.variances, gmm.variances, rtol=1e-3)
