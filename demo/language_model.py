"""What the demos that run a language model share."""

import contextlib
from typing import Any

import qview.torch
import torch
import transformers
from command_line import DemoError


def load(name: str) -> tuple[Any, Any]:
    """A causal language model in float32, and its tokenizer."""
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True
        )
        return model.eval(), transformers.AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise DemoError(f"cannot load {name}: {str(error).splitlines()[0]}") from error


def without_hazard_checks() -> contextlib.AbstractContextManager[object]:
    """The tests look for hazards in these kernels; here it would take most of the time."""
    if qview.device().name == "sim":
        return qview.simulating(hazards=False)
    return contextlib.nullcontext()


def dequantize_layers(model: torch.nn.Module, names: list[str]) -> None:
    """Puts torch's own layers, with the dequantized weights, in place of the quantized ones."""
    for name in names:
        layer: qview.torch.QuantizedLinear = model.get_submodule(name)
        plain = torch.nn.Linear(layer.in_features, layer.out_features, device="meta")
        plain.weight, plain.bias = torch.nn.Parameter(layer.weight.dequantize()), layer.bias
        model.set_submodule(name, plain)


def count_weights(model: torch.nn.Module, names: list[str]) -> tuple[int, float]:
    """How many weights those quantized layers have, and the bits that each takes."""
    weights = [model.get_submodule(name).weight for name in names]
    count = sum(w.shape[0] * w.shape[1] for w in weights)
    return count, 8 * sum(w.nbytes for w in weights) / count
