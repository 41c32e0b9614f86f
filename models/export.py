"""Exports a real model to ONNX, with inputs and ONNX Runtime's outputs beside it."""

import argparse
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
import transformers

from models import catalogue
from models.case import format_dimensions, parse_dimensions, write_data_sets
from models.catalogue import MODELS, Model, Network

OPSET = 18
DEFAULT_SIZES = {"batch_size": 1, "sequence_length": 32}
# Not 1, which exporters take for a constant, and not equal, which they take for one symbol.
TRACING_SIZES = {"batch_size": 2, "sequence_length": 11}


def load(model: Model, weights: str, small: bool) -> tuple[Network, str]:
    """Returns the network, and words for where its weights came from."""
    if small:
        return catalogue.seeded(model, small=True), "made small, with seeded weights"
    if weights != "seeded":
        try:
            return catalogue.pretrained(model), "with its published weights"
        except OSError as error:
            if weights == "pretrained":
                sys.exit(f"error: cannot download {model.repository}: {error}")
            print(f"warning: cannot download {model.repository}, so its weights are seeded", file=sys.stderr)
    return catalogue.seeded(model, small=False), "with seeded weights"


def traceable_mask(
    batch_size: int,
    cache_position: torch.Tensor,
    kv_length: int,
    mask_function: Callable[..., torch.Tensor],
    attention_mask: torch.Tensor,
    dtype: torch.dtype,
    **_: object,
) -> torch.Tensor:
    """The additive mask of eager attention, by broadcasting. transformers 4 uses vmap, which cannot be traced."""
    batch = torch.arange(batch_size)[:, None, None, None]
    query = cache_position[None, None, :, None]
    key = torch.arange(kv_length)[None, None, None, :]
    visible = mask_function(batch, 0, query, key) & attention_mask[batch, key]
    return torch.where(visible, torch.tensor(0.0, dtype=dtype), torch.finfo(dtype).min)


def export(network: Network, path: Path, dynamo: bool) -> None:
    if transformers.__version__.startswith("4."):
        transformers.AttentionMaskInterface.register("eager", traceable_mask)
    model = network.description
    inputs = tuple(torch.from_numpy(tensor) for tensor in network.example_inputs(TRACING_SIZES).values())
    axes = dict(enumerate(model.axes))
    symbolic: dict[str, object]
    if dynamo:
        symbolic = {"dynamic_shapes": (tuple(axes for _ in inputs),)}
    else:
        symbolic = {"dynamic_axes": dict.fromkeys((*model.inputs, model.output), axes)}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            inputs,
            path,
            input_names=list(model.inputs),
            output_names=[model.output],
            opset_version=OPSET,
            dynamo=dynamo,
            **symbolic,
        )


def main() -> None:
    by_name = MODELS | {model.repository: model for model in MODELS.values()}
    parser = argparse.ArgumentParser(prog="scripts/export", description=__doc__)
    parser.add_argument("model", choices=by_name, metavar="MODEL", help=", ".join(by_name))
    parser.add_argument("-o", "--output", type=Path, required=True, help="a new or empty folder")
    parser.add_argument(
        "--dims",
        type=parse_dimensions,
        action="append",
        help=f"sizes of one data set; may be repeated (default: {format_dimensions(DEFAULT_SIZES)})",
    )
    parser.add_argument(
        "--weights",
        choices=["auto", "pretrained", "seeded"],
        default="auto",
        help="auto: pretrained if they can be downloaded, else seeded",
    )
    parser.add_argument("--small", action="store_true", help="two narrow layers, with seeded weights")
    parser.add_argument("--dynamo", action="store_true", help="use the torch.export exporter, not TorchScript's")
    options = parser.parse_args()

    model = by_name[options.model]
    sizes = options.dims or [{}]
    if unknown := {name for dimensions in sizes for name in dimensions} - set(model.axes):
        parser.error(f"{options.model} has no dimension {', '.join(unknown)}; it has {', '.join(model.axes)}")
    if options.small and options.weights == "pretrained":
        parser.error("a --small model has no pretrained weights")
    if options.output.exists() and any(options.output.iterdir()):
        parser.error(f"{options.output} is not empty")

    network, origin = load(model, options.weights, options.small)
    options.output.mkdir(parents=True, exist_ok=True)
    export(network, options.output / "model.onnx", options.dynamo)
    about = f"{model.repository} {origin}"
    write_data_sets(options.output, [network.example_inputs(DEFAULT_SIZES | each) for each in sizes], about)
    print(f"{options.output}: {about}")


if __name__ == "__main__":
    main()
