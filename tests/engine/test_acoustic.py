"""Gaussians, trees and transforms: library oracles and planted truths."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from gleaner_engine.acoustic import hmm_set as hmm
from gleaner_engine.acoustic.gmm import Gmm
from gleaner_engine.acoustic.gmm_update import maximum_likelihood, split
from gleaner_engine.acoustic.occupancy import Occupancy, moments, viterbi_occupancy
from gleaner_engine.acoustic.transforms import (
    apply_affine,
    fmllr_prior,
    fmllr_statistics,
    lda,
    mllt_statistics,
)
from gleaner_engine.acoustic.tying import context_statistics, tie_states


@pytest.fixture
def random():
    return np.random.default_rng(0)


def random_gmm(random, sizes, dimensions=4, spread=2.0):
    shape = (sum(sizes), dimensions)
    weights = np.concatenate([random.dirichlet(np.full(size, 5)) for size in sizes])
    parts = (weights, random.normal(0, spread, shape), random.uniform(0.2, 2, shape))
    return Gmm(np.array(sizes, np.int32), *(part.astype(np.float32) for part in parts))


def sample(random, gmm, frames):
    """Frames, and the occupancy of the Gaussians that made them."""
    chosen = random.choice(len(gmm.weights), frames, p=softmax(np.log(gmm.weights.astype(float))))
    features = random.normal(gmm.means[chosen], np.sqrt(gmm.variances[chosen])).astype(np.float32)
    return features, viterbi_occupancy(chosen, np.ones(frames), len(gmm.weights))


def slow_densities(gmm, features):
    return np.log(gmm.weights) + norm.logpdf(features[:, None], gmm.means, np.sqrt(gmm.variances)).sum(axis=2)


def test_log_likelihoods_match_scipy(random):
    gmm = random_gmm(random, [1, 5, 3, 17])
    features = random.normal(0, 3, (300, 4)).astype(np.float32)
    densities = slow_densities(gmm, features)
    expected = np.column_stack(
        [logsumexp(densities[:, gmm.pdf_of_gaussian == pdf], axis=1) for pdf in range(4)]
    )
    np.testing.assert_allclose(gmm.log_likelihoods(features), expected, atol=2e-4)
    np.testing.assert_allclose(
        gmm.log_likelihoods(features, np.array([3, 1])), expected[:, [3, 1]], atol=2e-4
    )


def test_soft_occupancy_is_shared_by_posterior_and_none_is_lost(random):
    gmm = random_gmm(random, [2, 4, 3], spread=1)
    features, _ = sample(random, gmm, 200)
    by_pdf = (random.random((200, 3)) * (random.random((200, 3)) > 0.4)).astype(np.float32)
    shared = gmm.gaussian_occupancy(features, Occupancy(by_pdf)).toarray()
    densities = slow_densities(gmm, features)
    for pdf in range(3):
        own = gmm.pdf_of_gaussian == pdf
        np.testing.assert_allclose(
            shared[:, own], by_pdf[:, [pdf]] * softmax(densities[:, own], axis=1), atol=0.02
        )
        np.testing.assert_allclose(shared[:, own].sum(axis=1), by_pdf[:, pdf], atol=1e-5)


def test_splitting_and_em_raise_the_likelihood_to_the_truths(random):
    truth = random_gmm(random, [4])
    features, _ = sample(random, truth, 6000)
    everything = viterbi_occupancy(np.zeros(6000, int), np.ones(6000), 1)
    gmm = maximum_likelihood(moments(everything, features), np.zeros(1, int))
    for size in (2, 4, 8):
        gmm, likelihoods = split(gmm, np.array([6000.0]), size, random), []
        assert gmm.sizes.tolist() == [size]
        for _ in range(25):
            statistics = moments(gmm.gaussian_occupancy(features, everything), features)
            gmm = maximum_likelihood(statistics, gmm.pdf_of_gaussian)
            likelihoods.append(gmm.log_likelihoods(features).mean())
        assert np.diff(likelihoods).min() > -1e-3
    assert likelihoods[-1] == pytest.approx(truth.log_likelihoods(features).mean(), abs=0.03)


def test_a_pdf_with_no_frames_gets_the_mean_of_all_frames(random):
    features = random.normal(5, 1, (100, 2)).astype(np.float32)
    gmm = maximum_likelihood(
        moments(viterbi_occupancy(np.zeros(100, int), np.ones(100), 2), features), np.arange(2)
    )
    np.testing.assert_allclose(gmm.means[1], features.mean(axis=0), rtol=1e-4)


def test_fmllr_undoes_a_planted_transform(random):
    gmm = random_gmm(random, [3] * 6)
    clean, gaussians = sample(random, gmm, 20_000)
    spoken = apply_affine((np.eye(4, 5) + random.normal(0, 0.25, (4, 5))).astype(np.float32), clean)
    restored = apply_affine(fmllr_statistics(gmm, spoken, gaussians).solve(), spoken)
    assert np.abs(spoken - clean).mean() > 0.5
    assert np.abs(restored - clean).mean() < 0.03


def test_the_fmllr_prior_holds_a_speaker_with_little_speech_near_the_identity(random):
    gmm = random_gmm(random, [3] * 6)
    prior = fmllr_prior(gmm, 200.0)
    np.testing.assert_allclose(prior.solve(), np.eye(4, 5), atol=1e-3)
    np.testing.assert_allclose(
        (prior + fmllr_statistics(gmm, *sample(random, gmm, 3))).solve(), np.eye(4, 5), atol=0.1
    )


def test_mllt_finds_the_axes_in_which_covariances_are_diagonal(random):
    gmm = random_gmm(random, [8], dimensions=3, spread=5)
    clean, gaussians = sample(random, gmm, 30_000)
    mixing = np.eye(3) + random.normal(0, 0.3, (3, 3))
    features = (clean @ mixing.T).astype(np.float32)
    rotation = np.eye(3)
    for _ in range(30):
        rotated = (features @ rotation.T).astype(np.float32)
        fitted = maximum_likelihood(moments(gaussians, rotated), gmm.pdf_of_gaussian)
        rotation = mllt_statistics(fitted, rotated, gaussians).solve() @ rotation
    unmixed = np.sort(np.abs(rotation @ mixing), axis=1)
    assert (unmixed[:, -2] < 0.05 * unmixed[:, -1]).all()


def test_lda_keeps_the_direction_that_separates_classes_not_the_widest(random):
    labels = random.integers(0, 3, 5000)
    features = (random.normal(0, [10, 0.5, 1], (5000, 3)) + np.outer(labels, [0, 2, 0])).astype(np.float32)
    classes = moments(viterbi_occupancy(labels, np.ones(5000), 3), features)
    np.testing.assert_allclose(np.abs(lda(classes, features.T @ features, 1)), [[0, 2, 0]], atol=0.06)


def test_trees_find_the_one_context_that_matters(random):
    topology = hmm.monophones("abcd")
    contexts = np.array(
        list(product(range(5), range(3), range(4), range(5), range(5), [0], [0])) * 10, np.int16
    )
    unit, state, _, left, *_ = contexts.T
    is_coloured = (unit == 1) & (state == 0) & (left >= 3)
    features = random.normal(0, 0.5, (len(contexts), 2)) + np.column_stack(
        [unit + 9 * (unit >= 3), 2 * is_coloured]
    )
    weights = np.ones(len(contexts), np.float32)
    halves = [context_statistics(contexts[i::2], weights[i::2], features[i::2]) for i in (0, 1)]

    tied = tie_states(topology, halves[0] + halves[1], leaves=16)

    pdfs = tied.pdfs(contexts)
    assert tied.pdf_count == len({*zip(unit, state, is_coloured, pdfs, strict=True)}) == 16
    assert tied.context_classes(hmm.LEFT)[:5] == [0, 0, 0, 3, 3]
    assert set(tied.context_classes(hmm.RIGHT)) == {0}
