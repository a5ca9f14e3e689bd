"""Encoders give transformers' features, for clips of any length, and say why when they can't."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder import frozen, inputs
from gleaner_engine.features.encoder.batched import torch_network
from gleaner_engine.features.encoder.checkpoint import Checkpoint
from gleaner_engine.features.encoder.choice import encoder_cost, resolve_encoder
from gleaner_engine.features.encoder.packing import pack, unpack


def sound(samples):
    noise = np.random.default_rng(0).normal(0, 0.02, samples)
    return (noise + 0.2 * np.sin(np.arange(samples) ** 1.5 / 500)).astype(np.float32)


def error_against_torch(encoder, samples):
    network = torch_network(Checkpoint(encoder.source, encoder.revision), encoder.layer, "cpu", torch.float32)
    expected, found = network([samples])[0], unpack(encoder.extract(samples))
    assert found.shape == expected.shape == (len(samples) // 320, encoder.dimensions)
    return np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean(axis=0))


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "xls-r", "mms", "w2v-bert"])
def test_int8_matches_transformers(tiny_encoder, kind):
    encoder = resolve_encoder(f"{tiny_encoder(kind)}@2")
    assert error_against_torch(encoder, sound(32000)) < 0.06


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "xls-r", "mms", "w2v-bert"])
def test_batch_mates_do_not_change_a_clips_features(tiny_encoder, kind):
    encoder = resolve_encoder(f"{tiny_encoder(kind)}@2")
    network = torch_network(Checkpoint(encoder.source, encoder.revision), encoder.layer, "cpu", torch.float32)
    clips = [sound(320 * frames) for frames in (7, 50, 2, 31)]
    for clip, together in zip(clips, network(clips), strict=True):
        np.testing.assert_allclose(together, network([clip])[0], atol=1e-3)


def test_a_gpu_batches_by_duration_and_halves_when_memory_runs_out(tiny_encoder, monkeypatch):
    encoder = resolve_encoder(f"{tiny_encoder('w2v-bert')}@1")
    clips = [sound(320 * frames) for frames in 4 * (10, 40)]
    forward, tried, room = transformers.Wav2Vec2BertModel.forward, [], 100

    def with_little_memory(model, x, mask):
        tried.append(tuple(x.shape[:2]))
        if mask.numel() > room:
            raise torch.OutOfMemoryError
        return forward(model, x, mask)

    network = torch_network(Checkpoint(encoder.source, encoder.revision), 1, "cpu", torch.float32)
    expected = [network([clip])[0] for clip in clips]
    monkeypatch.setattr(transformers.Wav2Vec2BertModel, "forward", with_little_memory)
    monkeypatch.setattr(frozen, "_has_gpu", lambda: True)
    monkeypatch.setattr(frozen, "_network", lambda _: network)
    for packed, alone in zip(encoder.extract_each(clips), expected, strict=True):
        np.testing.assert_allclose(unpack(packed), alone, atol=0.05)
    assert tried == [(8, 40), (4, 40), (2, 40), (2, 40), (4, 10)]
    room = 1
    with pytest.raises(InputError, match="too little free memory"):
        encoder.extract(clips[0])


@pytest.mark.weights
def test_int8_matches_transformers_with_real_weights():
    encoder = resolve_encoder("openai/whisper-tiny")
    assert (encoder.layer, encoder.dimensions, len(encoder.revision)) == (3, 384, 40)
    assert error_against_torch(encoder, sound(32000)) < 0.3
    assert encoder_cost(encoder, hours=1).download_bytes == 0


def test_inputs_are_those_that_the_encoders_were_trained_on():
    samples = sound(16000)
    kaldi = transformers.SeamlessM4TFeatureExtractor()(np.pad(samples, 120, "reflect"), sampling_rate=16000)
    np.testing.assert_allclose(inputs.w2v_bert_input(samples), kaldi.input_features[0], atol=2e-3)
    whisper = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000, padding="longest")
    np.testing.assert_allclose(inputs.whisper_input(samples, 80), whisper.input_features[0].T, atol=2e-3)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "w2v-bert"])
def test_a_clip_of_any_length_has_fifty_frames_a_second(tiny_encoder, kind):
    encoder = resolve_encoder(str(tiny_encoder(kind)))
    for samples, frames in [(0, 1), (1, 1), (320, 1), (500, 2), (16100, 50), (35 * 16000, 1750)]:
        assert unpack(encoder.extract(sound(samples))).shape == (frames, 32)
    assert np.isfinite(unpack(encoder.extract(np.zeros(16000, np.float32)))).all()


def test_packing_keeps_each_dimension_to_its_own_precision():
    features = (np.random.default_rng(0).normal(size=(40, 3)) * [1e-3, 1, 0] + [0, 500, 2]).astype(np.float32)
    assert (np.abs(unpack(pack(features)) - features) <= np.ptp(features, axis=0) / 500).all()


def test_threads_that_start_together_get_the_same_features(tiny_encoder):
    encoder = resolve_encoder(str(tiny_encoder("w2v-bert")))
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(encoder.extract, 4 * [sound(8000)])
    assert all(np.array_equal(first, other) for other in others)


def test_weights_in_several_files_give_the_same_features(tiny_encoder):
    folder = tiny_encoder("w2v-bert")
    whole = resolve_encoder(str(folder)).extract(sound(8000))
    shutil.rmtree(folder)
    sharded = resolve_encoder(str(tiny_encoder("w2v-bert", max_shard_size="50KB")))
    assert np.array_equal(sharded.extract(sound(8000)), whole)


def test_the_cost_is_stated_before_anything_is_converted(tiny_encoder):
    encoder = resolve_encoder(str(tiny_encoder("w2v-bert")))
    before = encoder_cost(encoder, hours=3 / 3600)
    assert before.converted_bytes > 0 and before.cpu_seconds > 0 and not encoder.int8_folder.exists()
    assert before.feature_bytes == pytest.approx(encoder.extract(sound(48000)).nbytes, rel=0.02)
    assert encoder_cost(encoder, hours=1).converted_bytes == 0


@pytest.mark.parametrize("layer", ["0", "4", "-1", "top"])
def test_a_layer_that_does_not_exist_is_refused(tiny_encoder, layer):
    with pytest.raises(InputError, match="from 1 to 3"):
        resolve_encoder(f"{tiny_encoder('w2v-bert')}@{layer}")


def test_folders_that_hold_no_usable_encoder_are_refused(tiny_encoder, tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        resolve_encoder(str(tmp_path / "nowhere"))
    folder = tiny_encoder("w2v-bert")
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="damaged"):
        resolve_encoder(str(folder)).extract(sound(320))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        resolve_encoder(str(folder))
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}), encoding="utf-8")
    with pytest.raises(InputError, match="'bert'"):
        resolve_encoder(str(folder))


def test_an_encoder_that_changed_or_went_missing_is_refused(tiny_encoder):
    encoder = resolve_encoder(str(tiny_encoder("w2v-bert")))
    folder = tiny_encoder("w2v-bert", seed=1)
    with pytest.raises(InputError, match="different"):
        encoder.extract(sound(320))
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="missing"):
        encoder.extract(sound(320))


@pytest.mark.parametrize(
    ("status", "advice"), [(None, "`hmm`.*--encoder FOLDER"), (404, "Check its spelling")]
)
def test_what_the_hub_cannot_give_is_explained(monkeypatch, status, advice):
    def fail(*_, **__):
        error = OSError()
        error.response = SimpleNamespace(status_code=status)
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(InputError, match=advice):
        resolve_encoder("someone/something")
