"""A linear layer whose weight stays quantized."""

from collections.abc import Callable
from typing import Any

import torch

from .._arrays import Array
from .._errors import ArgumentError
from .._tensor import QuantizedTensor
from . import _ops
from ._weights import flatten, parse, to_torch, unflatten


def check_operands(weight: QuantizedTensor, bias: Array | None) -> None:
    if not isinstance(weight, QuantizedTensor) or len(weight.shape) != 2:
        raise ArgumentError(f"weight: expected a QuantizedTensor of (N, K), got {weight!r:.100}")
    if bias is not None and (found := tuple(getattr(bias, "shape", ()))) != weight.shape[:1]:
        raise ArgumentError(f"bias: expected an array of shape {weight.shape[:1]}, got {found}")


class _Weight(QuantizedTensor):
    """Models ask a layer's weight which dtype and device to give its input."""

    def __init__(self, w: QuantizedTensor, dtype: torch.dtype, device: torch.device) -> None:
        vars(self).update(vars(w))
        self.dtype, self.device = dtype, device


class QuantizedLinear(torch.nn.Module):
    """`x @ weight.T + bias`, for a `weight` of `out_features` by `in_features`.

    The weight is held in uint8 buffers, which follow the layer to a device and ignore its dtype.
    Torch tensors are shared with the caller, and other arrays are copied.
    """

    __module__ = "qview.torch"

    def __init__(self, weight: QuantizedTensor, bias: Array | None = None) -> None:
        super().__init__()
        check_operands(weight, bias)
        self.out_features: int = weight.shape[0]
        self.in_features: int = weight.shape[1]
        buffers, self._description = flatten(weight)
        self._names = tuple(parse(self._description).buffers)
        for name, buffer in zip(self._names, buffers, strict=True):
            self.register_buffer(name, buffer)
        if bias is not None and not isinstance(bias, torch.nn.Parameter):
            bias = torch.nn.Parameter(to_torch("bias", bias).to(buffers[0].device), False)
        self.register_parameter("bias", bias)
        #: What a weight of floats would have.
        self._dtype = torch.get_default_dtype() if bias is None else bias.dtype

    def _apply(self, change: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        """Every cast of a module comes through here."""
        self._dtype = change(torch.empty(0, dtype=self._dtype, device="cpu")).dtype
        return super()._apply(change, recurse)

    def _weight_buffers(self) -> list[torch.Tensor]:
        return [getattr(self, name) for name in self._names]

    @property
    def weight(self) -> QuantizedTensor:
        """Over the layer's buffers. It also has the `dtype` and `device` that floats would."""
        buffers = self._weight_buffers()
        return _Weight(unflatten(buffers, self._description), self._dtype, buffers[0].device)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _ops.linear(x, self._weight_buffers(), self._description, self.bias)

    def extra_repr(self) -> str:
        element = parse(self._description).tensor["scheme"]["element"]
        return (
            f"in_features={self.in_features}, out_features={self.out_features},"
            f" bias={self.bias is not None}, element={element}"
        )

    def get_extra_state(self) -> torch.Tensor:
        """The description, as a tensor, since safetensors can hold nothing else."""
        return torch.frombuffer(bytearray(self._description.encode()), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        self._description = _decode(state)

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Bytes mean nothing under another description, so all of a weight is loaded, or none."""
        keys = [prefix + name for name in (*self._names, "_extra_state")]
        if any(key in state for key in keys):
            if missing := [key for key in keys if key not in state]:
                raise ArgumentError(f"the state has only part of a weight: it lacks {missing}")
            own, given = parse(self._description), parse(_decode(state[keys[-1]]))
            if (given.shape, [*given.buffers.items()]) != (own.shape, [*own.buffers.items()]):
                raise ArgumentError(
                    f"{prefix}weight: expected shape {own.shape} in buffers of {own.buffers} bytes,"
                    f" got {given.shape} in {given.buffers}; convert the model as the saved one was"
                )
            unflatten([state[key] for key in keys[:-1]], _decode(state[keys[-1]]))
        super()._load_from_state_dict(state, prefix, *rest)


def _decode(state: torch.Tensor) -> str:
    return str(state.cpu().numpy().tobytes(), errors="replace")
