"""State that is no growing cache, and what cannot be a state."""

import numpy as np
import onnx
import pytest

from harness.compare import relative_l2
from harness.ingot import Project
from harness.library import on_device, run_on
from ingot import load
from models.case import reference_outputs

from .simulated import INVALID_ARGUMENT, SIMULATOR, status_of
from .support import LIMITS, ingot, parse, random_inputs

RANDOM = np.random.default_rng(0)
RECURRENT = parse(
    """recurrent (float[3, batch, 5] x, float[1, batch, 8] h0, float[1, batch, 8] c0)
            => (float[] y, float[] hn, float[] cn) {
        y, hn, cn = LSTM<hidden_size = 8>(x, w, r, "", "", h0, c0)
    }""",
    w=RANDOM.standard_normal((1, 32, 5), np.float32),
    r=RANDOM.standard_normal((1, 32, 8), np.float32),
)
SCATTERED = parse(
    """scattered (float[2, 1, 3] x, int64[2] place, float[2, 100, 3] past) => (float[] y, float[] present) {
        present = TensorScatter(past, x, place)
        y = ReduceSum(present, axes)
    }""",
    24,
    axes=[1],
)
RING = parse(
    """ring (float[batch, 2, 3] x, int64[batch] place, float[batch, 5, 3] past) => (float[] y, float[] present) {
        present = TensorScatter<mode = "circular">(past, x, place)
        y = Identity(present)
    }""",
    24,
)
# What is overwritten is still needed.
COMPARED = parse(
    """compared (float[2, 1, 3] x, int64[2] place, float[2, 100, 3] past) => (float[] y, float[] present) {
        present = TensorScatter(past, x, place)
        y = Sub(present, past)
    }""",
    24,
)
# Newest first, so it cannot grow in place.
PREPENDED = parse(
    """prepended (float[2, 1, 3] x, float[2, length, 3] past) => (float[] y, float[] present) {
        present = Concat<axis = 1>(x, past)
        y = CumSum(present, axis)
    }""",
    axis=1,
)
WINDOW = parse(
    """window (float[2, 1, 3] x, float[2, length, 3] past) => (float[] y, float[] present) {
        joined = Concat<axis = 1>(past, x)
        present = Slice(joined, start, end, axes)
        y = ReduceSum(joined, axes)
    }""",
    start=[-3],
    end=[2**62],
    axes=[1],
)


def merged(outputs="", nodes=""):
    return parse(
        f"""merged (float[1, 1, 4] x, float[1, length, 4] past, bool[1] flag)
                => (float[] y, float[] present {outputs}) {{
            present, y = If(flag)<
                then_branch = a () => (float[] p, float[] q) {{ p = Concat<axis = 1>(past, x) q = ReduceSum(p, axes) }},
                else_branch = b () => (float[] r, float[] s) {{ r = Neg(x) s = Abs(x) }}>
            {nodes}
        }}""",
        axes=[1],
    )


def twice_over(project, feeds):
    context, results = load(project.folder, 0), []
    for _ in range(2):
        results += [run_on(context, each)["y"] for each in feeds]
        status = status_of(context.truncate_state, 2)
        state = context.read_state()
        context.reset_state()
    return results, status[0], state


@pytest.mark.parametrize(
    ("model", "flags", "pairs", "in_place"),
    [
        (RECURRENT, "--state h0=hn,c0=cn --dims batch=1..4", {"h0": "hn", "c0": "cn"}, False),
        (SCATTERED, "--state auto", {"past": "present"}, True),
        (SCATTERED, "--state auto --opt 0", {"past": "present"}, True),
        (RING, "--state past=present --dims batch=1..4", {"past": "present"}, True),
        (COMPARED, "--state auto", {"past": "present"}, False),
        (PREPENDED, "--state past=present --dims length=0..9", {"past": "present"}, False),
        (WINDOW, "--state past=present --dims length=0..3", {"past": "present"}, False),
    ],
    ids=["recurrent", "scattered", "unfused", "ring", "compared", "prepended", "window"],
)
def test_a_state_that_cannot_be_truncated(tmp_path, model, flags, pairs, in_place):
    onnx.save(model, tmp_path / "model.onnx")
    ingot(
        "compile",
        tmp_path / "model.onnx",
        "-o",
        tmp_path / "project",
        "--precision",
        "strict",
        "--arch",
        "sm_80",
        *flags.split(),
    )
    assert Project(tmp_path / "project").report()["outputs"][-1]["state"]["in_place"] == in_place
    feeds = [random_inputs(model, seed, batch=2, length=0) for seed in range(4)]
    state, expected = {name: np.zeros_like(feeds[0][name]) for name in pairs}, []
    for each in feeds:
        [outputs] = reference_outputs(tmp_path / "model.onnx", [each | state])
        state = {past: outputs[present] for past, present in pairs.items()}
        expected.append(outputs["y"])

    results, status, kept = on_device(SIMULATOR, twice_over, Project(tmp_path / "project"), feeds)
    for actual, wanted in zip(results, expected * 2, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5)
    assert status == INVALID_ARGUMENT
    for past, present in pairs.items():
        np.testing.assert_allclose(kept[present], state[past], atol=1e-5)


def steps(project, feeds):
    context = load(project.folder, 0)
    return [run_on(context, each) for each in feeds]


