"""Graphs on which a plausible kernel gives a wrong number, or a plausible algebra explodes."""

import itertools

import numpy as np

from .support import add_case, parse, random_inputs, verify


def test_recomputed_values_equal_those_that_were_reduced(tmp_path):
    """A row too long for registers is computed again in each sweep, and must not be contracted differently."""
    rows = ", ".join(f"float[8, 20000] {name}" for name in "abcd")
    graph = f"place ({rows}) => (int64[] y) {{ p = Mul(a, b) q = Mul(c, d) x = Add(p, q) y = ArgMax<axis = 1>(x) }}"
    add_case(tmp_path, parse(graph))
    assert verify(tmp_path)["place"]["launches"] == 1


def test_spare_threads_report_no_index(tmp_path):
    graph = "label (float[3, 40] x, float[40] names) => (float[] y) { at = ArgMax<axis = 1>(x) y = Gather(names, at) }"
    add_case(tmp_path, parse(graph))
    verify(tmp_path)


def test_integer_edges(tmp_path):
    add_case(tmp_path, parse("mean (int32[4] x) => (int32[] y) { y = ReduceMean(x) }"), {"x": np.int32([2**30] * 4)})
    power = parse("power (float[1] x, int64[1] n) => (float[] y) { y = Pow(x, n) }")
    add_case(tmp_path, power, {"x": np.float32([-1]), "n": np.int64([2**24 + 1])})
    add_case(tmp_path, parse("crop (float[4] x) => (float[] y) { y = Pad(x, pads) }", pads=[-5, 3]))
    verify(tmp_path)


def test_every_kind_of_slice_of_a_ranged_axis(tmp_path):
    bounds = list(itertools.product([-99, -3, 0, 2, 99], [-99, -2, 0, 4, 99], [1, 2, -1, -3]))
    constants = {f"c{value + 99}": [value] for bound in bounds for value in bound}
    nodes = [
        f"t{i} = Slice(x, c{start + 99}, c{end + 99}, c99, c{step + 99})" for i, (start, end, step) in enumerate(bounds)
    ]
    outputs = ", ".join(f"float[] t{i}" for i in range(len(bounds)))
    model = parse(f"slices (float[n] x) => ({outputs}) {{ {' '.join(nodes)} }}", **constants)
    add_case(tmp_path, model, *(random_inputs(model, n=n) for n in range(1, 7)))
    verify(tmp_path, "--dims", "n=0..6")


def test_long_chains_over_ranges_stay_small(tmp_path):
    names = "abcdefgh"
    chain = " ".join(f"t{i + 1} = Slice(t{i}, one, last)" for i in range(24))
    inputs = ", ".join(f"float[{name}] x{name}" for name in names)
    total = f"y = Sum({', '.join('x' + name for name in names)})"
    graph = f"chains (float[n] t0, {inputs}) => (float[] t24, float[] y) {{ {chain} {total} }}"
    model = parse(graph, one=[1], last=[-1])
    ones = dict.fromkeys(names, 1)
    add_case(
        tmp_path,
        model,
        random_inputs(model, n=60, **ones | {"c": 4, "h": 4}),
        random_inputs(model, n=9, **ones | {"e": 0}),
    )
    verify(tmp_path, "--dims", ",".join(["n=0..100", *(f"{name}=0..4" for name in names)]))
