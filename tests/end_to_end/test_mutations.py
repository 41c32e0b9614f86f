"""The simulator's checks catch the loss of any barrier, wait or fence in ingot's kernels, and a stray access."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.mutation import find_sites, mutate

from .support import ingot, parse

DEVICE_CODE = "runtime_stub/device"
SYNCHRONISING_LINE = re.compile(
    r"__sync|__threadfence|\b(wait|commit|fence)_\w+(<.*>)?\(.*\);|asm.*(bar\.|barrier\.cluster|fence|wait).*\);"
)

FINDINGS = (
    "race|griddepcontrol|fence|uninitialised|deadlock|wgmma|arrivals at an mbarrier|ends without waiting|ended|started"
)

# Deletions that go unnoticed, and why.
EXCUSED = {
    "fence.mbarrier_init": "the simulator's TMA sees a new mbarrier at once",
    "bar.red.* attention.cuh": "it is a vote, and orders nothing that the next barrier does not",
}

# Every skeleton that synchronises, each with several turns of its loop, and after a kernel that it depends on.
# The first product's operand lies in the arena. The first rows of the attentions see no key.
SKELETONS = """skeletons (float[70, 328] a, float[328, 72] b, float[batch, 2, 40, 64] q, float[batch, 2, 200, 64] k,
        float[batch, 2, 200, 64] v, float[2, 6000] wide, float[300, 40] tall, float[2, 300] keys)
        => (float[] product, float[] attended, float[] shares, float[] columns, float[] sorted, int64[] order) {
    product = MatMul(a, b)
    kt = Transpose<perm = [0, 1, 3, 2]>(k)
    scores = MatMul(q, kt)
    masked = Where(visible, scores, lowest)
    weights = Softmax(masked)
    attended = MatMul(weights, v)
    shares = Softmax(wide)
    columns = Softmax<axis = 0>(tall)
    sorted, order = TopK(keys, all)
}"""
PRODUCT = "product (float[batch, 7, 1100] a) => (float[] y) { y = MatMul(a, w) }"
# A tile takes over two turns of the ring, so a team that starts early meets a stage of the other.
BATCHED = "batched (float[134, 9, 1100] a, float[134, 1100, 8] b) => (float[] y) { y = MatMul(a, b) }"
CONVOLUTION = "convolution (float[batch, 72, 5, 5] a) => (float[] y) { y = Conv<pads = [1, 1, 1, 1]>(a, filters) }"
# TMA stores three boxes from one buffer.
HALVES = "halves (float16[7, 64] a, float16[64, 192] b) => (float16[] y) { y = MatMul(a, b) }"
# Its heads are so wide that several warps write a block's sums.
STEP = """step (float[1, 2, 1, 256] q, float[1, 2, 300, 256] k, float[1, 2, 300, 256] v) => (float[] y) {
    kt = Transpose<perm = [0, 1, 3, 2]>(k)
    scores = MatMul(q, kt)
    weights = Softmax(scores)
    attended = MatMul(weights, v)
    flat = Flatten(attended)
    shares = Softmax(flat)
    y = MatMul(shares, square)
}"""
# Data hides every key, so a block goes over them all again.
BLIND = """blind (float[1, 1, 64] q, float[1, 64, 50] k, float[1, 50, 64] v, int64[1] n) => (float[] y) {
    size = Abs(n)
    length = Neg(size)
    is_seen = Less(places, length)
    scores = MatMul(q, k)
    masked = Where(is_seen, scores, lowest)
    weights = Softmax(masked)
    y = MatMul(weights, v)
}"""
PACKED = "packed (float[7, 320] a) => (float[] y) { w8 = DequantizeLinear(codes, unit) y = MatMul(a, w8) }"
CONSTANTS = {
    "codes": np.ones([320, 24], np.int8),
    "places": np.arange(50),
    "unit": np.float32(0.5),
    "square": np.ones([512, 128], np.float32),
    "all": [300],
    "visible": np.tri(40, 200, -3, bool),
    "lowest": np.finfo(np.float32).min,
    "w": np.ones([1100, 40], np.float32),
    "filters": np.ones([40, 72, 3, 3], np.float32),
}
# A graph, and its flags. A long range brings out the attention for sm_90a.
PROGRAMS = [
    (SKELETONS, "--arch sm_90a --dims batch=1..500 --variants 1 --tile wgmma-128x128-cluster"),
    (SKELETONS, "--arch sm_90a --dims batch=1 --precision strict --tile 32x64"),
    (PRODUCT, "--arch sm_90a --dims batch=1 --tile wgmma-128x128-cluster"),
    (PRODUCT, "--arch sm_80 --dims batch=1 --tile 32x64/2"),
    (PRODUCT, "--arch sm_90 --dims batch=1 --tile 32x64/2"),
    (PRODUCT, "--arch sm_90 --dims batch=1 --tile skinny-8x8"),
    (CONVOLUTION, "--arch sm_90a --dims batch=1 --tile wgmma-64x64/2"),
    (STEP, "--arch sm_90"),
    (BLIND, "--arch sm_90"),
    (PACKED, "--arch sm_90"),
    (HALVES, "--arch sm_90a --tile wgmma-128x192-cluster"),
    (BATCHED, "--arch sm_90a --tile wgmma-64x128-teams"),
]


class Program:
    def __init__(self, folder, graph, flags):
        self.folder = folder
        self.sizes = ("--dims", "batch=1") if "batch=1.." in flags else ()
        constants = {name: value for name, value in CONSTANTS.items() if re.search(rf"\b{name}\b", graph)}
        (folder / "model.onnx").write_bytes(parse(graph, **constants).SerializeToString())
        ingot("compile", folder / "model.onnx", "-o", folder / "project", "--precision", "fp16", *flags.split())
        self.executable = folder / "project/build/model"
        self.original = self.executable.read_bytes()
        self.sites = find_sites(self.original, DEVICE_CODE)
        assert self.simulate(self.original).returncode == 0

    def simulate(self, contents):
        mutant = self.executable.with_name("mutant")
        shutil.copy(self.executable, mutant)
        mutant.write_bytes(contents)
        return ingot("simulate", "--", mutant, *self.sizes, "--outputs", self.folder / "outputs", statuses=(0, 4))

    def notices_loss_of(self, site):
        if site not in self.sites:
            return False
        finished = self.simulate(mutate(self.original, self.sites[site]))
        return re.search(
            rf"^ingot simulator: .*({FINDINGS}).*\n  in kernel .*\n  block .*thread .*\n", finished.stderr, re.M
        )


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return [Program(tmp_path_factory.mktemp("program"), *each) for each in PROGRAMS]


def test_the_programs_have_every_synchronising_line(programs):
    edits = [edit for program in programs for edits in program.sites.values() for edit in edits]
    in_programs = {line for edit in edits for line in edit.calls}
    in_source = {
        (file.name, number)
        for file in (Path(__file__).parents[2] / DEVICE_CODE).glob("*.cuh")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if SYNCHRONISING_LINE.search(line)
    }
    assert len(in_source) > 10
    assert sorted(in_source - in_programs) == []


def test_each_deletion_is_caught(programs):
    sites = {site for program in programs for site in program.sites if not re.match("|".join(EXCUSED), str(site))}
    assert not [str(site) for site in sorted(sites) if not any(each.notices_loss_of(site) for each in programs[::-1])]


def rebuilt_with(program, pattern, replacement):
    """Runs the program with one change to its host code."""
    project = program.folder / "project"
    (source,) = (file for file in project.rglob("*.c[cu]") if "new_buffer(run" in file.read_text())
    text = source.read_text()
    changed, count = re.subn(pattern, replacement, text, count=1)
    assert count == 1
    source.write_text(changed)
    try:
        subprocess.run(["cmake", "--build", project / "build"], check=True, capture_output=True)
        return ingot(
            "simulate",
            "--",
            program.executable,
            *program.sizes,
            "--outputs",
            program.folder / "outputs",
            statuses=(4,),
        ).stderr
    finally:
        source.write_text(text)


def test_a_buffer_of_the_arena_has_bounds_of_its_own(programs):
    def shorter(found):
        return f"{found[1]}{int(found[2]) - 16}"

    assert re.search(
        "out-of-bounds write .* of a buffer of",
        rebuilt_with(programs[0], rf"(new_buffer\(run, \d+, )({70 * 328 * 2})", shorter),
    )


def test_a_buffer_does_not_inherit_the_values_of_the_last_in_its_place(programs):
    # The last launch that writes a new buffer is left out.
    last_producer = r"(?s)(.*new_buffer\(run.*?)check\(launch_.*?\)\);"
    assert "uninitialised" in rebuilt_with(programs[0], last_producer, r"\1")
