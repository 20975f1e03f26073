"""The custom ops `qview::linear` and `qview::dequantize`.

Neither waits for the GPU nor allocates outside torch, so a CUDA graph can capture them.
"""

from typing import Any

import torch

from .. import _linear
from .._errors import ArgumentError
from ._weights import parse, unflatten

#: Enough for the partial sums of any split of K.
_WORKSPACE_BYTES = 32 * 2**20


@torch.library.custom_op("qview::linear", mutates_args=())
def linear(
    x: torch.Tensor, buffers: list[torch.Tensor], description: str, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """Gives `x @ w.T + bias` in the dtype of `x`, where `buffers, description = flatten(w)`."""
    w = unflatten(buffers, description)
    out = _new_product(x, buffers, description, bias)
    workspace = x.new_empty(_WORKSPACE_BYTES, dtype=torch.uint8) if x.is_cuda else None
    return _linear.linear(x, w, bias, out, workspace=workspace)


@torch.library.custom_op("qview::dequantize", mutates_args=())
def dequantize(buffers: list[torch.Tensor], description: str, dtype: torch.dtype) -> torch.Tensor:
    """Gives the values of `w`, where `buffers, description = flatten(w)`."""
    w = unflatten(buffers, description)
    return w.dequantize(out=_new_values(buffers, description, dtype))


def _new_product(
    x: torch.Tensor, buffers: list[torch.Tensor], description: str, bias: torch.Tensor | None = None
) -> torch.Tensor:
    shape = parse(description).shape
    if len(shape) != 2 or x.shape[-1:] != shape[1:]:
        raise ArgumentError(
            f"expected x of shape (..., K) and weights of (N, K), got {tuple(x.shape)} and {shape}"
        )
    # The runtime would copy an operand from the host on every call, and wait for it.
    for name, operand in ("weights", buffers[0]), ("bias", bias):
        if operand is not None and operand.device != x.device:
            raise ArgumentError(
                f"{name}: expected the device of x, {x.device}; got {operand.device}"
            )
    return x.new_empty((*x.shape[:-1], shape[0]))


def _new_values(buffers: list[torch.Tensor], description: str, dtype: torch.dtype) -> torch.Tensor:
    return buffers[0].new_empty(parse(description).shape, dtype=dtype)


def _save(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    _, buffers, ctx.description, bias = inputs
    ctx.bias_dtype = bias.dtype if bias is not None and bias.requires_grad else None
    ctx.save_for_backward(*buffers)


def _backward(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
    buffers, of_x, of_bias = list(ctx.saved_tensors), None, None
    if ctx.needs_input_grad[0]:
        of_x = gradient @ dequantize(buffers, ctx.description, gradient.dtype)
    if ctx.bias_dtype is not None:
        of_bias = gradient.reshape(-1, gradient.shape[-1]).sum(0, dtype=ctx.bias_dtype)
    # The dispatcher leaves out a bias that is None.
    return (of_x, [None] * len(buffers), None, of_bias)[: len(ctx.needs_input_grad)]


linear.register_fake(_new_product)
linear.register_autograd(_backward, setup_context=_save)
dequantize.register_fake(_new_values)
