"""ONNX's own node tests, read from the installed package: each passes or is refused, and none gives a wrong number."""

from collections import Counter
from pathlib import Path

import onnx

from .support import verify

PASSING = 1107  # raise it as operators are added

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


def test_node_suite(tmp_path):
    (tmp_path / "node").symlink_to(Path(onnx.__file__).parent / "backend/test/data/node")
    cases = verify(tmp_path / "node", statuses=range(5))
    assert {name for name, case in cases.items() if case["result"] not in ("passed", "refused")} == OUTDATED
    assert Counter(case["result"] for case in cases.values())["passed"] >= PASSING
