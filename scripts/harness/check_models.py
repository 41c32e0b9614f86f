"""Compiles and runs the real GPT-2 in each precision, and compares its logits with ONNX Runtime's."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from harness.compare import LIMITS, Comparison
from harness.ingot import Ingot, Project
from harness.process import CommandError
from harness.table import format_table
from models.case import data_set, read_about, read_dimensions


def passes(comparison: Comparison, precision: str) -> bool:
    # bf16 steps by 0.25 at GPT-2's logits, so close candidates may fairly change places.
    return comparison.error <= LIMITS[precision] and (comparison.same_token or precision == "bf16")


def check(ingot: Ingot, case: Path, precision: str) -> tuple[bool, list[str]]:
    """Returns the verdict, and the error, limit and next token as text."""
    limit = f"{LIMITS[precision]:.0e}"
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch) / "project")
        try:
            ingot.compile(case, project, precision, read_dimensions(case))
            comparison = ingot.run_and_compare(project, data_set(case))
        except CommandError as error:
            print(error.transcript, file=sys.stderr)
            return False, ["", limit, ""]
    return passes(comparison, precision), [f"{comparison.error:.1e}", limit, comparison.describe_token()]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/check-models", description=__doc__)
    parser.add_argument("--precision", choices=LIMITS, nargs="+", default=list(LIMITS), help="default: all")
    parser.add_argument("--device", choices=["auto", "gpu", "sim"], default="auto")
    parser.add_argument("--arch", help="as for ingot compile")
    options = parser.parse_args()
    ingot = Ingot(Path(os.environ["INGOT"]), options.device, options.arch)
    case = Path(os.environ["INGOT_GPT2"])

    rows = []
    for precision in options.precision:
        print(f"compiling and running in {precision}", file=sys.stderr)
        passed, cells = check(ingot, case, precision)
        rows.append([precision, *cells, "passed" if passed else "FAILED"])
    print(f"\n{read_about(case)}\n")
    print(format_table(["precision", "relative L2 error", "limit", "next token", "outcome"], rows))
    return 0 if all(row[-1] == "passed" for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
