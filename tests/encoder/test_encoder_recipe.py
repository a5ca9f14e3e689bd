"""The `encoder` recipe on synthetic speech, with a tiny encoder of random weights."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gleaner_engine.blobs import read_blob
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder.choice import resolve_encoder
from gleaner_engine.features.encoder.frozen import _network
from gleaner_engine.model import FOLDS, dump_model, fold_of, load_model
from gleaner_engine.training import ctc
from tests.cli.command import gleaner
from tests.engine.bench import Bench


@pytest.fixture
def folder(tiny_encoder):
    return tiny_encoder("whisper")


@pytest.fixture
def bench(speech_corpus, tmp_path, folder):
    bench = Bench(speech_corpus, tmp_path, recipe="encoder", encoder=f"{folder}@1", effort=0.01)
    bench.corpus = replace(bench.corpus, dev=bench.corpus.dev[:4], pool=bench.corpus.pool[:16])
    return bench


@pytest.fixture
def heard(monkeypatch):
    """For each head that is trained, by its last biases: the pool spans that it or its ancestors heard."""
    spans, train_head = {}, ctc.train_head

    def watched(examples, encoder, cache, schedule, seed, start, *rest):
        head = train_head(examples, encoder, cache, schedule, seed, start, *rest)
        inherited = spans[start.biases[-1].tobytes()] if start else set()
        spans[head.biases[-1].tobytes()] = inherited | {e.utterance.span for e in examples if not e.is_human}
        return head

    monkeypatch.setattr(ctc, "train_head", watched)
    return spans


def test_no_witness_ever_trained_on_the_audio_that_it_scores(bench, heard):
    last = bench.play(parameters={"rounds": 2}).versions[-1]
    data = read_blob(bench.blobs, last.model)
    model = load_model(data, "model")
    for fold in FOLDS:
        [head] = model.witness(fold).heads
        assert {fold_of(span) for span in heard[head.biases[-1].tobytes()]} == {1 - fold}
    assert len(model.recognizer.heads) == 2
    assert dump_model(model) == data
    assert len(data) < 2.2 * sum(kernel.nbytes for kernel in head.kernels)


def test_hours_limit_the_pool_and_what_is_trained_on(bench):
    outcome = bench.play(parameters={"rounds": 1, "hours": 25 / 3600, "training_hours": 12 / 3600})
    seconds = sum(hypothesis.utterance.span.seconds for hypothesis in bench.hypotheses(outcome))
    assert 20 < seconds <= 25
    assert seconds + outcome.report["left_out_seconds"] == pytest.approx(
        sum(u.span.seconds for u in bench.corpus.pool)
    )
    assert 0 < outcome.versions[1].card.machine_seconds <= 12


def test_a_round_says_what_it_needs_and_refuses_what_will_not_fit(bench, monkeypatch):
    bench.workspace = replace(bench.workspace, cache_budget_bytes=10_000)
    with pytest.raises(InputError, match=r"`fast` or the recipe `hmm`.*GLEANER_CACHE_GB"):
        bench.play()
    bench.workspace = replace(bench.workspace, cache_budget_bytes=10**9)
    with monkeypatch.context() as patch:
        usage = shutil.disk_usage(bench.workspace.cache_dir.parent)._replace(free=1000)
        patch.setattr(shutil, "disk_usage", lambda _: usage)
        with pytest.raises(InputError, match=r"on the disk that holds .*`fast`"):
            bench.play()
    assert not bench.announced and not list(bench.workspace.cache_dir.rglob("*.npy"))
    assert "download of 0 MB" in bench.play().report["needs"] == bench.announced[0]


def test_a_pool_larger_than_the_cache_gives_the_same_transcripts(bench, speech_corpus, tmp_path):
    small = Bench(speech_corpus, tmp_path / "small", recipe="encoder", **bench.parameters)
    small.workspace = replace(small.workspace, cache_budget_bytes=240_000)
    whole = {"dev": bench.corpus.dev, "pool": small.corpus.pool}
    outcomes = small.play(**whole), bench.play(**whole)
    assert outcomes[0].shards == outcomes[1].shards
    # The pool is encoded while the seed trains, unless the cache would lose it before it is decoded.
    labels = [[step["label"] for step in outcome.report["steps"]] for outcome in outcomes]
    assert ["Encoding the pool" in own for own in labels] == [False, True]
    assert len(list(small.workspace.cache_dir.rglob("*.npy"))) < len(
        list(bench.workspace.cache_dir.rglob("*.npy"))
    )


def test_a_model_whose_encoder_is_missing_or_different_says_so(bench, folder, tiny_encoder):
    first = bench.play()
    data = read_blob(bench.blobs, first.final)
    tiny_encoder("whisper", seed=1)
    with pytest.raises(InputError, match="different"):
        load_model(data, "seed.model")
    assert bench.play().final != first.final
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="missing"):
        load_model(data, "seed.model")
    bench.recipe, bench.parameters = "hmm", {}
    replaced = bench.play(start=first.final)
    assert replaced.versions[-1].card.recipe == "hmm" and replaced.final != first.final
    assert "missing" in replaced.report["warnings"][0]["reason"]


def test_a_moved_encoder_and_a_half_cleaned_cache_give_the_same_features(folder, monkeypatch):
    frozen, samples = resolve_encoder(str(folder)), np.random.default_rng(0).normal(0, 0.1, 8000).astype("f4")
    before = frozen.extract(samples)
    _network.cache_clear()
    (frozen.int8_folder / "weights.bin").unlink()
    monkeypatch.setenv("GLEANER_ENCODER_FOLDER", str(folder.rename(folder.with_name("elsewhere"))))
    np.testing.assert_array_equal(frozen.extract(samples), before)


def test_an_hmm_model_can_teach_encoder_students(bench):
    bench.recipe, parameters, bench.parameters = "hmm", bench.parameters, {}
    teacher = bench.play().final
    bench.recipe, bench.parameters = "encoder", parameters
    outcome = bench.play(start=teacher, parameters={"rounds": 1})
    assert [(own.card.recipe, own.card.parents) for own in outcome.versions] == [
        ("hmm", ()),
        ("encoder", (teacher,)),
    ]
    assert outcome.final == teacher


def test_other_recipes_never_load_torch():
    check = "import sys, gleaner_engine.recipes.catalog; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.weights
def test_the_default_recipe_learns_real_speech_features_from_the_command_line(speech_corpus, tmp_path):
    parts = [part for role in ("seed", "dev", "pool") for part in (f"--{role}", speech_corpus / role)]
    options = ["--encoder", "openai/whisper-tiny", "--rounds", 1, "--set", "effort=0.3", "--max-error", 0.2]
    result = gleaner("run", *parts, *options, "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    assert "need a download" in result.stderr
    report = json.loads((tmp_path / "out" / "report.json").read_bytes())
    assert report["versions"][-1]["dev"]["cer"] < 25

    lines = [json.loads(line) for line in (tmp_path / "out" / "pool.jsonl").read_bytes().splitlines()]
    threshold = report["promise"]["words"]["threshold"]
    words = [word for line in lines for word in line["words"]]
    assert all(word["selected"] == (word["confidence"] >= threshold) for word in words)
    assert np.mean([word["selected"] for word in words]) > 0.3
    again = gleaner(
        "transcribe", tmp_path / "out" / "final.model", speech_corpus / "pool"
    ).stdout.splitlines()
    assert [(own["text"], own["confidence"]) for own in map(json.loads, again)] == [
        (own["text"], own["confidence"]) for own in lines
    ]
