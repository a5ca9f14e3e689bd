"""Tiny encoders with random weights, saved as transformers saves the real ones."""

import pytest
import torch
import transformers

WAV2VEC2 = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "conv_dim": [16] * 7,
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
STABLE = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}
MODELS = {
    "whisper": lambda: transformers.WhisperForConditionalGeneration(
        transformers.WhisperConfig(
            d_model=32,
            encoder_layers=3,
            encoder_attention_heads=2,
            encoder_ffn_dim=64,
            decoder_layers=1,
            decoder_attention_heads=2,
            decoder_ffn_dim=8,
        )
    ),
    "wav2vec2": lambda: transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**WAV2VEC2)),
    "xls-r": lambda: transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**WAV2VEC2, **STABLE)),
    "mms": lambda: transformers.Wav2Vec2Model(
        transformers.Wav2Vec2Config(**WAV2VEC2, **STABLE, adapter_attn_dim=8)
    ),
    "w2v-bert": lambda: transformers.Wav2Vec2BertModel(
        transformers.Wav2Vec2BertConfig(
            hidden_size=32, num_hidden_layers=3, num_attention_heads=2, intermediate_size=64
        )
    ),
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEANER_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def tiny_encoder(tmp_path):
    """Saves a model of some kind, and gives its folder."""

    def save(kind, seed=0, **options):
        torch.manual_seed(seed)
        model = MODELS[kind]()
        with torch.no_grad():  # Fresh biases are zero and fresh norms are one, which would hide mistakes.
            for parameter in model.parameters():
                parameter += 0.1 * torch.randn_like(parameter)
        model.save_pretrained(tmp_path / kind, **options)
        return tmp_path / kind

    return save
