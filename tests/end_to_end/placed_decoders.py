"""Small decoders in which data says where each sequence's tokens go in its cache."""

import numpy as np
import onnx

from models.builder import Builder

from .decoders import HEAD_SIZE, HEADS, LAYERS, PLACES, WIDTH, Decoder, Style

CACHE_HEADS, CAPACITY = 2, 1000
TOKENS = ["batch_size", "sequence_length"]
RATES = (1000.0 ** -(np.arange(HEAD_SIZE // 2) / (HEAD_SIZE // 2))).astype(np.float32)


def lengths_from_mask(graph):
    """As ONNX Runtime GenAI's builder writes them, with constant tables."""
    mask = graph.input("attention_mask", ["batch_size", "total_sequence_length"], np.int64)
    last = graph.node("Sub", graph.node("ReduceSum", mask, [1]), 1)
    total = graph.node("Gather", graph.node("Shape", mask), 1)
    angles = np.arange(PLACES, dtype=np.float32)[:, None] * RATES
    return last, total, graph.constant("cosines", np.cos(angles)), graph.constant("sines", np.sin(angles))


def lengths_from_positions(graph):
    """As ONNX Script's optimiser writes them: the total and the tables' length are data."""
    last = graph.node("ReduceMax", graph.input("position_ids", TOKENS, np.int64), [1], keepdims=0)
    total = graph.node("Add", graph.node("ReduceMax", last, keepdims=0), 1)
    places = graph.node(
        "Cast", graph.node("Reshape", graph.node("Range", 0, total, 1), [-1, 1]), to=onnx.TensorProto.FLOAT
    )
    angles = graph.node("MatMul", places, RATES[None])
    return last, total, graph.node("Cos", angles), graph.node("Sin", angles)


def group_query_decoder(lengths, length="past_sequence_length", is_packed=False, **attributes):
    graph = Decoder(Style("group_query", "halves", CACHE_HEADS))
    x = graph.embedded()
    last, total, *tables = lengths(graph)
    last, total = (graph.node("Cast", each, to=onnx.TensorProto.INT32) for each in (last, total))
    counts = [HEADS + 2 * CACHE_HEADS] if is_packed else [HEADS, CACHE_HEADS, CACHE_HEADS]
    for layer in range(LAYERS):
        normed = graph.norm(x, f"{layer}.norm")
        parts = [
            graph.dense(normed, f"{layer}.{index}", WIDTH, count * HEAD_SIZE) for index, count in enumerate(counts)
        ]
        shape = ["batch_size", CACHE_HEADS, length, HEAD_SIZE]
        pasts = [graph.input(f"past_key_values.{layer}.{role}", shape) for role in ("key", "value")]
        attended, *presents = graph.node_with_results(
            3,
            "com.microsoft.GroupQueryAttention",
            *[*parts, "", ""][:3],
            *pasts,
            last,
            total,
            *tables,
            num_heads=HEADS,
            kv_num_heads=CACHE_HEADS,
            do_rotary=1,
            **attributes,
        )
        for role, present in zip(("key", "value"), presents, strict=True):
            graph.outputs[f"present.{layer}.{role}"] = present, [*shape[:2], "length", HEAD_SIZE]
        x = graph.with_mlp(graph.node("Add", x, graph.dense(attended, f"{layer}.out", WIDTH, WIDTH)), f"{layer}.mlp")
    return graph.with_logits(x)


def scattering_decoder(is_spelled_out):
    """TensorScatter into a cache of a fixed length, read by Attention or under a mask of the lowest float."""
    graph = Decoder(Style("scattering", "halves", CACHE_HEADS), opset=24)
    x = graph.embedded()
    positions = graph.input("position_ids", TOKENS, np.int64)
    starts = graph.node("Gather", positions, 0, axis=1)
    shape = ["batch_size", CACHE_HEADS, CAPACITY, HEAD_SIZE]
    for layer in range(LAYERS):
        queries, keys, values = graph.projections(graph.norm(x, f"{layer}.norm"), f"{layer}.qkv")
        queries, caches = graph.turned(queries, positions), []
        for role, fresh in ("key", graph.turned(keys, positions)), ("value", values):
            caches.append(
                graph.node("TensorScatter", graph.input(f"past_key_values.{layer}.{role}", shape), fresh, starts)
            )
            graph.outputs[f"present.{layer}.{role}"] = caches[-1], shape
        if is_spelled_out:
            # Exporters fold a short Range.
            places = graph.node("Range", 0, CAPACITY, 1) if layer == 0 else np.arange(CAPACITY)
            visible = graph.node("LessOrEqual", places, graph.node("Unsqueeze", positions, [1, 3]))
            attended = graph.attended(queries, *caches, visible, f"{layer}.out")
        else:
            lengths = graph.node("Add", starts, graph.node("Shape", positions, start=1))
            heads = graph.node("Attention", queries, *caches, "", "", "", lengths, is_causal=1)
            merged = graph.node("Reshape", graph.node("Transpose", heads, perm=[0, 2, 1, 3]), [0, 0, WIDTH])
            attended = graph.dense(merged, f"{layer}.out", WIDTH, WIDTH)
        x = graph.with_mlp(graph.node("Add", x, attended), f"{layer}.mlp")
    return graph.with_logits(x)


def one_query(capacity, bias_length=None):
    """A lone GroupQueryAttention on two sequences, whose total length is data."""
    graph, cache = Builder("one_query", opset=21), [2, CACHE_HEADS, capacity, HEAD_SIZE]
    counts = {"queries": HEADS, "keys": CACHE_HEADS, "values": CACHE_HEADS}
    inputs = [graph.input(name, [2, 1, count * HEAD_SIZE]) for name, count in counts.items()]
    inputs += [graph.input("past_keys", cache), graph.input("past_values", cache)]
    inputs += [graph.input("last", [2], np.int32), graph.input("total", [1], np.int32)]
    if bias_length:
        inputs += ["", "", "", graph.input("bias", [2, 1, 1, bias_length])]
    y, keys, values = graph.node_with_results(
        3, "com.microsoft.GroupQueryAttention", *inputs, num_heads=HEADS, kv_num_heads=CACHE_HEADS
    )
    return graph.finish({"y": (y, [2, 1, WIDTH]), "present_keys": (keys, cache), "present_values": (values, cache)})
