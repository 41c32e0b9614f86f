"""Small decoders, spelled as exporters spell them."""

from dataclasses import dataclass

import numpy as np
import onnx

from models.builder import LOWEST_FLOAT, Builder
from models.merging import merge_decoders

WIDTH, HEADS, HEAD_SIZE, VOCABULARY, LAYERS, PLACES = 128, 4, 32, 203, 2, 400
END = 2**62


@dataclass(frozen=True)
class Style:
    name: str
    rotary: str = ""  # "halves" or "pairs"; otherwise positions are added, and one product gives Q, K and V
    cache_heads: int = HEADS
    codes: str = ""  # "nbits" or "blocks"
    rounds_cache: bool = False  # to fp16 and back, as Optimum's O4 does


STYLES = [
    Style("added"),
    Style("grouped", "halves", cache_heads=1),
    Style("paired", "pairs", rounds_cache=True),
    Style("nbits", "halves", cache_heads=2, codes="nbits"),
    Style("blocks", "halves", cache_heads=2, codes="blocks"),
]


class Decoder(Builder):
    def __init__(self, style, opset=21):
        super().__init__(style.name, opset=opset)
        self.style, self.outputs = style, {}

    def named(self, name, shape, deviation, mean=0.0):
        """The same name gives the same values, in any graph."""
        self.random = np.random.default_rng(list(name.encode()))
        return self.weight(name, shape, deviation, mean)

    def dense(self, x, name, depth, columns):
        if not self.style.codes:
            return self.node("MatMul", x, self.named(name, [depth, columns], depth**-0.5))
        scales = self.random.uniform(0.1, 0.3, [depth // 32, columns]).astype(np.float32) * depth**-0.5
        if self.style.codes == "blocks":
            codes = self.random.integers(-7, 8, [depth, columns]).astype(
                onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.INT4)
            )
            return self.node(
                "MatMul",
                x,
                self.node(
                    "DequantizeLinear",
                    self.constant(name, codes),
                    self.constant(f"{name}.scales", scales),
                    axis=0,
                    block_size=32,
                ),
            )
        codes = self.constant(name, self.random.integers(0, 256, [columns, depth // 32, 16], np.uint8))
        return self.node(
            "com.microsoft.MatMulNBits",
            x,
            codes,
            self.constant(f"{name}.scales", scales.T.copy()),
            K=depth,
            N=columns,
            bits=4,
            block_size=32,
        )

    def norm(self, x, name):
        scale = self.named(name, [WIDTH], 0.1, 1.0)
        if not self.style.rotary:
            return self.node("LayerNormalization", x, scale, self.named(f"{name}.bias", [WIDTH], 0.1))
        root = self.node("Sqrt", self.node("Add", self.node("ReduceMean", self.node("Pow", x, 2.0), [-1]), 1e-6))
        return self.node("Mul", scale, self.node("Div", x, root))

    def heads(self, x, count):
        return self.node("Transpose", self.node("Reshape", x, [0, 0, count, HEAD_SIZE]), perm=[0, 2, 1, 3])

    def turned(self, x, positions):
        half = HEAD_SIZE // 2
        rates = (1000.0 ** -(np.arange(half) / half)).astype(np.float32)[None]
        places = self.node("Unsqueeze", self.node("Cast", positions, to=onnx.TensorProto.FLOAT), [1, 3])
        angles = self.node("MatMul", places, rates)
        if self.style.rotary == "halves":
            low, high = (self.node("Slice", x, [start], [start + half], [3]) for start in (0, half))
            angles, other = (
                self.node("Concat", angles, angles, axis=3),
                self.node("Concat", self.node("Neg", high), low, axis=3),
            )
        else:
            even, odd = (self.node("Slice", x, [start], [END], [3], [2]) for start in (0, 1))
            angles, other = self.interleaved(angles, angles), self.interleaved(self.node("Neg", odd), even)
        return self.node(
            "Add", self.node("Mul", x, self.node("Cos", angles)), self.node("Mul", other, self.node("Sin", angles))
        )

    def interleaved(self, *halves):
        stacked = self.node("Concat", *(self.node("Unsqueeze", half, [4]) for half in halves), axis=4)
        return self.node("Reshape", stacked, [0, 0, 0, HEAD_SIZE])

    def cached(self, fresh, name, has_past=True):
        def converted(x, to):
            return self.node("Cast", x, to=to) if self.style.rounds_cache else x

        shape = ["batch_size", self.style.cache_heads, "past_sequence_length", HEAD_SIZE]
        if has_past:
            parts = (
                converted(x, onnx.TensorProto.FLOAT16) for x in (self.input(f"past_key_values.{name}", shape), fresh)
            )
            fresh = converted(self.node("Concat", *parts, axis=2), onnx.TensorProto.FLOAT)
        self.outputs[f"present.{name}"] = fresh, [*shape[:2], "length", HEAD_SIZE]
        return fresh

    def shared(self, x):
        repeats = HEADS // self.style.cache_heads
        return self.node(
            "Reshape",
            self.node("Expand", self.node("Unsqueeze", x, [2]), [1, 1, repeats, 1, 1]),
            [0, HEADS, -1, HEAD_SIZE],
        )

    def attended(self, queries, keys, values, visible, name):
        scores = self.node(
            "Mul",
            self.node("MatMul", queries, self.node("Transpose", self.shared(keys), perm=[0, 1, 3, 2])),
            HEAD_SIZE**-0.5,
        )
        weights = self.node("Softmax", self.node("Where", visible, scores, LOWEST_FLOAT))
        merged = self.node("Transpose", self.node("MatMul", weights, self.shared(values)), perm=[0, 2, 1, 3])
        return self.dense(self.node("Reshape", merged, [0, 0, WIDTH]), name, WIDTH, WIDTH)

    def causal(self, queries, keys):
        rows, length = (self.node("Squeeze", self.node("Shape", x, start=2, end=3)) for x in (queries, keys))
        own = self.node("Unsqueeze", self.node("Range", self.node("Sub", length, rows), length, 1), [1])
        return self.node("LessOrEqual", self.node("Range", 0, length, 1), own)

    def unpadded(self, mask):
        return self.node("Unsqueeze", self.node("Cast", mask, to=onnx.TensorProto.BOOL), [1, 2])

    def projections(self, x, name):
        counts = HEADS, self.style.cache_heads, self.style.cache_heads
        if self.style.rotary:
            parts = [
                self.dense(x, f"{name}.{role}", WIDTH, count * HEAD_SIZE)
                for role, count in zip("qkv", counts, strict=True)
            ]
        else:
            whole = self.node(
                "Add", self.dense(x, name, WIDTH, 3 * WIDTH), self.named(f"{name}.bias", [3 * WIDTH], 0.1)
            )
            parts = self.node_with_results(3, "Split", whole, axis=2, num_outputs=3)
        return map(self.heads, parts, counts)

    def with_mlp(self, x, name):
        normed = self.norm(x, f"{name}.norm")
        gate, up = (self.dense(normed, f"{name}.{role}", WIDTH, 160) for role in ("gate", "up"))
        hidden = self.node("Mul", self.node("Mul", gate, self.node("Sigmoid", gate)), up)
        return self.node("Add", x, self.dense(hidden, f"{name}.down", 160, WIDTH))

    def embedded(self):
        return self.node(
            "Gather",
            self.named("words", [VOCABULARY, WIDTH], 1),
            self.input("input_ids", ["batch_size", "sequence_length"], np.int64),
        )

    def with_logits(self, x):
        logits = self.dense(self.norm(x, "last"), "head", WIDTH, VOCABULARY)
        return self.finish({"logits": (logits, ["batch_size", "sequence_length", VOCABULARY])} | self.outputs)


def decoder(style):
    graph = Decoder(style)
    x = graph.embedded()
    mask = graph.input("attention_mask", ["batch_size", "past_sequence_length + sequence_length"], np.int64)
    positions = graph.input("position_ids", ["batch_size", "sequence_length"], np.int64)
    if not style.rotary:
        x = graph.node("Add", x, graph.node("Gather", graph.named("places", [PLACES, WIDTH], 1), positions))
    for layer in range(LAYERS):
        queries, keys, values = graph.projections(graph.norm(x, f"{layer}.norm"), f"{layer}.qkv")
        if style.rotary:
            queries, keys = graph.turned(queries, positions), graph.turned(keys, positions)
        keys, values = graph.cached(keys, f"{layer}.key"), graph.cached(values, f"{layer}.value")
        cut = graph.node("Slice", mask, [0], graph.node("Shape", keys, start=2, end=3), [1])
        visible = graph.node("And", graph.causal(queries, keys), graph.unpadded(cut))
        x = graph.with_mlp(
            graph.node("Add", x, graph.attended(queries, keys, values, visible, f"{layer}.out")), f"{layer}.mlp"
        )
    return graph.with_logits(x)


def crossing_step(has_past):
    graph = Decoder(Style("crossing"))
    x = graph.embedded()
    mask = graph.input("encoder_attention_mask", ["batch_size", "encoder_sequence_length"], np.int64)
    states = graph.input("encoder_hidden_states", ["batch_size", "encoder_sequence_length", WIDTH])
    for layer in range(LAYERS):
        queries, keys, values = graph.projections(graph.norm(x, f"{layer}.norm"), f"{layer}.qkv")
        keys, values = (
            graph.cached(keys, f"{layer}.decoder.key", has_past),
            graph.cached(values, f"{layer}.decoder.value", has_past),
        )
        x = graph.node("Add", x, graph.attended(queries, keys, values, graph.causal(queries, keys), f"{layer}.out"))
        shape, crossed = ["batch_size", HEADS, "encoder_sequence_length", HEAD_SIZE], []
        for name in f"{layer}.encoder.key", f"{layer}.encoder.value":
            if has_past:
                crossed.append(graph.input(f"past_key_values.{name}", shape))
            else:
                crossed.append(graph.heads(graph.dense(states, name, WIDTH, WIDTH), HEADS))
                graph.outputs[f"present.{name}"] = crossed[-1], shape
        queries = graph.heads(
            graph.dense(graph.norm(x, f"{layer}.cross.norm"), f"{layer}.cross.q", WIDTH, WIDTH), HEADS
        )
        x = graph.node("Add", x, graph.attended(queries, *crossed, graph.unpadded(mask), f"{layer}.cross.out"))
        x = graph.with_mlp(x, f"{layer}.mlp")
    return graph.with_logits(x)


def merged_decoder():
    return merge_decoders(crossing_step(has_past=False), crossing_step(has_past=True))
