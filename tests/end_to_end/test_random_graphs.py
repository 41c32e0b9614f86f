"""Random graphs agree with ONNX Runtime. INGOT_RANDOM_GRAPHS=FIRST..LAST runs other seeds."""

import os

import pytest

from .random_graphs import RANGES, SIZES, RandomGraph
from .support import add_case, random_inputs, verify

FIRST, LAST = map(int, os.environ.get("INGOT_RANDOM_GRAPHS", "0..39").split(".."))


@pytest.mark.parametrize(("level", "ranged", "every"), [(3, True, 1), (3, False, 2), (1, True, 5), (0, True, 5)])
def test_random_graphs(tmp_path, level, ranged, every):
    for seed in range(FIRST, LAST + 1, every):
        model = RandomGraph(seed).model()
        add_case(
            tmp_path / "cases", model, *(random_inputs(model, seed, **sizes) for sizes in SIZES[: 3 if ranged else 1])
        )
    verify(
        tmp_path / "cases",
        "--opt",
        level,
        "--rtol",
        1e-4,
        "--atol",
        1e-5,
        "--rel_l2",
        1e-5,
        *(["--dims", RANGES] if ranged else []),
    )
