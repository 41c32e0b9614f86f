"""A small GPT-2 with seeded weights, spelled as PyTorch's exporter spells the real one, that needs no PyTorch."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from models.builder import LOWEST_FLOAT, Builder
from models.case import Tensors, write_case
from models.tokens import padding_mask, position_ids


@dataclass(frozen=True)
class Config:
    vocabulary: int = 211  # prime, so that no tile divides it
    positions: int = 128
    width: int = 64
    heads: int = 2
    layers: int = 2


DEFAULT = Config()


def _extent(graph: Builder, value: str, axis: int) -> str:
    """The size of one axis, as a vector of one element."""
    return graph.node("Unsqueeze", graph.node("Gather", graph.node("Shape", value), axis, axis=0), [0])


def _reshape_tokens(graph: Builder, value: str, like: str, *trailing: int) -> str:
    """Reshapes to the batch size and sequence length of `like`, then the trailing sizes."""
    shape = graph.node("Concat", _extent(graph, like, 0), _extent(graph, like, 1), trailing, axis=0)
    return graph.node("Reshape", value, shape)


def _linear(graph: Builder, name: str, x: str, inputs: int, outputs: int) -> str:
    weight = graph.weight(f"{name}.weight", [inputs, outputs], inputs**-0.5)
    bias = graph.weight(f"{name}.bias", [outputs], 0.1)
    return _reshape_tokens(graph, graph.node("Gemm", graph.node("Reshape", x, [-1, inputs]), weight, bias), x, outputs)


def _layer_norm(graph: Builder, name: str, x: str, width: int) -> str:
    scale = graph.weight(f"{name}.weight", [width], 0.1, mean=1.0)
    bias = graph.weight(f"{name}.bias", [width], 0.1)
    return graph.node("LayerNormalization", x, scale, bias, axis=-1, epsilon=1e-5)


def gelu(graph: Builder, x: str) -> str:
    cubic = graph.node("Add", x, graph.node("Mul", graph.node("Pow", x, 3.0), 0.044715))
    gate = graph.node("Add", graph.node("Tanh", graph.node("Mul", cubic, math.sqrt(2 / math.pi))), 1.0)
    return graph.node("Mul", graph.node("Mul", x, 0.5), gate)


def _attention(graph: Builder, name: str, x: str, causal: str, padding: str, config: Config) -> str:
    width, head_size = config.width, config.width // config.heads
    packed = _linear(graph, f"{name}.c_attn", x, width, 3 * width)
    query, key, value = (
        _reshape_tokens(graph, part, part, -1, head_size)
        for part in graph.node_with_results(3, "Split", packed, [width] * 3, axis=2)
    )
    query = graph.node("Transpose", query, perm=[0, 2, 1, 3])
    key = graph.node("Transpose", key, perm=[0, 2, 3, 1])
    value = graph.node("Transpose", value, perm=[0, 2, 1, 3])
    scores = graph.node("Div", graph.node("MatMul", query, key), math.sqrt(head_size))

    query_length, key_length = _extent(graph, query, 2), _extent(graph, key, 3)
    rows = graph.node("Slice", causal, graph.node("Sub", key_length, query_length), key_length, [2], [1])
    visible = graph.node("Slice", rows, [0], key_length, [3], [1])
    scores = graph.node("Add", graph.node("Where", visible, scores, LOWEST_FLOAT), padding)

    heads = graph.node("MatMul", graph.node("Softmax", scores, axis=-1), value)
    heads = graph.node("Transpose", heads, perm=[0, 2, 1, 3])
    return _linear(graph, f"{name}.c_proj", _reshape_tokens(graph, heads, heads, -1), width, width)


def build_model(config: Config = DEFAULT) -> onnx.ModelProto:
    graph = Builder("tiny_gpt2")
    width = config.width
    axes = ["batch_size", "sequence_length"]
    tokens, mask, positions = (
        graph.input(name, axes, np.int64) for name in ("input_ids", "attention_mask", "position_ids")
    )

    causal = graph.constant("causal_mask", np.tri(config.positions, dtype=np.bool_)[None, None])
    is_token = graph.node("Unsqueeze", graph.node("Cast", mask, to=onnx.TensorProto.BOOL), [1, 2])
    padding = graph.node("Where", is_token, 0.0, LOWEST_FLOAT)

    x = graph.node(
        "Add",
        graph.node("Gather", graph.weight("wte.weight", [config.vocabulary, width], 1.0), tokens),
        graph.node("Gather", graph.weight("wpe.weight", [config.positions, width], 0.5), positions),
    )
    for layer in range(config.layers):
        normal = _layer_norm(graph, f"h.{layer}.ln_1", x, width)
        x = graph.node("Add", _attention(graph, f"h.{layer}.attn", normal, causal, padding, config), x)
        normal = _layer_norm(graph, f"h.{layer}.ln_2", x, width)
        hidden = gelu(graph, _linear(graph, f"h.{layer}.mlp.c_fc", normal, width, 4 * width))
        x = graph.node("Add", x, _linear(graph, f"h.{layer}.mlp.c_proj", hidden, 4 * width, width))

    head = graph.weight("lm_head.weight", [width, config.vocabulary], width**-0.5)
    logits = graph.node("MatMul", _layer_norm(graph, "ln_f", x, width), head)
    return graph.finish({"logits": (logits, [*axes, config.vocabulary])})


def example_inputs(batch_size: int, sequence_length: int, config: Config = DEFAULT) -> Tensors:
    return {
        "input_ids": np.random.default_rng(1).integers(config.vocabulary, size=(batch_size, sequence_length)),
        "attention_mask": padding_mask(batch_size, sequence_length),
        "position_ids": position_ids(batch_size, sequence_length),
    }


def write(case: Path, sizes: Sequence[tuple[int, int]] = ((2, 24),), config: Config = DEFAULT) -> None:
    """Writes the model, and a data set for each (batch size, sequence length)."""
    input_sets = [example_inputs(*size, config) for size in sizes]
    write_case(case, build_model(config), input_sets, f"a {config.layers}-layer GPT-2 with seeded weights")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the case")
    write(parser.parse_args().folder)
