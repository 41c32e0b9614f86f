"""Compares a run's outputs with the expected ones."""

import argparse
import math
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.table import format_table
from models.case import Tensor, read_tensors

# The most relative L2 error of a whole model's output, by precision. bf16 has three bits fewer than fp16.
LIMITS = {"strict": 1e-4, "tf32": 1e-2, "fp16": 1e-2, "bf16": 8e-2}


def relative_l2(actual: Tensor, expected: Tensor) -> float:
    """‖actual - expected‖ / ‖expected‖. Infinite if the shapes differ or a value is not finite."""
    if actual.shape != expected.shape:
        return math.inf
    error = norm = 0.0
    block = 1 << 20  # logits run to gigabytes, so only a block at a time is widened to float64
    actual, expected = actual.ravel(), expected.ravel()
    for start in range(0, expected.size, block):
        reference = expected[start : start + block].astype(np.float64)
        error += float(np.square(actual[start : start + block] - reference).sum())
        norm += float(np.square(reference).sum())
    if error == 0:
        return 0.0
    return math.sqrt(error / norm) if math.isfinite(error) and norm > 0 else math.inf


@dataclass(frozen=True)
class Comparison:
    error: float  # relative L2 of the worst output
    # The best score at the first row's last position, where the first output is [batch, sequence, vocabulary] logits.
    token: int | None = None
    expected_token: int | None = None

    @property
    def same_token(self) -> bool:
        return self.token == self.expected_token

    def describe_token(self) -> str:
        if self.token is None:
            return ""
        return f"{self.token}, the same" if self.same_token else f"{self.token}, not {self.expected_token}"


def compare_outputs(expected_folder: Path, actual_folder: Path) -> Comparison:
    expected, actual = read_tensors(expected_folder, "output"), read_tensors(actual_folder, "output")
    if not expected or len(actual) != len(expected):
        return Comparison(math.inf)
    error = max(map(relative_l2, actual.values(), expected.values()))
    name, logits = next(iter(expected.items()))
    if name != "logits" or logits.ndim != 3 or math.isinf(error):
        return Comparison(error)
    return Comparison(error, int(next(iter(actual.values()))[0, -1].argmax()), int(logits[0, -1].argmax()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expected", type=Path, help="a folder of output_N.pb")
    parser.add_argument("actual", type=Path, help="another")
    parser.add_argument("--precision", choices=LIMITS, required=True, help="decides how much error is allowed")
    options = parser.parse_args()

    comparison, limit = compare_outputs(options.expected, options.actual), LIMITS[options.precision]
    passed = comparison.error <= limit
    row = [f"{comparison.error:.1e}", f"{limit:.0e}", comparison.describe_token(), "passed" if passed else "FAILED"]
    print(format_table(["relative L2 error", "limit", "next token", "outcome"], [row]))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
