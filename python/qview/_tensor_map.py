"""TMA descriptors: the Python side of `!qview.tensor_map`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import _arrays, _checks, _runtime
from ._arrays import Array
from ._errors import ArgumentError
from ._kernel import compile, default_chip
from ._types import TYPES

_LOAD_THREADS = 128
_INT32 = (-(2**31), 2**31 - 1)


class TensorMap:
    """A launch argument that describes an array to the TMA unit. It does not copy the array.

    Make one with `tiled` or `im2col`. Every list has the outermost axis first. `swizzle` is 0,
    32, 64 or 128 bytes. Outside the array a load gives `fill`: "zero" or "nan". With `tf32`, a
    load rounds float32 elements to tf32.
    """

    __module__ = "qview"

    def __init__(
        self,
        array: Array,
        box: Sequence[int] | None,
        window: tuple[Sequence[int], Sequence[int], int, int] | None,
        swizzle: int,
        element_strides: Sequence[int] | None,
        fill: str,
        tf32: bool,
    ) -> None:
        found = _arrays.describe("array", array)
        rank = len(found.shape)
        if tf32 and found.dtype != "float32":
            raise ArgumentError(f"array: expected float32 to load as tf32, got {found.dtype}")
        self._array = array
        self._box = None
        if window is None:
            self._box = _checks.integers("box", box, rank)
        elif rank < 3:
            raise ArgumentError(f"array: expected 3 to 5 axes for im2col, got shape {found.shape}")
        else:
            window = (
                _checks.integers("lower", window[0], rank - 2),
                _checks.integers("upper", window[1], rank - 2),
                _checks.integer("channels", window[2]),
                _checks.integer("pixels", window[3]),
            )
        if element_strides is not None:
            element_strides = _checks.integers("element_strides", element_strides, rank)
        # What a launch reads; see python/Runtime/Arguments.cpp.
        self._fields = (
            array,
            "tf32" if tf32 else None,
            rank,
            self._box,
            window,
            element_strides,
            _checks.one_of("swizzle", _checks.integer("swizzle", swizzle), (0, 32, 64, 128)),
            _checks.one_of("fill", fill, ("zero", "nan")) == "nan",
        )
        self._is_plain = not (swizzle or tf32 or fill == "nan") and set(element_strides or ()) <= {
            1
        }
        _runtime.check_tensor_map(self)

    @classmethod
    def tiled(
        cls,
        array: Array,
        box: Sequence[int],
        *,
        swizzle: int = 0,
        element_strides: Sequence[int] | None = None,
        fill: str = "zero",
        tf32: bool = False,
    ) -> TensorMap:
        """Copies move a `box` of elements."""
        return cls(array, box, None, swizzle, element_strides, fill, tf32)

    @classmethod
    def im2col(
        cls,
        array: Array,
        lower: Sequence[int],
        upper: Sequence[int],
        channels: int,
        pixels: int,
        *,
        swizzle: int = 0,
        element_strides: Sequence[int] | None = None,
        fill: str = "zero",
        tf32: bool = False,
    ) -> TensorMap:
        """Copies gather `pixels` by `channels` from an array with the batch first, channels last.

        `lower` and `upper` move the corners of the window on each spatial axis.
        """
        window = (lower, upper, channels, pixels)
        return cls(array, None, window, swizzle, element_strides, fill, tf32)

    @property
    def array(self) -> Array:
        return self._array

    @property
    def box(self) -> tuple[int, ...] | None:
        """`None` for an im2col map."""
        return self._box

    def load(
        self, coords: Sequence[int], *, chip: str | None = None, device: str | None = None
    ) -> Array:
        """Runs one TMA copy of the box that starts at `coords`, and gives the tile."""
        if self._box is None or not self._is_plain:
            raise ArgumentError(
                "load: expected a tiled map with no swizzle, element strides, NaN fill or tf32,"
                " since !qview.tensor_map has no others; qview.simulate runs PTX with any map"
            )
        coords = _checks.integers("coords", coords, len(self._box), *_INT32)
        found = _arrays.describe("array", self._array)
        on_gpu = found.gpu is not None
        chip = chip or default_chip(device or (f"cuda:{found.gpu}" if on_gpu else None))
        kernel = compile(_load_source(self._box, found.dtype), chip, source_name="<load>")
        if on_gpu:
            tile = _arrays.empty_on_device(self._array, self._box, found.dtype)
        else:
            tile = np.empty(self._box, _arrays.numpy_dtype(found.dtype))
        kernel.launch(self, tile, *coords, grid=1, block=_LOAD_THREADS, device=device)
        return tile if on_gpu else _arrays.from_numpy(tile, like=self._array)

    def __repr__(self) -> str:
        found = _arrays.describe("array", self._array)
        mode = "im2col" if self._box is None else f"tiled, box {self._box}"
        return f"<qview.TensorMap {mode}, over {found.dtype} {found.shape}>"


def _load_source(box: tuple[int, ...], dtype: str) -> str:
    """A kernel that loads one box into shared memory, and copies it out."""
    element = TYPES[dtype].mlir
    if "int" in dtype:
        element = f"i{TYPES[dtype].bits}"
    shape = "".join(f"{extent}x" for extent in box) + element
    axes = range(len(box))
    position = ", ".join(f"%i{axis}" for axis in axes)
    split = "\n".join(
        f"""%extent{axis} = arith.constant {box[axis]} : index
            %i{axis} = arith.remui %rest{axis + 1}, %extent{axis} : index
            %rest{axis} = arith.divui %rest{axis + 1}, %extent{axis} : index"""
        for axis in reversed(axes)
    )
    return f"""
      !map = !qview.tensor_map<tiled, box = {shape}>
      !tile = memref<{shape}, #gpu.address_space<workgroup>>
      !out = memref<{shape}>
      gpu.module @kernels {{
        gpu.func @load(%map: !map, %out: !out, {", ".join(f"%c{axis}: index" for axis in axes)})
            workgroup(%tile: !tile) kernel {{
          %full = qview.barrier_create : !qview.barrier
          qview.tensor_map_load %map[{", ".join(f"%c{axis}" for axis in axes)}] into %tile
              signal %full : !map, !tile
          qview.barrier_commit %full
          qview.barrier_wait %full
          %thread = gpu.thread_id x
          %count = arith.constant {np.prod(box)} : index
          %threads = arith.constant {_LOAD_THREADS} : index
          scf.for %rest{len(box)} = %thread to %count step %threads {{
            {split}
            %x = memref.load %tile[{position}] : !tile
            memref.store %x, %out[{position}] : !out
          }}
          gpu.return
        }}
      }}"""
