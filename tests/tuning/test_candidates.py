"""A seeded sample of every kind's candidates gives the default's outputs, under the simulator's checks."""

import numpy as np
import onnx

from end_to_end.decoders import STYLES, decoder
from end_to_end.packed_products import model_of, n_bits
from end_to_end.placed_decoders import one_query
from end_to_end.support import ingot, parse
from models.example import Limits

from .support import planned, records_in


def test_a_decoder(tmp_path):
    onnx.save(decoder(STYLES[1]), tmp_path / "model.onnx")
    sizes = Limits(batch=2, prompt=40, length=90).flag_for(tmp_path / "model.onnx")
    flags = [sizes, "--state=auto", "--precision=fp16", "--arch=sm_90a", "--variants=1", "--device=sim"]
    ingot("tune", tmp_path / "model.onnx", *flags, "--seed=1", "--trials=20", "--db", tmp_path / "db")
    records = records_in(tmp_path / "db")
    assert {record["outcome"] for record in records} <= {"timed", "spills", "won"}
    assert {record["kind"] for record in records if record["outcome"] == "won"} >= {
        "gemm",
        "gemv",
        "attention",
        "row_reduction",
    }


def test_packed_weights_on_tensor_cores(tmp_path):
    onnx.save(model_of("packed", n_bits, 2304, 50, 4, 32, rows=12), tmp_path / "model.onnx")
    flags = ["--precision=fp16", "--arch=sm_80", "--device=sim", "--db", tmp_path / "db"]
    ingot("tune", tmp_path / "model.onnx", *flags)
    timed = [
        record for record in records_in(tmp_path / "db") if record["kind"] == "gemv" and record["outcome"] != "won"
    ]
    assert {(record["schedule"], record["outcome"]) for record in timed} == {
        ("columns=16", "timed"),
        ("columns=32", "timed"),
    }


def test_attention_is_tried_on_all_keys_if_lengths_are_data(tmp_path):
    onnx.save(one_query(capacity=4000), tmp_path / "model.onnx")
    command = ["tune", tmp_path / "model.onnx", "--state=auto", "--arch=sm_80", "--db", tmp_path / "db"]
    ingot(*command, "--export", tmp_path / "trials")
    [sources] = [sources for fields, sources in planned(tmp_path / "trials") if fields["kind"] == "attention"]
    assert all("kHasWindow = false" in source.read_text() for source in sources.values())
    ingot(*command, "--device=sim")
    records = [record for record in records_in(tmp_path / "db") if record["kind"] == "attention"]
    assert {record["schedule"] for record in records if record["outcome"] == "timed"} == sources.keys()


def test_kernels_with_sizes_that_are_found_in_a_run(tmp_path):
    model = parse(
        """found (float[t, 2, 5] x, bool[t] keep) => (float[] y) {
            all = RNN<hidden_size = 8>(x, w, r)
            kept = Compress<axis = 0>(all, keep)
            y = Softmax(kept)
        }""",
        w=np.ones((1, 8, 5), np.float32),
        r=np.ones((1, 8, 8), np.float32),
    )
    onnx.save(model, tmp_path / "model.onnx")
    flags = ["--dims=t=1..16", "--arch=sm_80", "--variants=1", "--device=sim", "--trials=0", "--db", tmp_path / "db"]
    ingot("tune", tmp_path / "model.onnx", *flags)
    records = records_in(tmp_path / "db")
    assert {record["outcome"] for record in records} == {"timed"}
    assert any("_=" in record["sizes"] for record in records)
