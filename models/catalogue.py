"""The real models that can be exported. Adding one is an entry in MODELS."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import transformers

from models.case import Dimensions, Tensor, Tensors
from models.tokens import padding_mask, position_ids

# The opening of A Tale of Two Cities, repeated where more tokens are needed.
TEXT = (
    "It was the best of times, it was the worst of times, it was the age of wisdom, it was the age of foolishness, "
    "it was the epoch of belief, it was the epoch of incredulity, it was the season of Light, it was the season of "
    "Darkness, it was the spring of hope, it was the winter of despair. "
)
SEED = 0


@dataclass(frozen=True)
class Model:
    repository: str  # on huggingface.co
    architecture: str  # its class in transformers
    configuration: Mapping[str, Any]  # the repository's, for use offline
    small: Mapping[str, Any]  # changes that make it small enough to simulate in a moment
    inputs: tuple[str, ...]
    output: str
    axes: tuple[str, ...] = ("batch_size", "sequence_length")  # the symbolic leading axes of inputs and output
    constructor_options: Mapping[str, Any] = field(default_factory=dict)


_SMALL_ENCODER = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 256}
_BASE_ENCODER = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}

MODELS = {
    "gpt2": Model(
        repository="openai-community/gpt2",
        architecture="GPT2LMHeadModel",
        configuration={"vocab_size": 50257, "n_positions": 1024, "n_embd": 768, "n_layer": 12, "n_head": 12},
        small={"vocab_size": 211, "n_positions": 128, "n_embd": 64, "n_layer": 2, "n_head": 2}
        | {"bos_token_id": 210, "eos_token_id": 210},
        inputs=("input_ids", "attention_mask", "position_ids"),
        output="logits",
    ),
    "bert-base": Model(
        repository="google-bert/bert-base-uncased",
        architecture="BertModel",
        configuration=_BASE_ENCODER | {"vocab_size": 30522, "max_position_embeddings": 512},
        small=_SMALL_ENCODER | {"vocab_size": 211, "max_position_embeddings": 128},
        inputs=("input_ids", "attention_mask", "token_type_ids"),
        output="last_hidden_state",
        constructor_options={"add_pooling_layer": False},
    ),
    "vit-base": Model(
        repository="google/vit-base-patch16-224",
        architecture="ViTForImageClassification",
        configuration=_BASE_ENCODER | {"image_size": 224, "patch_size": 16, "num_labels": 1000},
        small=_SMALL_ENCODER | {"image_size": 48, "num_labels": 10},
        inputs=("pixel_values",),
        output="logits",
        axes=("batch_size",),
    ),
}


class Network(torch.nn.Module):  # type: ignore[misc]
    """A transformers model as a plain function from its inputs, in order, to its one output."""

    def __init__(self, model: Model, module: Any, tokenizer: Any = None) -> None:
        super().__init__()
        self.description = model
        self.module = module
        self.tokenizer = tokenizer
        module.config.use_cache = False
        self.eval()

    def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
        inputs = dict(zip(self.description.inputs, tensors, strict=True))
        return getattr(self.module(**inputs), self.description.output)

    def example_inputs(self, dimensions: Dimensions) -> Tensors:
        """Real text where there is a tokenizer, else seeded values. Rows after the first end in padding."""
        config = self.module.config
        random = np.random.default_rng(SEED)
        shape = tuple(dimensions[axis] for axis in self.description.axes)

        def tokens() -> Tensor:
            if self.tokenizer is None:
                return random.integers(config.vocab_size, size=shape)
            return np.resize(np.array(self.tokenizer(TEXT)["input_ids"], np.int64), shape)

        makers: dict[str, Callable[[], Tensor]] = {
            "input_ids": tokens,
            "position_ids": lambda: position_ids(*shape),
            "attention_mask": lambda: padding_mask(*shape),
            "token_type_ids": lambda: np.zeros(shape, np.int64),
            "pixel_values": lambda: random.standard_normal(
                (*shape, config.num_channels, config.image_size, config.image_size), np.float32
            ),
        }
        return {name: makers[name]() for name in self.description.inputs}


def pretrained(model: Model, attention: str = "eager") -> Network:
    """Downloads the published weights. Raises OSError when they cannot be had."""
    module = getattr(transformers, model.architecture).from_pretrained(
        model.repository, attn_implementation=attention, **model.constructor_options
    )
    reads_text = "input_ids" in model.inputs
    return Network(model, module, transformers.AutoTokenizer.from_pretrained(model.repository) if reads_text else None)


def seeded(model: Model, small: bool, attention: str = "eager") -> Network:
    """Builds the model with no network. Every call gives the same weights."""
    architecture = getattr(transformers, model.architecture)
    settings = {**model.configuration, **(model.small if small else {})}
    torch.manual_seed(SEED)
    module = architecture(
        architecture.config_class(**settings, attn_implementation=attention), **model.constructor_options
    )
    # Fresh biases are all 0 and norm scales all 1, which would hide a compiler that drops them.
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.ndim == 1:
                parameter += 0.05 * torch.randn_like(parameter)
    return Network(model, module)