def test_a_cache_rounds_nothing_that_the_model_does_not_and_activations_are_no_states(tmp_path):
    model = parse(
        """exact (float[1, 1] now, float[1, length] times, float16[1, length] halves, bool[1, 1] mask)
                => (float[] ages, float[] wide, float[] leaked, float[] masked, float[] later, float16[] more) {
            later = Concat<axis = 1>(times, now)
            ages = Sub(later, now)
            old = Cast<to = 1>(halves)
            joined = Concat<axis = 1>(old, now)
            wide = Abs(joined)
            more = Cast<to = 10>(joined)
            leaked = LeakyRelu(now)
            masked = Where(mask, now, lowest)
        }""",
        lowest=np.float32(-9),
    )
    onnx.save(model, tmp_path / "model.onnx")
    flags = ["--state=auto,halves=more", "--dims=length=0..9", "--precision=fp16", "--arch=sm_80"]
    ingot("compile", tmp_path / "model.onnx", "-o", tmp_path / "project", *flags)
    feeds = [{"now": np.float32([[now]]), "mask": np.array([[True]])} for now in (2049, 4099)]
    last = on_device(SIMULATOR, steps, Project(tmp_path / "project"), feeds)[-1]
    assert {name: value.tolist() for name, value in last.items()} == {
        "ages": [[-2050, 0]],
        "wide": [[2048, 4099]],
        "leaked": [[4099]],
        "masked": [[4099]],
    }


def attending(scores_type):
    """The cache and the second product are fp16."""
    return parse(
        f"""attending (float16[2, 1, 16] x, float16[2, length, 16] keys, float16[2, length, 16] values)
                => (float16[] y, float16[] more_keys, float16[] more_values) {{
            more_keys = Concat<axis = 1>(keys, x)
            value = Sin(x)
            more_values = Concat<axis = 1>(values, value)
            turned = Transpose<perm = [0, 2, 1]>(more_keys)
            left = Cast<to = {scores_type}>(x)
            right = Cast<to = {scores_type}>(turned)
            scores = MatMul(left, right)
            shares = Softmax(scores)
            weights = Cast<to = 10>(shares)
            y = MatMul(weights, more_values)
        }}"""
    )


SUMMED = parse(
    """summed (float[2, 16] x, float[length, 16] past) => (float[] y, float[] total, float[] present) {
        present = Concat<axis = 0>(past, x)
        y = MatMul(present, weight)
        total = ReduceSum(present)
    }""",
    weight=RANDOM.standard_normal([16, 16], np.float32),
)


@pytest.mark.parametrize(
    ("model", "precision", "copies_nothing"),
    [
        (attending(onnx.TensorProto.FLOAT16), "strict", True),
        (attending(onnx.TensorProto.FLOAT), "tf32", True),
        (SUMMED, "fp16", False),
    ],
    ids=["halves", "mixed", "summed"],
)
def test_a_cache_is_in_place_whatever_its_readers_take(tmp_path, model, precision, copies_nothing):
    onnx.save(model, tmp_path / "model.onnx")
    flags = ["--state=auto", "--dims=length=0..20", "--precision", precision, "--arch=sm_80"]
    project = Project(tmp_path / "project")
    summary = ingot("compile", tmp_path / "model.onnx", "-o", project.folder, *flags)
    pasts = [each.name for each in model.graph.input[1:]]
    assert f"{len(pasts)} of {len(pasts)} tensors in place" in summary.stdout + summary.stderr
    assert all(kernel["nodes"] for kernel in project.report()["kernels"]) == copies_nothing
    feeds = [{"x": random_inputs(model, seed)["x"]} for seed in range(4)]
    state = {name: random_inputs(model, length=0)[name] for name in pasts}
    for each, actual in zip(feeds, on_device(SIMULATOR, steps, project, feeds), strict=True):
        [expected] = reference_outputs(tmp_path / "model.onnx", [each | state])
        state = dict(zip(pasts, list(expected.values())[-len(pasts) :], strict=True))
        assert relative_l2(actual["y"], expected["y"]) <= LIMITS["fp16"]


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        (RECURRENT, "--state auto --dims batch=1", "name the pairs"),
        (RECURRENT, "--state h0=h1 --dims batch=1", 'the outputs are: "y", "hn", "cn"'),
        (RECURRENT, "--state h0=hn,c0=hn --dims batch=1", "name each pair once"),
        (RECURRENT, "--state x=hn --dims batch=1", "axis 0 changes from 3 to 1"),
        (RECURRENT, "--state h0=y --dims batch=1", "cannot follow"),
        (RECURRENT, "--state h0 --dims batch=1", "give auto, or pairs"),
        (PREPENDED, "--state past=present --dims length=1..9", "must start at 0"),
        (PREPENDED, "--state past=present --dims length=4", "with a range from 0"),
        (merged(", float[] z", "z = Identity(past)"), "--state auto --dims length=0..9", "used in another way"),
        (merged(", float[] z", "z = Identity(present)"), "--state past=present --dims length=0..9", "in another way"),
        (merged(", bool[1] flag"), "--state auto --dims length=0..9", "not an input for that alone"),
        (merged(", int64[] z", "z = Shape(present)"), "--state auto --dims length=0..9", "the shapes of its results"),
        (parse("g (string[2, 4] x) => (string[] y) { y = Identity(x) }"), "--last_position y", "a plain output"),
        (PREPENDED, "--last_position z --dims length=4", 'the outputs are: "y", "present"'),
    ],
)
def test_refusals(tmp_path, model, flags, message):
    onnx.save(model, tmp_path / "model.onnx")
    assert (
        message
        in ingot("compile", tmp_path / "model.onnx", "-o", tmp_path / "project", *flags.split(), statuses=(2,)).stderr
    )
