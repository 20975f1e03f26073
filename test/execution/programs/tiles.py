"""A loop of `quantized_load`s, whose tiles are read through a view of workgroup memory."""

import math
from dataclasses import replace

import oracle
from harness import MLIR_TYPES, View, argument, unwritten
from harness.formats import choose
from qview import TensorMap

from .operands import (
    SHARED,
    Given,
    any_copier,
    any_format,
    any_tensor,
    between,
    chance,
    with_float_zeros,
)
from .program import Program


def _buffers(format, tile):
    """The type of each buffer of a tile."""
    rows, columns = format.scale_shape(tile)
    sizes = {"values": f"{tile[0]}x{tile[1] * format.bits // 8}xi8"}
    sizes["scales"] = f"{rows * columns}x{MLIR_TYPES[format.scale]}"
    if format.stores_zeros:
        sizes["zeros"] = f"{rows * -(-columns * format.bits // 8)}xi8"
    if format.float_zero:
        sizes["zeros"] = f"{rows * columns}x{MLIR_TYPES[format.float_zero]}"
    if format.offset:
        sizes["offsets"] = f"{rows * columns}x{MLIR_TYPES[format.offset]}"
    return {name: f"memref<{size}, {SHARED}>" for name, size in sizes.items()}


def draw(random):
    # A tile is whole blocks or lies within one, and its rows are a multiple of 16 bytes.
    block = choose(random, [1, 1, 2, 8, None]), choose(random, [8, 16, 32, 64, 128, 256, None])
    format = replace(any_format(random, 2), block=block, scale_format=None)
    format = with_float_zeros(random, format, 0.25)
    rows, columns = tile = choose(random, [2, 4, 8]), choose(random, [64, 128])
    row_bytes, has_map = columns * format.bits // 8, chance(random, 0.7)
    swizzle = row_bytes if row_bytes in (32, 64, 128) and chance(random, 0.5) else 0
    unit = 128 // math.gcd(128, format.bits) if has_map else 1
    shape = between(random, rows - 1, 3 * rows), unit * between(random, 1, 3 * columns // unit)
    known = "global" if format.global_op else "none"
    view = View(format, choose(random, oracle.RESULTS), (None, None), known)
    tensor, width = any_tensor(random, view, shape), choose(random, [2, 4, 8, 16])
    if format.float_zero:
        w = Given.parts("%w", tensor, view)
    else:
        w = Given.whole("%w", str(view), argument(tensor, view))

    buffers = _buffers(format, tile)
    spaces = f", values = <space = workgroup, align = {max(128, 8 * swizzle)}, swizzle = {swizzle}>"
    spaces += "".join(f", {name} = <space = workgroup>" for name in list(buffers)[1:])
    source = f"""
    !w = {view}
    !map = !qview.tensor_map<tiled, box = {rows}x{row_bytes}xi8, swizzle = {swizzle}>
    !tile = {str(replace(view, shape=tile))[:-1]}{spaces}>
    !out = memref<?x?x{view.type}>
    !lanes = vector<{width}x{view.type}>
    gpu.module @kernels {{
      gpu.func @expand({w.parameters}, %global: f32, %out: !out{", %map: !map" * has_map})
          workgroup({", ".join(f"%{name}: {type}" for name, type in buffers.items())}) kernel {{
        {w.statement}
        %tile = qview.make_quantized_view
            {" ".join(f"{name}(%{name} : {type})" for name, type in buffers.items())}
            {"known(%global)" * bool(format.global_op)} : !tile
        %c0 = arith.constant 0 : index
        %rows = arith.constant {rows} : index
        %columns = arith.constant {columns} : index
        %width = arith.constant {width} : index
        %block = gpu.block_id x
        %top = arith.muli %block, %rows : index
        %i = gpu.thread_id y
        %run = gpu.thread_id x
        %j = arith.muli %run, %width : index
        %row = arith.addi %top, %i : index
        %length = qview.shape %w[1] : !w
        %full = qview.barrier_create : !qview.barrier
        scf.for %left = %c0 to %length step %columns {{
          qview.quantized_load %w[%top, %left] {"through(%map : !map)" * has_map} into %tile
              signal %full : !w, !tile
          qview.barrier_commit %full
          qview.barrier_wait %full
          %x = qview.quantized_read %tile[%i, %j] : !tile -> !lanes
          %column = arith.addi %left, %j : index
          vector.store %x, %out[%row, %column] : !out, !lanes
        }}
        gpu.return
      }}
    }}"""

    def check(kernel):
        down, across = -(-shape[0] // rows), -(-shape[1] // columns)
        out = unwritten((down * rows, across * columns), view.result)
        codes = w.arguments[0].reshape(shape[0], -1) if w.statement else w.arguments[0].values
        maps = [TensorMap.tiled(codes, (rows, row_bytes), swizzle=swizzle)] if has_map else []
        factor = tensor.global_scale or 0.0
        kernel.launch(*w.arguments, factor, out, *maps, grid=down, block=(columns // width, rows))
        oracle.assert_same_bits(out[: shape[0], : shape[1]], tensor.dequantize(view.result))

    return Program(source, any_copier(random), check)
