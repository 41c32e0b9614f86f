"""With --state, a decoder gives what ONNX Runtime gives while it copies its caches, and moves no more than it must."""

import numpy as np
import onnx
import pytest

from harness import decoding
from harness.compare import relative_l2
from harness.library import on_device, run_on
from ingot import load
from models.case import data_set, write_case
from models.example import Limits, build_example
from models.tokens import padding_mask

from .decoder_projects import RANGES, Built, prompts
from .decoders import LAYERS, STYLES, VOCABULARY, WIDTH, decoder, merged_decoder
from .simulated import INVALID_ARGUMENT, INVALID_SHAPE, SIMULATOR, STATE_FULL, status_of
from .support import LIMITS, ingot

ADDED, GROUPED, PAIRED, NBITS, BLOCKS = STYLES


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    return Built(tmp_path_factory.mktemp("grouped"), decoder(GROUPED), "--precision", "strict", "--arch", "sm_80")


@pytest.mark.parametrize("lengths", [[7], [9, 1, 4], [3, 5, 2, 8, 1, 6]])
def test_twenty_steps_of_left_padded_batches(grouped, lengths):
    grouped.check(LIMITS["strict"], lengths, 20)


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
def test_a_cache_of_fp16_stays_in_place_in_other_precisions(tmp_path, precision):
    built = Built(tmp_path, decoder(PAIRED), "--precision", precision, "--arch", "sm_80")
    built.check(LIMITS[precision], [2, 9, 4], 4)
    _, counters = built.check(LIMITS[precision], [200], 3)
    assert sum(each["global_writes"]["unique_bytes"] for each in decoding.last_step(counters)) < 20e3


@pytest.mark.parametrize(
    ("style", "precision"),
    [(ADDED, "fp16"), (GROUPED, "bf16"), (PAIRED, "fp16"), (NBITS, "fp16"), (BLOCKS, "tf32")],
    ids=lambda each: getattr(each, "name", each),
)
def test_a_step_moves_each_weight_and_cache_byte_once(tmp_path, style, precision):
    """The prompt is long enough for several blocks to divide its keys, and for fp16 to miss a rotary angle."""
    built = Built(tmp_path, decoder(style), "--precision", precision, "--arch", "sm_90a", "--last_position", "logits")
    assert built.project.report()["outputs"][0]["shape"][1:] == [1, VOCABULARY]
    built.check(LIMITS[precision], [2, 40, 11], 3)
    actual, counters = built.check(LIMITS[precision], [299], 3)
    step = decoding.last_step(counters)
    assert len(step) <= 5 * LAYERS + 4
    # At this width, the activations and the parts of a softmax are not negligible.
    least = decoding.least_weight_bytes(built.path) + sum(cache.nbytes for cache in actual.caches.values())
    assert least <= decoding.unique_bytes(step) <= 1.05 * least + 40e3
    if style == NBITS:  # more rows than CUDA cores take
        actual, counters = built.check(LIMITS[precision], [3, 5, 2, 8, 1, 6], 3)
        step = decoding.last_step(counters)
        assert len(step) <= 7 * LAYERS + 4
        assert sum(each["global_writes"]["unique_bytes"] for each in step) < 100e3
    if style.codes:
        assert (
            built.project.report()["weight_bytes"]
            < 1.4 * decoding.least_weight_bytes(built.path) + 4 * VOCABULARY * WIDTH
        )


def test_a_merged_decoder_fills_its_cross_attentions_cache_once(tmp_path):
    built = Built(tmp_path, merged_decoder(), "--precision", "fp16", "--arch", "sm_80", "--last_position", "logits")
    states = np.random.default_rng(0).standard_normal((2, 13, WIDTH), np.float32)
    encoded = {"encoder_hidden_states": states, "encoder_attention_mask": padding_mask(2, 13)}
    _, counters = built.check(LIMITS["fp16"], [2, 2], 20, encoded)
    assert len(decoding.last_step(counters)) <= 8 * LAYERS + 4
    assert "use_cache_branch" not in [port["name"] for port in built.project.report()["inputs"]]


