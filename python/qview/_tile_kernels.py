"""Kernels that copy one tile between an array and a tensor map, through workgroup memory."""

import math
from typing import NamedTuple

THREADS = 128


class Tile(NamedTuple):
    element: str
    shape: tuple[int, ...]
    #: In workgroup memory, where rows are as long as any swizzle.
    padded_shape: tuple[int, ...]
    #: To undo.
    swizzle: int


def _names(prefix: str, count: int) -> list[str]:
    return [f"%{prefix}{number}" for number in range(count)]


def _for_each_element(tile: Tile, body: str) -> str:
    """In `body`, POSITION stands for the element's indices."""
    rank = len(tile.shape)
    split = "\n".join(
        f"""%extent{axis} = arith.constant {tile.shape[axis]} : index
            %i{axis} = arith.remui %rest{axis + 1}, %extent{axis} : index
            %rest{axis} = arith.divui %rest{axis + 1}, %extent{axis} : index"""
        for axis in reversed(range(rank))
    )
    return f"""
      %view = qview.make_view %tile : !view
      %thread = gpu.thread_id x
      %count = arith.constant {math.prod(tile.shape)} : index
      %threads = arith.constant {THREADS} : index
      scf.for %rest{rank} = %thread to %count step %threads {{
        {split}
        {body.replace("POSITION", ", ".join(_names("i", rank)))}
      }}"""


def _module(name: str, map_type: str, tile: Tile, numbers: list[str], body: str) -> str:
    def shaped(shape: tuple[int, ...]) -> str:
        return "".join(f"{extent}x" for extent in shape) + tile.element

    return f"""
      !map = {map_type}
      !tile = memref<{shaped(tile.padded_shape)}, #gpu.address_space<workgroup>>
      !view = !qview.view<!tile, writable, swizzle = {tile.swizzle}>
      !array = memref<{shaped(tile.shape)}>
      gpu.module @kernels {{
        gpu.func @{name}(%map: !map, %array: !array, {", ".join(f"{n}: index" for n in numbers)})
            workgroup(%tile: !tile) kernel {{
          {body}
          gpu.return
        }}
      }}"""


def load_source(map_type: str, tile: Tile, rank: int, taps: int) -> str:
    """The kernel takes the map, the array, the coordinates and any im2col offsets."""
    coordinates, offsets = _names("c", rank), _names("tap", taps)
    copy_out = f"""%x = qview.read %view[POSITION] : !view -> {tile.element}
                   memref.store %x, %array[POSITION] : !array"""
    body = f"""
      %full = qview.barrier_create : !qview.barrier
      qview.tensor_map_load %map[{", ".join(coordinates)}]
          {f"offsets({', '.join(offsets)})" * bool(taps)} into %tile signal %full : !map, !tile
      qview.barrier_commit %full
      qview.barrier_wait %full
      {_for_each_element(tile, copy_out)}"""
    return _module("load", map_type, tile, coordinates + offsets, body)


def store_source(map_type: str, tile: Tile) -> str:
    coordinates = _names("c", len(tile.shape))
    copy_in = f"""%x = memref.load %array[POSITION] : !array
                  qview.write %x, %view[POSITION] : {tile.element}, !view"""
    body = f"""
      {_for_each_element(tile, copy_in)}
      qview.tensor_map_store %tile into %map[{", ".join(coordinates)}] : !tile, !map"""
    return _module("store", map_type, tile, coordinates, body)
