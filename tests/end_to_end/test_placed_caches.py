"""The caches of TensorScatter and GroupQueryAttention are updated in place, and only their live part is read."""

import numpy as np
import onnx
import pytest

from harness import decoding
from harness.compare import relative_l2
from harness.ingot import Project
from harness.library import on_device, run_on
from ingot import load
from models.case import data_set, reference_outputs, write_case

from .decoder_projects import Built, prompts
from .decoders import LAYERS
from .placed_decoders import (
    CAPACITY,
    group_query_decoder,
    lengths_from_mask,
    lengths_from_positions,
    one_query,
    scattering_decoder,
)
from .simulated import INDEX_OUT_OF_RANGE, INVALID_ARGUMENT, SIMULATOR, status_of
from .support import LIMITS, ingot, random_inputs

# Each with its precision and its other flags.
FORMS = {
    "growing": (lambda: group_query_decoder(lengths_from_mask), "strict", ["--arch=sm_80"]),
    "buffer": (
        lambda: group_query_decoder(lengths_from_mask, CAPACITY, is_packed=True, local_window_size=150),
        "fp16",
        ["--arch=sm_90a"],
    ),
    "total_is_data": (
        lambda: group_query_decoder(lengths_from_positions, rotary_interleaved=1),
        "fp16",
        ["--arch=sm_80", "--bounds=Range_8=400"],
    ),
    "scattered": (lambda: scattering_decoder(is_spelled_out=False), "fp16", ["--arch=sm_90a"]),
    "spelled_out": (lambda: scattering_decoder(is_spelled_out=True), "strict", ["--arch=sm_80"]),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    projects = {}

    def build(name):
        model, precision, flags = FORMS[name]
        if name not in projects:
            folder = tmp_path_factory.mktemp(name)
            projects[name] = Built(folder, model(), "--precision", precision, "--last_position=logits", *flags)
        return projects[name]

    return build


def check(project, name, lengths, steps):
    """Beyond a sequence's end, ONNX Runtime's copy of a GroupQueryAttention's cache has zeros in place of padding."""
    expected = decoding.generate(project.path, prompts(*lengths), steps)
    actual, counters = decoding.replay(SIMULATOR, project.project, expected)
    limit = LIMITS[FORMS[name][1]]
    assert max(map(relative_l2, actual.logits, expected.logits)) <= limit
    for port, cache in expected.caches.items():
        assert actual.caches[port].shape == cache.shape
        for row, length in enumerate(lengths):
            end = length + steps - 1
            assert relative_l2(actual.caches[port][row, :, :end], cache[row, :, :end]) <= limit
            assert not actual.caches[port][row, :, max(end, *lengths) :].any()
    assert counters["graph_launches"] == steps and counters["calls"]["cudaStreamBeginCapture"] == 2
    return actual, counters


@pytest.mark.parametrize("name", FORMS)
def test_sequences_of_different_lengths(built, name):
    check(built(name), name, [9, 1, 4], 20)
    check(built(name), name, [3, 140, 2, 8, 1, 6], 3)


@pytest.mark.parametrize("name", FORMS)
def test_a_step_moves_each_weight_and_live_cache_byte_once(built, name):
    actual, counters = check(built(name), name, [299], 3)
    step = decoding.last_step(counters)
    assert len(step) <= 5 * LAYERS + 4 + (name == "total_is_data")  # which takes a maximum of maxima
    live = sum(cache[:, :, : 150 if name == "buffer" else 301].nbytes for cache in actual.caches.values())
    weights = decoding.least_weight_bytes(built(name).path, 32 if FORMS[name][1] == "strict" else 16)
    # At this width, the activations and the parts of a softmax are not negligible.
    assert weights + live <= decoding.unique_bytes(step) <= 1.05 * (weights + live) + 40e3
    assert sum(each["global_writes"]["unique_bytes"] for each in step) < 20e3


def with_bad_steps(project, feeds, bad_steps, ends):
    context = load(project.folder, 0)
    for each in feeds[:-1]:
        run_on(context, each)
    before, length, statuses = context.read_state(), context.state_length(), []
    for each in bad_steps:
        statuses.append(status_of(run_on, context, each))
        if length > 0:
            context.truncate_state(length)
        assert all(np.array_equal(cache, before[port]) for port, cache in context.read_state().items())
    # Nothing beyond a sequence may be read, even with a weight of zero.
    for cache in before.values():
        for row, end in enumerate(ends):
            cache[row, :, end:] = np.nan
    context.reset_state()
    context.write_state(before)
    return statuses, status_of(context.truncate_state, 1) if length == 0 else None, run_on(context, feeds[-1])["logits"]


@pytest.mark.parametrize(
    ("name", "tokens", "port", "values"),
    [
        ("growing", 1, "attention_mask", [0, 2]),
        ("growing", 3, "attention_mask", [0]),
        ("total_is_data", 1, "position_ids", [-1, 50, 2**40 - 1]),
        ("scattered", 1, "position_ids", [-1, CAPACITY, 2**63 - 1]),
        ("scattered", 9, "position_ids", [CAPACITY - 8]),
    ],
)
def test_a_place_outside_the_cache_writes_nothing(built, name, tokens, port, values):
    expected = decoding.generate(built(name).path, prompts(7, 4), 3)
    step = expected.feeds[-1] | dict.fromkeys(["input_ids", "position_ids"], np.ones((2, tokens), np.int64))
    bad_steps = [step | {port: np.full_like(step[port], value)} for value in values]
    statuses, cut, logits = on_device(SIMULATOR, with_bad_steps, built(name).project, expected.feeds, bad_steps, [8, 5])
    for code, message in statuses:
        assert code == INDEX_OUT_OF_RANGE and ("GroupQueryAttention" in message or "TensorScatter" in message)
    assert cut is None or cut[0] == INVALID_ARGUMENT
    assert relative_l2(logits[:, -1], expected.logits[-1]) <= LIMITS[FORMS[name][1]]


def with_second_prompt(project, feeds):
    context = load(project.folder, 0)
    run_on(context, feeds[0])
    context.reset_state()
    return [run_on(context, each)["logits"][:, -1] for each in feeds[1:]], context.read_state()


def test_a_reset_clears_the_cache_and_a_query_that_sees_nothing_averages_it(built):
    """Only the first position says where to write. The second masks every key."""
    project = built("spelled_out")
    step = {"input_ids": np.int64([[5, 6]]), "position_ids": np.int64([[400, -1]])}
    [expected] = reference_outputs(project.path, [step | decoding.empty_caches(project.path, 1)])
    first = decoding.generate(project.path, prompts(9, 9), 1).feeds[0]
    [logits], caches = on_device(SIMULATOR, with_second_prompt, project.project, [first, step])
    assert relative_l2(logits, expected["logits"][:, -1]) <= LIMITS["strict"]
    for port, cache in caches.items():
        assert relative_l2(cache, expected[port]) <= LIMITS["strict"]


@pytest.mark.parametrize("name", ["growing", "scattered"])
def test_the_executable_takes_and_gives_the_cache_as_files(built, name, tmp_path):
    project = built(name)
    caches = decoding.generate(project.path, prompts(6), 2).caches
    step = decoding.generate(project.path, prompts(6), 3).feeds[2]
    step |= {port.replace("present", decoding.CACHE_PREFIX): cache for port, cache in caches.items()}
    model = onnx.load(project.path)
    write_case(tmp_path / "case", model, [{each.name: step[each.name] for each in model.graph.input}], "one step")
    ingot("verify", project.project.folder, "--inputs", data_set(tmp_path / "case"), "--device", "sim")


def with_totals(project, feeds, too_many):
    context = load(project.folder, 0)
    context.write_state({name: feeds[name.replace("present", "past")] for name in ("present_keys", "present_values")})
    return status_of(run_on, context, feeds | {"total": np.int32([too_many])}), run_on(context, feeds)["y"]


def test_a_bias_need_only_cover_the_total(tmp_path):
    model, path, project = (
        one_query(capacity=32, bias_length=10),
        tmp_path / "model.onnx",
        Project(tmp_path / "project"),
    )
    onnx.save(model, path)
    ingot("compile", path, "-o", project.folder, "--state=auto", "--precision=strict", "--arch=sm_80")
    feeds = random_inputs(model) | {"last": np.int32([9, 4]), "total": np.int32([10])}
    (code, _), y = on_device(SIMULATOR, with_totals, project, feeds, 11)
    assert code == INDEX_OUT_OF_RANGE
    assert relative_l2(y, reference_outputs(path, [feeds])[0]["y"]) <= LIMITS["strict"]