def misuse(project, feeds, wider):
    """Each step of the way, the state must give what it would have given."""
    context = load(project.folder, 0)
    first = [run_on(context, each)["logits"] for each in feeds[:3]]
    saved, length = context.read_state(), context.state_length()
    statuses = {"batch": status_of(run_on, context, wider), "cut": status_of(context.truncate_state, length + 1)}
    statuses["long"] = status_of(run_on, context, feeds[3] | {"input_ids": np.zeros((1, 301), np.int64)})
    results = {"after errors": run_on(context, feeds[3])["logits"]}
    context.truncate_state(length)
    results["after a cut"] = run_on(context, feeds[3])["logits"]

    context.reset_state()
    run_on(context, wider)
    context.reset_state()
    context.write_state(dict(list(saved.items())[:1]))
    statuses["partial"] = status_of(run_on, context, feeds[3])
    context.write_state(saved)
    results["after a restore"] = run_on(context, feeds[3])["logits"]

    def any_step(tokens):
        ones = np.ones((1, tokens), np.int64)
        return {
            "input_ids": ones,
            "position_ids": ones,
            "attention_mask": np.ones((1, context.state_length() + tokens), np.int64),
        }

    run_on(context, any_step(300))
    run_on(context, any_step(RANGES.length - context.state_length()))
    statuses["full"] = status_of(run_on, context, any_step(1))
    assert context.state_length() == RANGES.length
    context.truncate_state(length)
    results["after it was full"] = run_on(context, feeds[3])["logits"]
    context.truncate_state(0)
    assert np.array_equal(run_on(context, feeds[0])["logits"], first[0])
    return statuses, results


def test_errors_leave_the_state_usable(grouped):
    expected = decoding.generate(grouped.path, prompts(5), 4)
    wider = decoding.generate(grouped.path, prompts(2, 2), 1).feeds[0]
    statuses, results = on_device(SIMULATOR, misuse, grouped.project, expected.feeds, wider)
    codes = {
        "batch": INVALID_SHAPE,
        "cut": INVALID_ARGUMENT,
        "long": INVALID_SHAPE,
        "partial": INVALID_ARGUMENT,
        "full": STATE_FULL,
    }
    assert {name: code for name, (code, _) in statuses.items()} == codes
    assert "reset the state" in statuses["batch"][1] and "truncate or reset" in statuses["full"][1]
    for name, logits in results.items():
        assert relative_l2(logits[:, -1], expected.logits[3]) <= LIMITS["strict"], name


def test_a_step_allocates_and_waits_for_nothing(grouped):
    short, long = (grouped.check(LIMITS["strict"], [4], steps)[1] for steps in (3, 6))
    assert long["allocations"] == short["allocations"]
    # The test itself copies three inputs and the logits, and waits once.
    assert long["synchronizations"] - short["synchronizations"] == 3 * 5


def test_the_executable_takes_and_gives_the_state_as_files(grouped, tmp_path):
    before = decoding.generate(grouped.path, prompts(6, 3), 2)
    step = decoding.generate(grouped.path, prompts(6, 3), 3).feeds[2]
    caches = {name.replace("present", decoding.CACHE_PREFIX): cache for name, cache in before.caches.items()}
    write_case(tmp_path / "case", onnx.load(grouped.path), [step | caches], "one step")
    built = Built(tmp_path, onnx.load(grouped.path), "--precision", "fp16", "--arch", "sm_80")
    for project in grouped.project, built.project:
        ingot("verify", project.folder, "--inputs", data_set(tmp_path / "case"), "--device", "sim")
    ingot("simulate", "--", built.project.executable, "--inputs", data_set(tmp_path / "case"), "--runs", 3)


def test_the_example_generates_and_samples(grouped, tmp_path):
    program = build_example(
        SIMULATOR.path,
        grouped.path,
        tmp_path,
        Limits(200, 12, 40),
        "--precision=strict",
        "--arch=sm_80",
        "--variants=1",
    )

    def generated(batch, *flags):
        lines = ingot("simulate", "--", program, *flags, *(",".join(map(str, prompt)) for prompt in batch)).stdout
        return np.array([line.split() for line in lines.splitlines()], np.int64)

    expected = decoding.generate(grouped.path, prompts(9, 2, 5), 20)
    assert np.array_equal(generated(prompts(9, 2, 5), "--tokens", 20), expected.tokens)
    assert generated(prompts(9), "--stop", expected.tokens[1, 0]).tolist() == expected.tokens[:2, :1].tolist()

    [logits] = decoding.generate(grouped.path, prompts(1), 1).logits[0]
    top = np.argsort(logits)[-4:]
    shares = np.exp(logits[top] / 0.3) / np.exp(logits[top] / 0.3).sum()
    [draws] = generated(prompts(1) * 200, "--tokens", 1, "--top_k", 4, "--temperature", 0.3)
    assert set(draws) == set(top)
    assert np.abs((draws[:, None] == top).mean(0) - shares).max() < 0.1
