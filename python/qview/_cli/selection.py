"""Which tensors of a model to quantize, and along which axis."""

import argparse
import collections
import fnmatch
import re
from collections.abc import Mapping
from typing import Any

import numpy.typing as npt

from .._checkpoints.checkpoint import Checkpoint
from .._errors import Error
from .._scheme import MAX_RANK
from .._tensor import QuantizedTensor
from .files import model_dtype
from .orientation import CONV1D, as_in_model, has_inputs_first, model_types, swapped
from .tensors import natural_order, size_of

_FLOATS = ("float16", "bfloat16", "float32", "float64")
#: Layers that are small or sensitive, by the names that models give them.
_ROLES = {
    "head": r"(^|\.)(lm_head|embed_out|head|classifier|score|vocab_projector|predictions)\."
    r"|^output\.weight$",
    "embedding": r"emb(ed|d|\.|_)|(^|\.)(wte|wpe|shared|relative_attention_bias)\.",
    "norm": r"norm|(^|\.)ln(_\w+|\d*)\.",
    "router": r"(^|\.)(router|gate|shared_expert_gate|ffn_gate_inp)\.weight$|\.router\.",
    "bias": r"bias$",
}
NOT_FINITE = "holds a NaN or an infinity"


class Selection:
    def __init__(self, checkpoint: Checkpoint, options: argparse.Namespace) -> None:
        self._checkpoint, self._options = checkpoint, options
        self._model_types = model_types(checkpoint)
        for flag in "include", "exclude", "only":
            for pattern in getattr(options, flag):
                if not any(_matches(name, [pattern]) for name in checkpoint):
                    raise Error(f"--{flag} {pattern}: matches no tensor; qview inspect lists them")
        #: Why each of these stays as it is.
        self.kept = {name: why for name in checkpoint if (why := self._reason_to_keep(name))}
        self.transposed = {name for name in self.names if self._is_transposed(name)}

    @property
    def names(self) -> list[str]:
        return sorted(self._checkpoint.keys() - self.kept.keys(), key=natural_order)

    def require_some(self) -> None:
        if not self.names:
            reasons = f" ({summarize(self.kept)})" if self.kept else ""
            raise Error(f"{self._options.source}: has no tensor to quantize{reasons}")

    def dtype(self, name: str) -> str:
        tensor = self._checkpoint[name]
        if isinstance(tensor, QuantizedTensor):
            return model_dtype(self._checkpoint)
        return tensor.dtype.name

    def weights(self, name: str) -> npt.NDArray[Any]:
        """As floats, with the axis of the inputs last."""
        tensor = as_in_model(self._checkpoint, name)
        tensor = swapped(tensor) if name in self.transposed else tensor
        return tensor.dequantize() if isinstance(tensor, QuantizedTensor) else tensor

    def _reason_to_keep(self, name: str) -> str | None:
        tensor, options = self._checkpoint[name], self._options
        is_named = _matches(name, options.include + options.only)
        if _matches(name, options.exclude) or (options.only and not is_named):
            return "excluded"
        if isinstance(tensor, QuantizedTensor):
            if not options.requantize:
                return "quantized already, and --requantize is not given"
        elif tensor.dtype.name not in _FLOATS:
            return f"of type {tensor.dtype}"
        if not size_of(tensor):
            return "empty"
        if len(tensor.shape) != 2 and not (is_named and 2 < len(tensor.shape) <= MAX_RANK):
            return "not a matrix"
        if is_named:
            return None
        for role, pattern in _ROLES.items():
            if re.search(pattern, name.lower()):
                return role
        return "not a layer's weight" if self._model_types and not name.endswith("weight") else None

    def _is_transposed(self, name: str) -> bool:
        may_be_conv1d = CONV1D.search(name) and len(self._checkpoint[name].shape) == 2
        if may_be_conv1d and self._options.conv1d:
            return bool(self._options.conv1d == "yes")
        if may_be_conv1d and not self._model_types:
            raise Error(
                f"{self._options.source}: {name}: GPT-2 stores such a layer transposed and others"
                " do not, and no config.json gives a model_type; pass --conv1d yes or --conv1d no"
            )
        return has_inputs_first(self._checkpoint, name)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(
        name == pattern or fnmatch.fnmatchcase(f".{name}.", f"*.{pattern.strip('.')}.*")
        for pattern in patterns
    )


def summarize(reasons: Mapping[str, str]) -> str:
    counts = collections.Counter(reasons.values()).most_common()
    return "; ".join(f"{reason}: {count}" for reason, count in counts)
