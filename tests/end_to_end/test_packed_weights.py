"""Up to 32 rows are multiplied by weights that stay packed in memory."""

import ml_dtypes
import numpy as np
import pytest

from harness import decoding
from models.builder import Builder

from .packed_products import dequantised, model_of, n_bits
from .support import add_case, counting, random_inputs, verify, verify_closely

ROWS = [1, 4, 5, 8, 9, 17, 32]


@pytest.mark.parametrize(("precision", "arch"), [("fp16", "sm_90a"), ("bf16", "sm_80")])
def test_ragged_sizes(tmp_path, precision, arch):
    """The widest has columns enough for a warp to take two tiles, and the deepest takes several rounds."""
    models = [model_of("deep", n_bits, 4256, 37, 4, 32), model_of("wide", n_bits, 64, 4300, 4, 64, is_gated=True)]
    if precision == "fp16":
        models += [
            model_of("two_bits", n_bits, 96, 16, 2, 16, is_gated=True),
            model_of("bytes", dequantised, 1072, 21, np.int8, 16),
            model_of("uneven", dequantised, 43, 9, ml_dtypes.int4, 32),
        ]
    for model in models:
        add_case(tmp_path, model, *(random_inputs(model, rows=rows) for rows in ROWS))
    verify_closely(tmp_path, "--dims", "rows=1..32", "--arch", arch, precision=precision)


def test_each_weight_is_read_once_and_packed(tmp_path):
    rows, depth, columns = 12, 1024, 1000
    add_case(tmp_path / "cases", model_of("counted", n_bits, depth, columns, 4, 32, rows=rows))
    with counting() as launches:
        verify_closely(tmp_path / "cases", "--device", "sim", precision="fp16")
    weights, others = depth * columns * (1 / 2 + 4.5 / 32), rows * (8 * depth + 8 * columns)
    assert decoding.unique_bytes(launches) <= 1.01 * (weights + others)
    assert launches[-1]["tensor_core_operations"] > 0 and all(each["local_bytes"] == 0 for each in launches)


def test_two_products_by_one_weight_each_decode_it_in_registers(tmp_path):
    graph = Builder("shared", opset=21)
    codes = graph.random.integers(-8, 8, [256, 256]).astype(ml_dtypes.int4)
    weight = graph.node("DequantizeLinear", codes, np.full([8, 256], 0.01, np.float32), axis=0, block_size=32)
    hidden = graph.node("Relu", graph.node("MatMul", graph.input("x", [6, 256]), weight))
    add_case(tmp_path / "cases", graph.finish({"y": (graph.node("MatMul", hidden, weight), [6, 256])}))
    with counting() as launches:
        verify_closely(tmp_path / "cases", "--device", "sim", precision="fp16")
    assert sum(each["global_writes"]["unique_bytes"] for each in launches) < codes.size


def test_an_infinite_last_weight_gives_an_infinity(tmp_path):
    graph = Builder("infinite", opset=21)
    scales = np.full([3, 8], 0.5, np.float32)
    scales[-1, 2] = np.inf
    weight = graph.node("DequantizeLinear", np.ones([48, 8], np.int8), scales, axis=0, block_size=16)
    model = graph.finish({"y": (graph.node("MatMul", graph.input("x", [6, 48]), weight), [6, 8])})
    add_case(tmp_path, model, {"x": np.ones([6, 48], np.float32)})
    verify(tmp_path, precision="fp16")
