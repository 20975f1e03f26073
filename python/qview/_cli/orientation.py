"""Layers whose float weights have the inputs before the outputs, unlike a linear layer's."""

import re
from typing import TypeVar

from .._checkpoints import own_format
from .._checkpoints.checkpoint import Checkpoint, Tensor

CONV1D = re.compile(r"(^|\.)(c_attn|q_attn|c_fc|c_proj)\.weight$")
#: Other models use the same names for ordinary linear layers.
_CONV1D_MODELS = {"gpt2", "openai-gpt", "imagegpt", "decision_transformer", "clvp_decoder"}
_EXPERTS = (".experts.gate_up_proj", ".experts.down_proj")
#: These formats store even such layers with the outputs first.
_OUTPUTS_FIRST = ("gptq", "awq", "bitsandbytes", "gpt-oss")
T = TypeVar("T", bound=Tensor)


def model_types(checkpoint: Checkpoint) -> set[str]:
    return {
        section["model_type"].strip().lower()
        for section in (checkpoint.config, *checkpoint.config.values())
        if isinstance(section, dict) and isinstance(section.get("model_type"), str)
    }


def has_inputs_first(checkpoint: Checkpoint, name: str) -> bool:
    rank = len(checkpoint[name].shape)
    if name.endswith(_EXPERTS):
        return rank == 3 and "gpt_oss" in model_types(checkpoint)
    return rank == 2 and bool(CONV1D.search(name) and model_types(checkpoint) & _CONV1D_MODELS)


def swapped(tensor: T) -> T:
    *leading, rows, columns = range(len(tensor.shape))
    return tensor.transpose(*leading, columns, rows)  # type: ignore[return-value]


def as_in_model(checkpoint: Checkpoint, name: str) -> Tensor:
    """The tensor, with the axes of the float model's parameter."""
    origin = checkpoint.formats.get(name, "").removeprefix(own_format.FROM)
    is_turned = origin.lower().startswith(_OUTPUTS_FIRST)
    tensor = checkpoint[name]
    return swapped(tensor) if is_turned and has_inputs_first(checkpoint, name) else tensor
