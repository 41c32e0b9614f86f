"""Builds examples/generate around an exported decoder."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import onnx

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/generate"


@dataclass(frozen=True)
class Limits:
    batch: int
    prompt: int
    length: int  # of the prompt and the generated tokens

    def flag_for(self, model: Path) -> str:
        ranges = {
            "batch_size": f"1..{self.batch}",
            "sequence_length": f"1..{self.prompt}",
            "encoder_sequence_length": f"1..{self.prompt}",
            "past_sequence_length": f"0..{self.length - 1}",
            "total_sequence_length": f"1..{self.length}",
        }
        inputs = onnx.load(model, load_external_data=False).graph.input
        names = {axis.dim_param for value in inputs for axis in value.type.tensor_type.shape.dim}
        return "--dims=" + ",".join(f"{name}={ranges[name]}" for name in ranges if name in names)


def build_example(ingot: Path, model: Path, folder: Path, limits: Limits, *flags: str) -> Path:
    """Returns the program. An encoder.onnx beside the model is its encoder."""
    projects = []
    parts = [
        ("decoder", model, ["--state=auto", "--last_position=logits"]),
        ("encoder", model.with_name("encoder.onnx"), []),
    ]
    for name, source, own in parts:
        if source.exists():
            arguments = [f"--name={name}", "--nobuild", limits.flag_for(source), *own, *flags]
            subprocess.run([ingot, "compile", source, "-o", folder / name, *arguments], check=True)
            projects.append(f"-D{name.upper()}={(folder / name).resolve()}")
    subprocess.run(["cmake", "-S", EXAMPLE, "-B", folder / "build", *projects], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["cmake", "--build", folder / "build", "--parallel", "4"], check=True, stdout=subprocess.DEVNULL)
    return folder / "build/generate"
