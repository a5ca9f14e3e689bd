"""The MLP, its tandem features, and the recipe that self-trains both them and the HMMs."""

import numpy as np
import pytest

from gleaner_engine.blobs import read_blob
from gleaner_engine.checkpoints import Checkpoint
from gleaner_engine.features.cepstra import COEFFICIENTS, Cepstra
from gleaner_engine.features.tandem import tandem_of
from gleaner_engine.model import dump_model, load_model
from gleaner_engine.recipes.parameters import parse_parameters
from gleaner_engine.training.mlp import train_mlp, untrained_mlp
from gleaner_engine.training.mlp_batches import Frames
from gleaner_engine.training.mlp_design import DESIGNS, TRAINING
from tests.engine.bench import Bench

CLASSES = 5


def planted(seed):
    random = np.random.default_rng(seed)
    targets = random.integers(CLASSES, size=300).repeat(10)
    means = np.random.default_rng(0).normal(size=(CLASSES, COEFFICIENTS))
    return (means[targets] + random.normal(size=(len(targets), COEFFICIENTS))).astype(np.float32), targets


@pytest.fixture(scope="module")
def mlp():
    """Most of its training frames have a wrong target, and no weight."""
    heard, targets = planted(1)
    weights = (np.arange(len(targets)) // 10 % 3 == 0).astype(np.float32)
    frames = Frames(heard, np.where(weights, targets, 0), weights)
    start = untrained_mlp(DESIGNS["paper"], Cepstra("plp"), frames.seconds, CLASSES)
    return train_mlp(start, frames, DESIGNS["paper"], TRAINING, 1.0, lambda _: None, Checkpoint())


def test_the_mlp_learns_from_the_weighted_frames_alone(mlp):
    heard, targets = planted(2)
    log_posteriors = mlp.log_posteriors(heard)
    np.testing.assert_allclose(np.exp(log_posteriors).sum(axis=1), 1, atol=1e-4)
    assert (log_posteriors.argmax(axis=1) == targets).mean() > 0.8


def test_tandem_features_are_uncorrelated_and_of_unit_variance(mlp):
    heard = planted(3)[0]
    features = tandem_of(mlp, [heard]).features(heard)[:, : CLASSES - 1]
    np.testing.assert_allclose(np.cov(features.T), np.eye(CLASSES - 1), atol=0.1)


def test_the_papers_network_hears_nine_frames(mlp):
    heard = planted(4)[0][:41]
    changed = heard.copy()
    changed[20] += 3
    moved = mlp.log_posteriors(heard) != mlp.log_posteriors(changed)
    assert np.flatnonzero(moved.any(axis=1)).tolist() == list(range(16, 25))


@pytest.mark.parametrize("design", DESIGNS.values())
def test_more_audio_makes_a_wider_network(design):
    widths = [
        len(untrained_mlp(design, Cepstra("plp"), 60 * minutes, CLASSES).biases[0]) for minutes in (20, 160)
    ]
    assert widths[1] > 1.3 * widths[0]


def test_the_papers_network_takes_plp_unless_told_otherwise():
    assert parse_parameters("two-stage", {"network": "paper"}).features == "plp"
    assert parse_parameters("two-stage", {"network": "paper", "features": "mfcc"}).features == "mfcc"


@pytest.fixture(scope="module")
def bench(speech_corpus, tmp_path_factory):
    return Bench(speech_corpus, tmp_path_factory.mktemp("bench"), recipe="two-stage", rounds=1, effort=0.3)


def models(bench, outcome):
    return [load_model(read_blob(bench.blobs, version.model), "model") for version in outcome.versions]


def test_an_iteration_trains_a_new_mlp_and_then_hmms_on_its_features(bench):
    outcome = bench.play()
    seed, first, second = outcome.versions
    assert second.dev.cer < seed.dev.cer < 30
    assert [own.card.parents for own in outcome.versions] == [(), (seed.model,), (first.model,)]
    assert seed.card.machine_seconds == 0 < first.card.machine_seconds
    assert [own["level"] for own in outcome.report["training"][:2]] == ["word", "utterance"]

    loaded = models(bench, outcome)
    mlps = [model.recognizer.acoustic.front_end.tandem.mlp for model in loaded]
    assert not np.array_equal(mlps[0].kernels[0], mlps[1].kernels[0])
    np.testing.assert_array_equal(mlps[1].kernels[0], mlps[2].kernels[0])
    # The first stage's HMMs never heard the pool, but its MLP did, so it can't be its own witness.
    assert all(model.witness(0) is not model.recognizer for model in loaded[1:])
    assert dump_model(loaded[2]) == read_blob(bench.blobs, second.model)


@pytest.mark.parametrize(("stages", "has_mlp"), [("mlp", True), ("hmm", False)])
def test_each_stage_runs_alone_from_the_papers_baseline(bench, stages, has_mlp):
    outcome = bench.play(parameters={"network": "paper", "stages": stages, "adapt": False})
    seed, student = (model.recognizer.acoustic.front_end for model in models(bench, outcome))
    assert (seed.cepstra.kind, seed.tandem, bool(student.tandem)) == ("plp", None, has_mlp)
    assert outcome.versions[1].dev.cer < 30
