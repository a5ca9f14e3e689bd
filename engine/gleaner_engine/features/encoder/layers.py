"""The layers of Whisper, wav2vec2 and w2v-BERT as int8 graphs, under transformers' names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:  # Only converting needs onnx, which is slow to import.
    from gleaner_engine.features.encoder.graph import Graph

Config: TypeAlias = Mapping[str, Any]


def whisper(graph: Graph, config: Config, layers: int) -> str:
    x = graph.INPUT
    for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
        kernel, bias = graph.weight(f"{name}.weight"), graph.weight(f"{name}.bias")
        x = graph.op("Gelu", graph.convolution(x, kernel, bias, stride, pad=(1, 1)))
    positions = graph.weight("encoder.embed_positions.weight")
    frames = graph.op("Shape", x, start=1, end=2)
    x = graph.op("Add", x, graph.op("Slice", positions, np.zeros(1, np.int64), frames))
    for layer in range(layers):
        name = f"encoder.layers.{layer}"
        y = graph.norm(x, f"{name}.self_attn_layer_norm")
        x = graph.op("Add", x, _attention(graph, y, f"{name}.self_attn", config["encoder_attention_heads"]))
        y = graph.op("Gelu", graph.linear(graph.norm(x, f"{name}.final_layer_norm"), f"{name}.fc1"))
        x = graph.op("Add", x, graph.linear(y, f"{name}.fc2"))
    return x


def wav2vec2(graph: Graph, config: Config, layers: int) -> str:
    x = graph.norm(_waveform_convolutions(graph, config), "feature_projection.layer_norm")
    x = graph.linear(x, "feature_projection.projection")
    x = graph.op("Add", x, _position_convolution(graph, config, x))
    norms_first = config["do_stable_layer_norm"]
    if not norms_first:
        x = graph.norm(x, "encoder.layer_norm")
    for layer in range(layers):
        name = f"encoder.layers.{layer}"
        y = graph.norm(x, f"{name}.layer_norm") if norms_first else x
        x = graph.op("Add", x, _attention(graph, y, f"{name}.attention", config["num_attention_heads"]))
        y = graph.norm(x, f"{name}.final_layer_norm" if norms_first else f"{name}.layer_norm")
        change = graph.op("Gelu", graph.linear(y, f"{name}.feed_forward.intermediate_dense"))
        change = graph.linear(change, f"{name}.feed_forward.output_dense")
        x = graph.op("Add", x if norms_first else y, change)
        if not norms_first:
            x = graph.norm(x, f"{name}.final_layer_norm")
        elif config["adapter_attn_dim"]:
            y = graph.linear(graph.norm(x, f"{name}.adapter_layer.norm"), f"{name}.adapter_layer.linear_1")
            x = graph.op("Add", x, graph.linear(graph.op("Relu", y), f"{name}.adapter_layer.linear_2"))
    return x


def w2v_bert(graph: Graph, config: Config, layers: int) -> str:
    name = "feature_projection.projection"
    x = graph.op(
        "MatMul", graph.norm(graph.INPUT, "feature_projection.layer_norm"), graph.weight(f"{name}.weight").T
    )
    x = graph.op("Add", x, graph.weight(f"{name}.bias"))
    distances = _distances(graph, config, x)
    for layer in range(layers):
        name = f"encoder.layers.{layer}"
        x = graph.op("Add", x, _half_feed_forward(graph, x, f"{name}.ffn1"))
        y = graph.norm(x, f"{name}.self_attn_layer_norm")
        x = graph.op("Add", x, _relative_attention(graph, config, y, f"{name}.self_attn", distances))
        x = graph.op("Add", x, _conformer_convolution(graph, x, f"{name}.conv_module"))
        x = graph.op("Add", x, _half_feed_forward(graph, x, f"{name}.ffn2"))
        x = graph.norm(x, f"{name}.final_layer_norm")
    return x


def wav2vec2_top(graph: Graph, config: Config, x: str) -> str:
    return graph.norm(x, "encoder.layer_norm") if config["do_stable_layer_norm"] else x


def w2v_bert_top(graph: Graph, config: Config, x: str) -> str:
    """Each layer of the adapter, if there is one, divides the frame rate."""
    if config.get("use_intermediate_ffn_before_adapter"):
        x = graph.op("Add", x, _relu_feed_forward(graph, x, "intermediate_ffn", gain=0.5))
    for layer in range(config["num_adapter_layers"] if config.get("add_adapter") else 0):
        name = f"adapter.layers.{layer}"
        y, x = (_gated_stride(graph, config, x, f"{name}.{part}") for part in ("self_attn", "residual"))
        query, key, value = (graph.linear(y, f"{name}.self_attn.linear_{part}") for part in "qkv")
        y = graph.op("MultiHeadAttention", query, key, value, num_heads=config["num_attention_heads"])
        x = graph.op("Add", x, graph.linear(y, f"{name}.self_attn.linear_out"))
        y = graph.norm(x, f"{name}.ffn_layer_norm")
        x = graph.op("Add", x, _relu_feed_forward(graph, y, f"{name}.ffn"))
    return x


def _relu_feed_forward(graph: Graph, x: str, name: str, gain: float = 1.0) -> str:
    x = graph.op("Relu", graph.linear(x, f"{name}.intermediate_dense"))
    return graph.linear(x, f"{name}.output_dense", gain)


def _gated_stride(graph: Graph, config: Config, x: str, name: str) -> str:
    x, stride = graph.norm(x, f"{name}_layer_norm"), config["adapter_stride"]
    halves = (np.split(graph.weight(f"{name}_conv.{part}"), 2) for part in ("weight", "bias"))
    signal, gate = (
        graph.convolution(x, kernel, bias, stride, (stride // 2, stride // 2))
        for kernel, bias in zip(*halves, strict=True)
    )
    return graph.op("Mul", signal, graph.op("Sigmoid", gate))


def _attention(graph: Graph, x: str, name: str, heads: int) -> str:
    query, value = graph.linear(x, f"{name}.q_proj"), graph.linear(x, f"{name}.v_proj")
    key = graph.product(x, graph.weight(f"{name}.k_proj.weight"))  # The softmax cancels a key's bias.
    return graph.linear(
        graph.op("MultiHeadAttention", query, key, value, num_heads=heads), f"{name}.out_proj"
    )


def _waveform_convolutions(graph: Graph, config: Config) -> str:
    x = graph.INPUT
    for layer, stride in enumerate(config["conv_stride"]):
        name = f"feature_extractor.conv_layers.{layer}"
        bias = graph.weight(f"{name}.conv.bias") if config["conv_bias"] else None
        x = graph.convolution(x, graph.weight(f"{name}.conv.weight"), bias, stride)
        if config["feat_extract_norm"] == "layer":
            x = graph.norm(x, f"{name}.layer_norm")
        elif layer == 0:
            gain, bias = graph.weight(f"{name}.layer_norm.weight"), graph.weight(f"{name}.layer_norm.bias")
            x = graph.op("InstanceNormalization", graph.op("Transpose", x, perm=[0, 2, 1]), gain, bias)
            x = graph.op("Transpose", x, perm=[0, 2, 1])
        x = graph.op("Gelu", x)
    return x


def _position_convolution(graph: Graph, config: Config, x: str) -> str:
    name = "encoder.pos_conv_embed.conv"
    direction = graph.weight(f"{name}.weight_v")
    kernel = graph.weight(f"{name}.weight_g") * direction / np.sqrt((direction**2).sum(axis=(0, 1)))
    pad = (kernel.shape[2] // 2, (kernel.shape[2] - 1) // 2)
    groups = config["num_conv_pos_embedding_groups"]
    return graph.op("Gelu", graph.convolution(x, kernel, graph.weight(f"{name}.bias"), 1, pad, groups))


def _swish(graph: Graph, x: str) -> str:
    return graph.op("QuickGelu", x, alpha=1.0)


def _half_feed_forward(graph: Graph, x: str, name: str) -> str:
    x = _swish(graph, graph.linear(graph.norm(x, f"{name}_layer_norm"), f"{name}.intermediate_dense"))
    return graph.linear(x, f"{name}.output_dense", gain=0.5)


def _distances(graph: Graph, config: Config, x: str) -> str:
    """1 × heads × frames × frames: the row of the distance embedding for each query and key."""
    left, right = config["left_max_position_embeddings"], config["right_max_position_embeddings"]
    frames = graph.op("Gather", graph.op("Shape", x), np.array(1, np.int64))
    frames = graph.op("Cast", frames, to=graph.INT32)
    keys = graph.op("Range", np.array(0, np.int32), frames, np.array(1, np.int32))
    distance = graph.op("Sub", keys, graph.reshape(keys, -1, 1))
    distance = graph.op("Clip", distance, np.array(-left, np.int32), np.array(right, np.int32))
    return graph.op("Add", distance, np.full((1, config["num_attention_heads"], 1, 1), left, np.int32))


def _relative_attention(graph: Graph, config: Config, x: str, name: str, distances: str) -> str:
    """Each query meets each of the few distinct distances once, not once for each key."""
    heads = config["num_attention_heads"]
    query, key, value = (graph.linear(x, f"{name}.linear_{part}") for part in "qkv")
    embedding = graph.weight(f"{name}.distance_embedding.weight")
    size = embedding.shape[1]
    scores = graph.op("MatMul", graph.reshape(query, 1, -1, heads, size), embedding.T * size**-0.5)
    bias = graph.op("GatherElements", graph.op("Transpose", scores, perm=[0, 2, 1, 3]), distances, axis=3)
    x = graph.op("MultiHeadAttention", query, key, value, "", "", bias, num_heads=heads)
    return graph.linear(x, f"{name}.linear_out")


def _conformer_convolution(graph: Graph, x: str, name: str) -> str:
    x = graph.norm(x, f"{name}.layer_norm")
    signal, gate = np.split(graph.weight(f"{name}.pointwise_conv1.weight")[:, :, 0], 2)
    x = graph.op("Mul", graph.product(x, signal), graph.op("Sigmoid", graph.product(x, gate)))
    kernel = graph.weight(f"{name}.depthwise_conv.weight")
    x = graph.convolution(x, kernel, pad=(kernel.shape[2] - 1, 0), groups=len(kernel))
    x = _swish(graph, graph.norm(x, f"{name}.depthwise_layer_norm"))
    return graph.product(x, graph.weight(f"{name}.pointwise_conv2.weight")[:, :, 0])
