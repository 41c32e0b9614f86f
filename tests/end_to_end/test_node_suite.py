"""ONNX's own node tests, read from the installed package: each passes or is refused, but for those named here."""

from collections import Counter
from pathlib import Path

import onnx

from .support import verify

PASSING = 1263  # raise it as operators are added

# These come from ONNX 1.21. ONNX 1.22, which ingot follows, corrected Attention to cap scores before it masks them, and
# swapped the meanings of qk_matmul_output_mode 1 and 2 to match.
OUTDATED = {
    "test_attention_3d_with_past_and_present_qk_matmul_bias",
    "test_attention_3d_with_past_and_present_qk_matmul_softcap",
    "test_attention_4d_with_past_and_present_qk_matmul_bias",
    "test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask",
    "test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask_causal",
    "test_attention_4d_with_past_and_present_qk_matmul_bias_4d_mask",
    "test_attention_4d_with_past_and_present_qk_matmul_bias_4d_mask_causal",
    "test_attention_4d_with_qk_matmul_bias",
    "test_attention_4d_with_qk_matmul_softcap",
}


# ingot agrees with ONNX Runtime on these. The stored int8 results wrap around where the operator says to saturate, and
# the stored resizes align their corners with a fractional output length, not with the output's last element.
DISPUTED = {
    "test_qlinearmatmul_2D_int8_float16",
    "test_qlinearmatmul_2D_int8_float32",
    "test_qlinearmatmul_3D_int8_float16",
    "test_qlinearmatmul_3D_int8_float32",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
}


def test_node_suite(tmp_path):
    (tmp_path / "node").symlink_to(Path(onnx.__file__).parent / "backend/test/data/node")
    cases = verify(tmp_path / "node", statuses=range(5))
    assert {name for name, case in cases.items() if case["result"] not in ("passed", "refused")} == OUTDATED | DISPUTED
    assert Counter(case["result"] for case in cases.values())["passed"] >= PASSING
