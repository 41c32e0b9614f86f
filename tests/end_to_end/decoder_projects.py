"""Builds a small decoder that keeps its caches, and compares its steps with ONNX Runtime's."""

import numpy as np
import onnx

from harness import decoding
from harness.compare import relative_l2
from harness.ingot import Project
from models.example import Limits

from .decoders import VOCABULARY
from .simulated import SIMULATOR
from .support import ingot

RANGES = Limits(batch=6, prompt=300, length=330)


def prompts(*lengths):
    return [np.random.default_rng(length).integers(VOCABULARY, size=length).tolist() for length in lengths]


class Built:
    def __init__(self, folder, model, *flags):
        self.path, self.project = folder / "model.onnx", Project(folder / "project")
        onnx.save(model, self.path)
        ingot(
            "compile",
            self.path,
            "-o",
            self.project.folder,
            "--state",
            "auto",
            "--variants",
            1,
            RANGES.flag_for(self.path),
            *flags,
        )

    def check(self, limit, lengths, steps, encoded=None):
        expected = decoding.generate(self.path, prompts(*lengths), steps, encoded)
        actual, counters = decoding.replay(SIMULATOR, self.project, expected)
        assert max(map(relative_l2, actual.logits, expected.logits)) <= limit
        assert actual.caches.keys() == expected.caches.keys()
        for name, cache in expected.caches.items():
            assert relative_l2(actual.caches[name], cache) <= limit, name
        assert counters["graph_launches"] == steps and counters["calls"]["cudaStreamBeginCapture"] == 2
        return actual, counters
