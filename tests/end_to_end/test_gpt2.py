"""A two-layer GPT-2, spelled as the exporter spells it, from .onnx to a running executable."""

import json
import os
import re
import subprocess

import pytest

from models import tiny_gpt2

from .support import ingot, verify_closely

RANGES = "batch_size=1..4,sequence_length=1..40"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt2") / "case"
    tiny_gpt2.write(folder, [(2, 24), (1, 1), (4, 40), (3, 33)])
    return folder


@pytest.mark.parametrize(
    ("precision", "level"),
    [("strict", 3), ("tf32", 3), ("fp16", 3), ("bf16", 3), ("fp16", 2), ("strict", 1), ("fp16", 0)],
)
def test_one_binary_serves_a_range(case, precision, level):
    verify_closely(case, "--dims", RANGES, "--opt", level, precision=precision)


def test_the_interpreter_agrees(case):
    ingot("verify", case / "model.onnx", "--inputs", case / "test_data_set_0", "--precision", "strict")


@pytest.mark.parametrize("sizes", ["batch_size=1,sequence_length=32", "batch_size=512,sequence_length=40"])
def test_fp16_is_on_the_fast_path(case, tmp_path, sizes):
    project = tmp_path / "project"
    ingot("compile", case / "model.onnx", "-o", project, "--dims", sizes, "--precision", "fp16", "--nobuild")
    report = json.loads((project / "report.json").read_text())
    assert report["launches"] == 2 * 7 + 2
    heavy = [kernel for kernel in report["kernels"] if kernel["kind"] in ("gemm", "attention")]
    assert len(heavy) == 2 * 5 + 1
    assert all(kernel["tensor_cores"] for kernel in heavy)
    assert report["arena_bytes"] <= 1.05 * report["arena_lower_bound_bytes"]

    nvcc = [
        os.environ.get("CUDACXX", "nvcc"),
        "-arch=sm_80",
        "-cubin",
        "-Xptxas=-v",
        "-I",
        project,
        "-o",
        tmp_path / "k",
    ]
    for source in (project / "kernels").glob("*.cu"):
        log = subprocess.run([*nvcc, source], capture_output=True, text=True, check=True).stderr
        assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}
        assert "warning" not in log
