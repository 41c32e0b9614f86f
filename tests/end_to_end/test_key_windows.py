"""Attention skips the tiles that a causal or sliding mask hides, and still means what the model means."""

import numpy as np
import pytest

from .support import add_case, counting, parse, random_inputs, verify_closely

LOWEST = np.finfo(np.float32).min
SELECTED = "scores = Where(visible, products, fill)"
ADDED = "bias = Where(visible, zero, fill) \n scores = Add(products, bias)"
MULTIPLIED = """kept = Cast<to = 1>(visible) \n dropped = Sub(unit, kept) \n bias = Mul(dropped, fill)
    scores = Add(products, bias)"""


def attention(name, fill, masking, behind=10**6, ahead=0):
    """A row sees the keys from `behind` before it to `ahead` after it that are not padding."""
    return parse(
        f"""{name} (float[2, 1, length, 16] q, float[2, 1, length, 16] k, float[2, 1, length, 16] v,
            bool[2, 1, 1, length] present) => (float[2, 1, length, 16] y) {{
            lengths = Shape<start = 2, end = 3>(q)
            count = Squeeze(lengths)
            keys = Range(start, count, step)
            rows = Unsqueeze(keys, last)
            distance = Sub(rows, keys)
            late = LessOrEqual(distance, behind)
            early = GreaterOrEqual(distance, ahead)
            near = And(late, early)
            visible = And(near, present)
            kt = Transpose<perm = [0, 1, 3, 2]>(k)
            products = MatMul(q, kt)
            {masking}
            p = Softmax(scores)
            y = MatMul(p, v)
        }}""",
        start=0,
        step=1,
        last=[1],
        behind=behind,
        ahead=-ahead,
        fill=np.float32(fill),
        zero=np.float32(0),
        unit=np.float32(1),
    )


def padded(model, length, padding):
    inputs = random_inputs(model, length=length)
    inputs["present"][:] = True
    inputs["present"][1, ..., :padding] = False
    return inputs


@pytest.mark.parametrize("precision", ["strict", "fp16"])
def test_padded_rows_keep_their_meaning(tmp_path, precision):
    """A row that sees only padding is NaN with -inf, and otherwise averages all keys, the hidden ones too."""
    models = [
        attention("infinite", -np.inf, ADDED),
        attention("lowest", LOWEST, ADDED),
        attention("multiplied", LOWEST, MULTIPLIED),
        attention("mild", -1e4, SELECTED),
        attention("sliding", LOWEST, SELECTED, behind=70),
        attention("band", LOWEST, ADDED, behind=3, ahead=65),
        attention("future", LOWEST, SELECTED, behind=-100, ahead=10**6),
    ]
    for model in models:
        add_case(tmp_path, model, *(padded(model, *sizes) for sizes in [(300, 150), (129, 0), (1, 1)]))
    cases = verify_closely(tmp_path, "--dims", "length=1..1024", precision=precision)
    assert all(case["kernel_kinds"][-1] == "attention" for case in cases.values())


def test_low_scores_are_not_taken_for_masks(tmp_path):
    """Beside visible scores of about -1e4, keys that are hidden with -1e4 count."""
    model = attention("low", -1e4, "lowered = Add(products, fill) \n scores = Where(visible, lowered, fill)")
    inputs = padded(model, 200, 0)
    inputs["q"], inputs["k"] = np.round(inputs["q"]), np.round(inputs["k"]) / 4  # so that the sums are exact
    add_case(tmp_path, model, inputs)
    verify_closely(tmp_path)


@pytest.mark.parametrize(
    ("fill", "masking", "behind", "most"),
    [(-np.inf, ADDED, 10**6, 0.6), (LOWEST, MULTIPLIED, 10**6, 0.6), (LOWEST, SELECTED, 100, 0.2)],
)
def test_hidden_tiles_cost_no_products(tmp_path, fill, masking, behind, most):
    model = attention("counted", fill, masking, behind)
    add_case(tmp_path / "cases", model, padded(model, 1024, 0))
    with counting() as launches:
        verify_closely(tmp_path / "cases", "--device", "sim", precision="fp16")
    operations = launches[-1]["tensor_core_operations"]
    assert 0 < operations <= most * 2 * 2 * 1024 * 1024 * (16 + 16)


def bounded_by_data(name, fill, comparison, kind="int64"):
    """`edges` has a number for each sequence and row."""
    return parse(
        f"""{name} (float[2, 4, rows, 16] q, float[2, 1, 700, 16] k, float[2, 1, 700, 16] v,
            {kind}[2, 4, rows, 1] edges) => (float[2, 4, rows, 16] y) {{
            keys = Range(start, count, step)
            {comparison}
            kt = Transpose<perm = [0, 1, 3, 2]>(k)
            products = MatMul(q, kt)
            {SELECTED}
            p = Softmax(scores)
            y = MatMul(p, v)
        }}""",
        **{name: np.array(value, kind) for name, value in {"start": 0, "count": 700, "step": 1, "span": 90}.items()},
        fill=np.float32(fill),
    )


BEHIND = "ago = Sub(edges, keys) near = Less(ago, span) past = GreaterOrEqual(ago, start) visible = And(near, past)"


@pytest.mark.parametrize("rows", [1, 70])
def test_edges_that_are_data(tmp_path, rows):
    """In no order from row to row, beyond both ends, and where a sum wraps around."""
    models = [
        bounded_by_data("before", -np.inf, "visible = Less(keys, edges)"),
        bounded_by_data("up_to", LOWEST, "hidden = Greater(keys, edges) visible = Not(hidden)"),
        bounded_by_data("from_on", -1e4, "visible = LessOrEqual(edges, keys)"),
        bounded_by_data("behind", LOWEST, BEHIND, "int32"),
        bounded_by_data("wrapping", LOWEST, "sum = Add(keys, edges) visible = Less(sum, span)", "int32"),
    ]
    for model in models:
        sets = [random_inputs(model, seed, rows=rows) for seed in range(5)]
        limits = np.iinfo(sets[0]["edges"].dtype)
        choices = [
            [63, 64, 65],
            range(300, 500),
            [-5, 0, 1, 699, 700, 900],
            [limits.max - 300],
            [limits.min, limits.max],
        ]
        for seed, (inputs, edges) in enumerate(zip(sets, choices, strict=True)):
            inputs["edges"][:] = np.random.default_rng(seed).choice(edges, inputs["edges"].shape)
        add_case(tmp_path, model, *sets)
    cases = verify_closely(tmp_path)
    assert all(case["kernel_kinds"][-1] == "attention" for case in cases.values())


@pytest.mark.parametrize("rows", [1, 70])
def test_keys_beyond_edges_that_are_data_are_not_read(tmp_path, rows):
    model = bounded_by_data("behind", LOWEST, BEHIND)
    inputs = random_inputs(model, rows=rows)
    inputs["edges"][:] = 400
    add_case(tmp_path / "cases", model, inputs)
    with counting() as launches:
        verify_closely(tmp_path / "cases", "--device", "sim")
    others = inputs["q"].nbytes + inputs["edges"].nbytes
    assert launches[-1]["global_reads"]["unique_bytes"] - others <= 0.2 * 2 * inputs["k"].nbytes
