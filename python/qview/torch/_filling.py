"""Gives a model the tensors of a checkpoint that are not the weights of converted layers."""

import collections
from collections.abc import Iterator, Mapping

import torch

from .._arrays import Array
from .._errors import ArgumentError
from .._tensor import QuantizedTensor
from ._weights import to_torch

Stored = QuantizedTensor | Array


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
