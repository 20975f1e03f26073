"""Gives a model the tensors of a checkpoint that are not the weights of converted layers."""

import collections
import re
from collections.abc import Iterable, Iterator, Mapping

import torch

from .._arrays import Array
from .._errors import ArgumentError
from .._tensor import QuantizedTensor
from ._weights import to_torch

Stored = QuantizedTensor | Array
#: Scales of quantized activations and caches, and constants that older models saved.
_NOT_NEEDED = re.compile(
    r"(.*\.|)((input|output|[qkv]|kv|prob)_(global_)?(scale|zero_point)"
    r"|inv_freq|position_ids|masked_bias)"
)


class Source:
    """A checkpoint's tensors, under the names that one model has for them."""

    def __init__(self, tensors: Mapping[str, Stored], model: torch.nn.Module) -> None:
        self._tensors = tensors
        # Looking an unsupported one up gives the reason.
        self._keys = {*tensors, *getattr(tensors, "unsupported", ())}
        self._prefix = getattr(model, "base_model_prefix", "") + "."
        #: By the `id` of each tensor in the model's state. A tied one has several.
        self.names: dict[int, list[str]] = collections.defaultdict(list)
        for name, tensor in model.state_dict(keep_vars=True).items():
            self.names[id(tensor)].append(name)

    def get(self, name: str) -> Stored | None:
        """Hugging Face saves a model's body with or without the prefix that its head adds."""
        for key in name, name.removeprefix(self._prefix), self._prefix + name:
            if key in self._keys:
                return self._tensors[key]
        return None

    def find(self, tensor: torch.Tensor) -> Stored | None:
        found = map(self.get, self.names[id(tensor)])
        return next((stored for stored in found if stored is not None), None)

    def check_unused(self, model: torch.nn.Module, extra: Iterable[str]) -> None:
        """Without one, such as AWQ's factors for a layer's input, the model computes wrongly."""
        names = [*model.state_dict(), *(name for name, _ in _own_tensors(model)), *extra]
        known = {name.removeprefix(self._prefix) for name in names}
        parts = {name.partition(".")[0] for name in known}
        for key in sorted(self._keys):
            name = key.removeprefix(self._prefix)
            # A part that the model lacks altogether, such as another head, is no loss.
            is_inside = name.partition(".")[0] in parts
            if is_inside and name not in known and not _NOT_NEEDED.fullmatch(name):
                raise ArgumentError(
                    f"source: the model has no place for {key}, and may compute wrongly without"
                    " it; to ignore it, pass a dict of the other tensors"
                )


def _own_tensors(model: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    yield from model.named_parameters(remove_duplicate=False)
    yield from model.named_buffers(remove_duplicate=False)


def plan_filling(
    model: torch.nn.Module, source: Source, chosen: Mapping[int, Stored]
) -> dict[int, Stored]:
    """What each of the model's tensors is to hold, by its `id`. Nothing is changed yet."""
    plan = {}
    for name, tensor in _own_tensors(model):
        if not source.names[id(tensor)]:
            if tensor.is_meta:
                raise ArgumentError(
                    f"{name}: expected a buffer with values, since no checkpoint holds it; build"
                    " the model with only its parameters on the meta device"
                )
            continue
        stored = chosen[id(tensor)] if id(tensor) in chosen else source.find(tensor)
        if stored is None:
            raise ArgumentError(f"source: expected a tensor named {name}, which the model has")
        if tuple(stored.shape) != tensor.shape:
            raise ArgumentError(
                f"{name}: expected the model's shape {tuple(tensor.shape)},"
                f" got {tuple(stored.shape)}"
            )
        plan[id(tensor)] = stored
    return plan


def fill(model: torch.nn.Module, plan: Mapping[int, Stored]) -> None:
    """The model's tensors keep their dtype, their ties and, unless it is meta, their device."""
    for tensor in {id(tensor): tensor for _, tensor in _own_tensors(model)}.values():
        if (stored := plan.get(id(tensor))) is None:
            continue
        if isinstance(stored, QuantizedTensor):
            stored = stored.dequantize(tensor.dtype)
        values = to_torch("source", stored)
        if not tensor.is_meta:
            tensor.detach().copy_(values)
            continue
        values = values.to(tensor.dtype)
        if isinstance(tensor, torch.nn.Parameter):
            values = torch.nn.Parameter(values, tensor.requires_grad)
        torch.utils.swap_tensors(tensor, values)
