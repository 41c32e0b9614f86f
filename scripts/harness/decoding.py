"""Greedy generation by ONNX Runtime, which copies its caches, and the same steps by a project that keeps them."""

import json
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from harness.ingot import Ingot, Project
from harness.library import on_device, run_on
from ingot import load
from models.case import Tensor, Tensors
from models.tokens import left_padded

CACHE_PREFIX = "past_key_values"


@dataclass(frozen=True)
class Generation:
    feeds: list[Tensors]  # of each step, without the caches
    logits: list[Tensor]  # of each step's last position
    caches: Tensors  # after the last step, by the outputs' names

    @property
    def tokens(self) -> Tensor:
        """By step, then by sequence."""
        return np.asarray(np.argmax(self.logits, -1))


def empty_caches(model: Path, batch: int) -> Tensors:
    caches = {}
    for value in onnx.load(model, load_external_data=False).graph.input:
        if value.name.startswith(CACHE_PREFIX):
            kind = value.type.tensor_type
            shape = [batch, *(axis.dim_value for axis in kind.shape.dim[1:])]
            caches[value.name] = np.zeros(shape, onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return caches


def generate(model: Path, prompts: Sequence[Sequence[int]], steps: int, encoded: Tensors | None = None) -> Generation:
    """For a model with Optimum's names."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    caches = empty_caches(model, len(prompts))
    ids, mask = left_padded(prompts)
    all_feeds, all_logits = [], []
    for step in range(steps):
        positions = np.maximum(mask.cumsum(1) - 1, 0)[:, -ids.shape[1] :]
        all_feeds.append({"input_ids": ids, "attention_mask": mask, "position_ids": positions, **(encoded or {})})
        feeds = all_feeds[-1] | caches | {"use_cache_branch": np.array([step > 0])}
        logits, *presents = session.run(None, {each.name: feeds[each.name] for each in session.get_inputs()})
        for output, present in zip(session.get_outputs()[1:], presents, strict=True):
            if present.size > 0:  # a merged decoder gives its cross-attention's cache only once
                caches[output.name.replace("present", CACHE_PREFIX)] = present
        all_logits.append(logits[:, -1])
        ids, mask = logits[:, -1:].argmax(-1), np.pad(mask, [(0, 0), (0, 1)], constant_values=1)
    return Generation(
        all_feeds, all_logits, {name.replace(CACHE_PREFIX, "present"): cache for name, cache in caches.items()}
    )


def take_steps(project: Project, feeds: list[Tensors]) -> Generation:
    context = load(project.folder, 0)
    return Generation(feeds, [run_on(context, each)["logits"][:, -1] for each in feeds], context.read_state())


def replay(ingot: Ingot, project: Project, reference: Generation) -> tuple[Generation, Any]:
    """Takes the reference's steps on the simulator. Also returns the counters."""
    with tempfile.TemporaryDirectory() as scratch:
        counters = Path(scratch) / "counters.json"
        result = on_device(
            ingot, take_steps, project, reference.feeds, environment={"INGOT_SIM_COUNTERS": str(counters)}
        )
        return result, json.loads(counters.read_text())


def last_step(counters: Any) -> list[Any]:
    """Its launches: those since the kernel that ends it last ran."""
    *earlier, last = counters["launches"]
    return [*earlier[1 + max(index for index, each in enumerate(earlier) if each["kernel"] == last["kernel"]) :], last]


def unique_bytes(launches: Sequence[Any]) -> int:
    return sum(each["global_reads"]["unique_bytes"] + each["global_writes"]["unique_bytes"] for each in launches)


def least_weight_bytes(model: Path, matrix_bits: int = 16) -> int:
    """By the file: matrices in those bits, codes and all else as they are, and tables that are looked up not at all."""
    graph = onnx.load(model, load_external_data=False).graph
    readers = {name: node.op_type for node in graph.node for name in node.input}
    total = 0
    for weight in graph.initializer:
        bits = 8 * onnx.helper.tensor_dtype_to_np_dtype(weight.data_type).itemsize
        if weight.data_type in (onnx.TensorProto.INT4, onnx.TensorProto.UINT4):
            bits = 4
        elif readers.get(weight.name) in ("MatMul", "Gemm") and len(weight.dims) == 2:
            bits = matrix_bits
        total += (
            0 if readers.get(weight.name) in ("Gather", "GroupQueryAttention") else bits * math.prod(weight.dims) // 8
        )
    return total
