"""Products by weights that are quantised in blocks."""

import ml_dtypes
import numpy as np

from models.builder import Builder


def n_bits(graph, x, depth, columns, bits, block):
    blocks = -(-depth // block)
    codes = graph.random.integers(0, 256, [columns, blocks, block * bits // 8], np.uint8)
    scales = graph.random.uniform(0.01, 0.02, [columns, blocks]).astype(np.float32) / 2**bits * 16
    zeros = graph.random.integers(0, 256, [columns, -(-blocks * bits // 8)], np.uint8)
    return graph.node(
        "com.microsoft.MatMulNBits", x, codes, scales, zeros, K=depth, N=columns, bits=bits, block_size=block
    )


def dequantised(graph, x, depth, columns, dtype, block):
    limits = ml_dtypes.iinfo(dtype)
    codes = graph.random.integers(limits.min, limits.max + 1, [depth, columns]).astype(dtype)
    scales = graph.random.uniform(0.1, 0.2, [-(-depth // block), columns]).astype(np.float32) / limits.max
    return graph.node("MatMul", x, graph.node("DequantizeLinear", codes, scales, axis=0, block_size=block))


def model_of(name, product, depth, columns, *form, rows="rows", is_gated=False):
    graph = Builder(name, opset=21)
    x = graph.input("x", [rows, depth])
    y = product(graph, x, depth, columns, *form)
    if is_gated:
        y = graph.node("Mul", graph.node("Sigmoid", y), product(graph, x, depth, columns, *form))
    else:
        y = graph.node("Add", y, graph.input("residual", [rows, columns]))
    return graph.finish({"y": (y, [rows, columns])})
