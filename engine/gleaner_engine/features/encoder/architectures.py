"""What differs between the kinds of encoder that Gleaner can run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gleaner_engine.arrays import Floats
from gleaner_engine.errors import InputError
from gleaner_engine.features.encoder import inputs, layers
from gleaner_engine.features.encoder.checkpoint import CONFIG, PREPROCESSOR, Checkpoint
from gleaner_engine.features.encoder.layers import Config

if TYPE_CHECKING:
    from gleaner_engine.features.encoder.graph import Graph


@dataclass(frozen=True)
class Architecture:
    depth_key: str
    width_key: str
    """Where the configuration gives the number of layers, and their width."""
    required: Mapping[str, object]
    """The settings that `build` takes for granted. All the published models have them."""
    defaults: Mapping[str, object]
    prepare: Callable[[Floats, Config], Floats]
    """The network's input, from the samples of a whole number of frames."""
    build: Callable[["Graph", Config, int], str]
    top: Callable[["Graph", Config, str], str] | None
    """What a CTC model has between its last layer and its output layer."""
    squares_per_layer: int
    """A layer's weights, in squares of its width."""
    front_seconds: float
    """CPU seconds that a second of audio takes to reach the first layer."""


_ARCHITECTURES = {
    "whisper": Architecture(
        depth_key="encoder_layers",
        width_key="d_model",
        required={"activation_function": "gelu", "max_source_positions": 1500},
        defaults={"layer_norm_eps": 1e-5},
        prepare=lambda samples, config: inputs.whisper_input(samples, config["num_mel_bins"]),
        build=layers.whisper,
        top=None,
        squares_per_layer=12,
        front_seconds=0.003,
    ),
    "wav2vec2": Architecture(
        depth_key="num_hidden_layers",
        width_key="hidden_size",
        required={
            "hidden_act": "gelu",
            "feat_extract_activation": "gelu",
            "conv_stride": [5, 2, 2, 2, 2, 2, 2],
            "conv_kernel": [10, 3, 3, 3, 3, 2, 2],
        },
        defaults={"adapter_attn_dim": None, "do_normalize": True},
        prepare=lambda samples, config: inputs.wav2vec2_input(samples, config["do_normalize"]),
        build=layers.wav2vec2,
        top=layers.wav2vec2_top,
        squares_per_layer=12,
        front_seconds=0.035,
    ),
    "wav2vec2-bert": Architecture(
        depth_key="num_hidden_layers",
        width_key="hidden_size",
        required={
            "hidden_act": "swish",
            "position_embeddings_type": "relative_key",
            "feature_projection_input_dim": 160,
        },
        defaults={},
        prepare=lambda samples, _: inputs.w2v_bert_input(samples),
        build=layers.w2v_bert,
        top=layers.w2v_bert_top,
        squares_per_layer=23,
        front_seconds=0.001,
    ),
}


def describe(checkpoint: Checkpoint) -> tuple[Architecture, Config]:
    """A checkpoint's architecture and settings. This downloads only its small files."""
    stated = checkpoint.settings(CONFIG)
    kind = str(stated.get("model_type"))
    if kind not in _ARCHITECTURES:
        raise InputError(
            f"The encoder {checkpoint.source} is a model of type {kind!r}. "
            "Choose a Whisper, wav2vec2 or w2v-BERT model, or `default` or `fast`."
        )
    architecture = _ARCHITECTURES[kind]
    config = {**architecture.required, **architecture.defaults, **checkpoint.settings(PREPROCESSOR), **stated}
    for key, value in architecture.required.items():
        if config[key] != value:
            raise InputError(
                f"The encoder {checkpoint.source} has {key} = {config[key]!r}, and Gleaner runs only "
                f"{value!r}. Choose another encoder."
            )
    return architecture, config
