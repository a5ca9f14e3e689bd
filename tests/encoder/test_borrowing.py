"""A borrowed model hears what transformers' own does, and says why when it can't be borrowed."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from typer.testing import CliRunner

from gleaner.main import app
from gleaner_engine.blobs import read_blob
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder import inputs
from gleaner_engine.features.encoder.batched import torch_network
from gleaner_engine.model import dump_model, load_model
from gleaner_engine.recipes.borrowing import borrowed_model
from tests.encoder.conftest import STABLE, WAV2VEC2
from tests.encoder.test_frozen_encoder import sound
from tests.engine.bench import Bench

TOKENS = ["B", "|", "A", "'", ",", "É", "[UNK]", "[PAD]"]
ROWS = [7, 1, 3, 2, 0, 5]
VOCABULARY = {token: row for row, token in enumerate(TOKENS)}
SPELLING = {"vocab_size": len(TOKENS), "pad_token_id": 7}
BERT = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
KINDS = {
    "wav2vec2": transformers.Wav2Vec2Config(**WAV2VEC2, **SPELLING),
    "mms": transformers.Wav2Vec2Config(**WAV2VEC2, **STABLE, **SPELLING, adapter_attn_dim=8),
    "w2v-bert": transformers.Wav2Vec2BertConfig(**BERT, **SPELLING),
    "w2v-bert with adapter": transformers.Wav2Vec2BertConfig(
        **BERT, **SPELLING, add_adapter=True, use_intermediate_ffn_before_adapter=True
    ),
}


def saved(folder, kind="wav2vec2"):
    """The model, and the name that borrows it. MMS's language has other weights than its main file."""
    torch.manual_seed(0)
    model = transformers.AutoModelForCTC.from_config(KINDS[kind]).eval()
    shake(model.parameters())
    model.save_pretrained(folder)
    tokens = {"eng": {}, "mdw": VOCABULARY} if kind == "mms" else VOCABULARY
    (folder / "vocab.json").write_text(json.dumps(tokens), encoding="utf-8")
    if kind != "mms":
        return model, str(folder)
    own = {
        name: weight for name, weight in model.named_parameters() if "adapter" in name or "lm_head" in name
    }
    shake(own.values())
    safetensors.torch.save_file(own, folder / "adapter.mdw.safetensors")
    return model, f"{folder}@mdw"


def shake(weights):
    for weight in weights:
        weight.data += 0.1 * torch.randn_like(weight)


@pytest.mark.parametrize("kind", KINDS)
def test_its_letters_have_the_probabilities_that_transformers_gives(tmp_path, kind):
    theirs, name = saved(tmp_path / "model", kind)
    recognizer, samples = load_model(dump_model(borrowed_model(name)), "it").recognizer, sound(32000)
    assert recognizer.alphabet == ("'", "a", "b", "é")
    heard = inputs.w2v_bert_input(samples) if "bert" in kind else inputs.wav2vec2_input(samples, True)[:, 0]
    expected = theirs(torch.from_numpy(heard)[None]).logits[0, :, ROWS].log_softmax(1).detach().numpy()
    expected = expected.repeat(100 // len(expected), axis=0)
    found = recognizer.log_probs(recognizer.encoder.extract(samples))
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected - expected.mean(axis=0))
    on_a_gpu = torch_network(recognizer.encoder.locate(), recognizer.encoder.layer, "cpu", torch.float32)
    np.testing.assert_allclose(*recognizer.heads[0].log_probs(on_a_gpu([samples])), expected, atol=1e-3)


def test_without_a_text_it_spells_what_it_hears(tmp_path):
    recognizer = borrowed_model(saved(tmp_path / "model")[1]).recognizer
    outputs = np.array(["_ 'abé".index(own) for own in "_aab_b  _é'a_ b"])
    log_probs = np.log(np.where(np.arange(6) == outputs[:, None], 0.75, 0.05))
    assert recognizer.search(log_probs).best_words(recognizer.weights) == ["abb", "é'a", "b"]


def test_the_command_writes_a_model_and_never_over_a_file(tmp_path):
    name, out = saved(tmp_path / "model")[1], tmp_path / "borrowed.model"
    assert CliRunner().invoke(app, ["borrow", name, "--out", str(out)]).exit_code == 0
    model = load_model(out.read_bytes(), "it")
    assert (model.card.recipe, model.recognizer.alphabet) == ("borrowed", ("'", "a", "b", "é"))
    out.write_bytes(b"mine")
    assert CliRunner().invoke(app, ["borrow", name, "--out", str(out)]).exit_code == 1
    assert out.read_bytes() == b"mine"


def test_what_cannot_be_borrowed_is_named(tmp_path, tiny_encoder):
    def refusal(name):
        with pytest.raises(InputError) as caught:
            borrowed_model(str(name))
        return str(caught.value)

    folder, many = tmp_path / "model", tmp_path / "many"
    saved(folder), saved(many, "mms")
    assert "no CTC output layer" in refusal(tiny_encoder("xls-r"))
    assert "not a folder" in refusal(tmp_path / "gone")
    assert f"{many}@eng" in refusal(many) and "such as eng, mdw" in refusal(f"{many}@fra")
    assert "not the code of a language" in refusal(f"{many}@../x")
    assert "Leave out @fra" in refusal(f"{folder}@fra")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    assert "pickled weights are never loaded" in refusal(folder)
    (folder / "vocab.json").write_text('{"<pad>": 0, "aa": 1, "eh": 2}', encoding="utf-8")
    assert "letters and a space" in refusal(folder)


def test_with_no_seed_it_teaches_students_and_votes_beside_them(tmp_path, tiny_encoder, speech_corpus):
    borrowed = borrowed_model(saved(tmp_path / "borrowed")[1])
    bench = Bench(
        speech_corpus, tmp_path, recipe="encoder", encoder=str(tiny_encoder("whisper")), effort=0.01
    )
    corpus = {"seed": (), "dev": bench.corpus.dev[:3], "pool": bench.corpus.pool[:8]}
    outcome = bench.play(bench.blobs.put(dump_model(borrowed)), {"rounds": 1}, **corpus)
    model = load_model(read_blob(bench.blobs, outcome.versions[-1].model), "it")
    students, partner = model.recognizer.voters
    assert partner.encoder == borrowed.recognizer.encoder != students.encoder
    assert [model.witness(fold).encoder for fold in (0, 1)] == [students.encoder] * 2
    assert model.card.machine_seconds > model.card.human_seconds == 0
