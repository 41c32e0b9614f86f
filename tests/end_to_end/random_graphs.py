"""Seeded random graphs of views, maps, reductions and products over two ranged dimensions: what fusion gets wrong."""

import random

import numpy as np
import onnx
from onnx import helper, numpy_helper

RANGES = "n=1..5,m=1..12"
SIZES = [{"n": 3, "m": 7}, {"n": 1, "m": 12}, {"n": 5, "m": 1}]


class RandomGraph:
    """Tracks each tensor's shape at every size, so that a node is only added where it is valid at all of them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.data = np.random.default_rng(seed)
        self.graph = onnx.GraphProto(name=f"random_{seed}")
        self.shapes = {}
        for name in "ab":
            shapes = [["n", "m", 8], ["n", 6, "m"]] + ([["m", 16], [4, "n", 2, 12]] if name == "b" else [])
            shape = self.random.choice(shapes)
            self.graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
            self.shapes[name] = [tuple(sizes.get(axis, axis) for sizes in SIZES) for axis in shape]
        steps = [self.unary, self.binary, self.binary, self.reduce, self.softmax, self.transpose, self.merge]
        steps += [self.divide, self.slice, self.concat, self.pad, self.gather, self.weights, self.gram, self.scan]
        while len(self.shapes) < 14:
            self.random.choice(steps)(self.pick())
        used = {name for node in self.graph.node for name in node.input}
        for name in list(self.shapes)[2:]:
            if name not in used or self.random.random() < 0.1:
                self.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def model(self):
        return helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)

    def pick(self):
        return self.random.choice(list(self.shapes)[-self.random.choice([1, 1, 3, 14]) :])

    def axis(self, x):
        return self.random.randrange(len(self.shapes[x]))

    def node(self, operator, *operands, **attributes):
        names = []
        for operand in operands:
            names.append(operand if isinstance(operand, str) else f"c{len(self.graph.initializer)}")
            if not isinstance(operand, str):
                self.graph.initializer.append(numpy_helper.from_array(np.asarray(operand), names[-1]))
        self.graph.node.append(helper.make_node(operator, names, [f"t{len(self.graph.node)}"], **attributes))
        return self.graph.node[-1].output[0]

    def add(self, shape, operator, *operands, **attributes):
        if 0 < len(shape) <= 5 and np.prod(shape, axis=0).max() <= 20000:
            self.shapes[self.node(operator, *operands, **attributes)] = shape

    def resized(self, x, axis, resize):
        return [tuple(map(resize, extent)) if index == axis else extent for index, extent in enumerate(self.shapes[x])]

    def unary(self, x):
        self.add(self.shapes[x], self.random.choice(["Relu", "Tanh", "Neg", "Sigmoid", "Abs"]), x)

    def binary(self, x):
        for y in self.random.sample(list(self.shapes), len(self.shapes)):
            try:
                shapes = [
                    np.broadcast_shapes(p, q)
                    for p, q in zip(zip(*self.shapes[x], strict=True), zip(*self.shapes[y], strict=True), strict=True)
                ]
            except ValueError:
                continue
            self.add(list(zip(*shapes, strict=True)), self.random.choice(["Add", "Mul", "Max", "Min"]), x, y)
            return

    def reduce(self, x):
        axes = sorted({self.axis(x), self.axis(x)})
        keep = self.random.random() < 0.7
        shape = [
            (1, 1, 1) if axis in axes else extent
            for axis, extent in enumerate(self.shapes[x])
            if keep or axis not in axes
        ]
        self.add(shape, self.random.choice(["ReduceMean", "ReduceMax", "ReduceL2"]), x, axes, keepdims=keep)

    def softmax(self, x):
        self.add(self.shapes[x], "Softmax", x, axis=self.axis(x))

    def scan(self, x):
        self.add(
            self.shapes[x],
            "CumSum",
            x,
            self.axis(x),
            reverse=self.random.randrange(2),
            exclusive=self.random.randrange(2),
        )

    def transpose(self, x):
        order = self.random.sample(range(len(self.shapes[x])), len(self.shapes[x]))
        self.add([self.shapes[x][axis] for axis in order], "Transpose", x, perm=order)

    def reshape(self, x, axis, count, target, extents):
        """Replaces `count` axes, computing the other extents from Shape as exporters do."""
        before, after = self.node("Shape", x, end=axis), self.node("Shape", x, start=axis + count)
        shape = self.shapes[x][:axis] + extents + self.shapes[x][axis + count :]
        self.add(shape, "Reshape", x, self.node("Concat", before, target, after, axis=0))

    def merge(self, x):
        axis = self.axis(x)
        self.reshape(x, axis, 2, [-1], [tuple(np.prod(self.shapes[x][axis : axis + 2], axis=0))])

    def divide(self, x):
        axis = self.axis(x)
        if len(set(self.shapes[x][axis])) == 1 and self.shapes[x][axis][0] % 2 == 0:
            self.reshape(x, axis, 1, [2, -1], [(2, 2, 2), (self.shapes[x][axis][0] // 2,) * 3])

    def slice(self, x):
        axis = self.axis(x)
        start, end, step = self.random.choice([(0, 99, 2), (-1, -99, -1), (-3, 99, 1), (0, 4, 1), (-1, -99, -3)])
        self.add(
            self.resized(x, axis, lambda size: len(range(size)[start:end:step])),
            "Slice",
            x,
            [start],
            [end],
            [axis],
            [step],
        )

    def concat(self, x):
        axis = self.axis(x)
        self.add(self.resized(x, axis, lambda size: 2 * size), "Concat", x, self.node("Sin", x), axis=axis)

    def pad(self, x):
        axis = self.axis(x)
        mode = self.random.choice(["constant", "edge"])
        self.add(self.resized(x, axis, lambda size: size + 3), "Pad", x, [1, 2], np.float32(0.5), [axis], mode=mode)

    def gather(self, x):
        axis = self.axis(x)
        self.add(self.resized(x, axis, lambda _: 4), "Gather", x, [0, -1, -1, 0], axis=axis)

    def weights(self, x):
        depth, columns = self.shapes[x][-1], self.random.choice([5, 8, 24])
        if len(set(depth)) == 1:
            weight = (self.data.standard_normal([depth[0], columns]) / depth[0] ** 0.5).astype(np.float32)
            self.add([*self.shapes[x][:-1], (columns,) * 3], "MatMul", x, weight)

    def gram(self, x):
        shape = self.shapes[x]
        if len(shape) >= 2:
            order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
            self.add([*shape[:-1], shape[-2]], "MatMul", self.node("Tanh", x), self.node("Transpose", x, perm=order))
