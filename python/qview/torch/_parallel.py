"""Linear layers whose weight is cut across the ranks of a process group."""

from typing import Any

import torch
import torch.distributed as dist

from .._arrays import Array
from .._errors import ArgumentError
from .._shards import shard
from .._tensor import QuantizedTensor
from . import _ops
from ._layer import QuantizedLinear, check_operands
from ._weights import to_torch


def _summed(tensor: torch.Tensor, group: dist.ProcessGroup | None) -> torch.Tensor:
    total = tensor.clone(memory_format=torch.contiguous_format)
    dist.all_reduce(total, group=group)
    return total


class _SumForward(torch.autograd.Function):
    """Adds the ranks' partial results. Each then holds the whole gradient of the sum."""

    @staticmethod
    def forward(ctx: Any, partial: torch.Tensor, group: dist.ProcessGroup | None) -> torch.Tensor:
        return _summed(partial, group)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradient, None


class _SumBackward(torch.autograd.Function):
    """Marks an input that all ranks share, so that each adds to its gradient."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, group: dist.ProcessGroup | None) -> torch.Tensor:
        ctx.group = group
        return x.view_as(x)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return _summed(gradient, ctx.group), None


class _ParallelLinear(QuantizedLinear):
    #: The axis of the weight that is cut.
    _axis: int

    def __init__(
        self,
        weight: QuantizedTensor,
        bias: Array | None = None,
        *,
        group: dist.ProcessGroup | None = None,
        repack: torch.dtype | None = None,
    ) -> None:
        check_operands(weight, bias)
        rank, count = dist.get_rank(group), dist.get_world_size(group)
        if rank < 0:
            raise ArgumentError(f"group: expected one that includes rank {dist.get_rank()}")
        own = shard(weight, self._axis, rank, count)
        if bias is not None:
            first = rank * own.shape[0] if self._axis == 0 else 0
            bias = to_torch("bias", bias[first : first + own.shape[0]]).clone()
        super().__init__(own if repack is None else own.repack(repack), bias)
        self.group: dist.ProcessGroup | None = group


class ColumnParallelLinear(_ParallelLinear):
    """Takes all input features, and gives this rank's equal share of the output features.

    Every rank passes the whole `weight` and `bias`, and reads and keeps only its share.
    """

    __module__ = "qview.torch"
    _axis = 0

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(_SumBackward.apply(x, self.group))


class RowParallelLinear(_ParallelLinear):
    """Takes this rank's equal share of the input features, and gives the whole result on all.

    Every rank passes the whole `weight` and `bias`, and reads and keeps only its share.
    """

    __module__ = "qview.torch"
    _axis = 1

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        partial = _ops.linear(x, self._weight_buffers(), self._description)
        total = _SumForward.apply(partial, self.group)
        return total if self.bias is None else (total + self.bias).to(x.dtype)
