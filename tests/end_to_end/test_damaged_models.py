"""A damaged model is compiled or refused, and never crashes ingot. INGOT_DAMAGED_MODELS=N tries more of them."""

import os
import random
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

AWKWARD = [0, 1, -1, 2, 3, -2, 5, 64, 2**31, -(2**31), 2**62, 2**63 - 1, -(2**63)]


def damage(model, draw):
    node = draw.choice(model.graph.node)
    kind = draw.randrange(6)
    if kind <= 1 and node.attribute:
        attribute = draw.choice(node.attribute)
        if attribute.ints and draw.random() < 0.8:
            attribute.ints[draw.randrange(len(attribute.ints))] = draw.choice(AWKWARD)
        elif attribute.ints:
            attribute.ints.pop()
        attribute.i = draw.choice(AWKWARD)
        attribute.s = attribute.s[: draw.randrange(len(attribute.s) + 1)]
    elif kind == 2 and node.input:
        node.input[draw.randrange(len(node.input))] = draw.choice(["", *node.input])
    elif kind == 3 and model.graph.initializer:
        tensor = draw.choice(model.graph.initializer)
        values = numpy_helper.to_array(tensor).ravel().tolist()
        if values:
            values[draw.randrange(len(values))] = draw.choice(AWKWARD)
        tensor.CopyFrom(numpy_helper.from_array(np.int64(values[: draw.choice([None, None, -1])]), tensor.name))
    elif model.graph.input:
        axes = draw.choice(model.graph.input).type.tensor_type.shape.dim
        if axes and kind == 4:
            draw.choice(axes).dim_value = draw.choice([value for value in AWKWARD if value >= 0])
        elif axes:
            axes.pop()


def with_constant_shapes(case):
    """The node tests give shapes and axes as inputs; as initializers they reach the operators."""
    model = onnx.load(case / "model.onnx")
    for index, value in reversed(list(enumerate(model.graph.input))):
        if index > 0 and value.type.tensor_type.elem_type == onnx.TensorProto.INT64:
            model.graph.initializer.append(onnx.load_tensor(case / "test_data_set_0" / f"input_{index}.pb"))
            del model.graph.input[index]
    return model


def test_damaged_node_tests(tmp_path):
    cases = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
    crashes = {}
    statuses = set()
    for seed in range(int(os.environ.get("INGOT_DAMAGED_MODELS", "600"))):
        draw = random.Random(seed)
        case = draw.choice(cases)
        model = with_constant_shapes(case)
        for _ in range(draw.randint(1, 3)):
            damage(model, draw)
        onnx.save(model, tmp_path / "model.onnx")
        command = [os.environ["INGOT"], "compile", tmp_path / "model.onnx", "-o", tmp_path / "out", "--nobuild"]
        finished = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
        statuses.add(finished.returncode)
        if finished.returncode not in (0, 2):
            crashes[f"{seed} {case.name}"] = f"{finished.returncode}: {finished.stderr[-200:]}"
    assert not crashes, "\n".join(f"{name}: {why.strip()}" for name, why in crashes.items())
    assert statuses == {0, 2}
