"""Kernels in which each thread makes one read, at a position that it loads from a table."""

import itertools
from dataclasses import dataclass

import numpy as np
import oracle

from .arrays import BLOCK, grid_for, unwritten
from .targets import DEFAULT
from .tensors import argument
from .views import View

# Far out of bounds, but in bounds if cut to 32 bits, or scaled to a bit offset with overflow.
FAR = [sign * 2**power for power in (31, 32, 33, 61, 62) for sign in (1, -1)]
FAR += [2**63 - 1, -(2**63)]


@dataclass(frozen=True)
class Read:
    """The last coordinate is `entry * step + offset`, which is all that the compiler can know."""

    view: View
    # None reads a scalar.
    width: int | None
    bounds: str = "plain"
    step: int = 1
    offset: int = 0

    @property
    def lanes(self):
        return self.width or 1

    def kernel(self, name):
        element, rank = self.view.type, len(self.view.shape)
        type = element if self.width is None else f"vector<{self.width}x{element}>"
        table, out = f"memref<?x{rank}xi64>", f"memref<?x{element}>"
        load, store = ("memref.load", "memref.store")
        access = out
        if self.width is not None:
            load, store, access = "vector.load", "vector.store", f"{out}, {type}"
        bounds = {"plain": "", "checked": "checked", "masked": "masked(%fallback)"}[self.bounds]
        entries = "".join(
            f"""
            %axis{axis} = arith.constant {axis} : index
            %entry{axis} = memref.load %table[%t, %axis{axis}] : {table}
            %p{axis} = arith.index_cast %entry{axis} : i64 to index"""
            for axis in range(rank)
        )
        position = ", ".join([*(f"%p{axis}" for axis in range(rank - 1)), "%last"])
        # The fallback of a masked read is what the thread's own output held before.
        return f"""
        gpu.func @{name}(%w: {self.view}, %table: {table}, %count: index, %out: {out}) kernel {{
          %t = gpu.global_id x
          %active = arith.cmpi ult, %t, %count : index
          scf.if %active {{{entries}
            %step = arith.constant {self.step} : index
            %offset = arith.constant {self.offset} : index
            %scaled = arith.muli %p{rank - 1}, %step : index
            %last = arith.addi %scaled, %offset : index
            %lanes = arith.constant {self.lanes} : index
            %at = arith.muli %t, %lanes : index
            %fallback = {load} %out[%at] : {access}
            %x = qview.quantized_read %w[{position}] {bounds} : {self.view} -> {type}
            {store} %x, %out[%at] : {access}
          }}
          gpu.return
        }}"""

    def table(self, shape):
        """Every position that is allowed, and for a read that tests bounds, many that are not."""
        *rows, length = shape
        margin = 0 if self.bounds == "plain" else self.lanes + self.step
        first = -((self.offset + margin) // self.step)
        last = (length - self.lanes + margin - self.offset) // self.step
        border = min(margin, 1)
        axes = [range(-border, size + border) for size in rows] + [range(first, last + 1)]
        entries = list(itertools.product(*axes))
        if margin:
            for axis, far in itertools.product(range(len(shape)), FAR):
                entries.append(tuple(far if i == axis else 0 for i in range(len(shape))))
            # An entry whose product with the step wraps, and so lands near the tensor's start.
            if self.step > 2:
                entries.append((*[0] * len(rows), -(-(2**64) // self.step)))
        return np.array(entries, np.int64).reshape(-1, len(shape))

    def check(self, kernel, name, tensor, table=None):
        table = self.table(tensor.shape) if table is None else np.array(table, np.int64)
        assert len(table), f"no read fits in {tensor.shape}: {self}"
        result = self.view.result
        out = unwritten((len(table), self.lanes), result)
        fallback = 0.0
        if self.bounds == "masked":
            out[...] = fallback = np.random.default_rng(0).normal(size=out.shape).astype(out.dtype)
        arguments = (argument(tensor, self.view), table, len(table), out.reshape(-1))
        kernel.launch(*arguments, grid=grid_for(len(table)), block=BLOCK, name=name)

        positions = table.copy()
        positions[:, -1] = table[:, -1] * self.step + self.offset
        expected = tensor.read(positions, self.lanes, result, fallback)
        wrong = positions[oracle.differing(out, expected).any(axis=1)]
        what = f"{self.kernel(name)}\nin shape {tensor.shape}, at {wrong[:6].tolist()}"
        oracle.assert_same_bits(out, expected, what)


def check_reads(cases, target=DEFAULT):
    """Compiles one module for `cases`, pairs of a read and a tensor, and checks each everywhere."""
    names = {read: f"read{index}" for index, (read, _) in enumerate(cases)}
    assert names
    kernel = target.compile_kernels(*(read.kernel(name) for read, name in names.items()))
    for read, tensor in cases:
        read.check(kernel, names[read], tensor)
