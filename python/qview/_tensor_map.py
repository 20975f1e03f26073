"""TMA descriptors: the Python side of `!qview.tensor_map`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import _arrays, _checks, _runtime, _tile_kernels
from ._arrays import Array
from ._elements import Element
from ._errors import ArgumentError
from ._kernel import choose_chip, compile
from ._types import TYPES

Window = tuple[Sequence[int], Sequence[int], int, int]


class TensorMap:
    """A launch argument that describes an array to the TMA unit. It does not copy the array.

    Make one with `tiled` or `im2col`. Every list has the outermost axis first. The options are
    those of `!qview.tensor_map`: `swizzle`, `element_strides`, `fill`, `interleave` and
    `l2_promotion`. With `tf32`, `load` and `store` round float32 elements to tf32.
    """

    __module__ = "qview"

    def __init__(
        self,
        array: Array,
        box: Sequence[int] | None,
        window: Window | None,
        swizzle: int,
        element_strides: Sequence[int] | None,
        fill: str,
        interleave: int,
        l2_promotion: int,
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
        self._window = window
        self._steps = (1,) * rank
        if element_strides is not None:
            self._steps = _checks.integers("element_strides", element_strides, rank)
        self._swizzle = _choice("swizzle", swizzle, (0, 32, 64, 128))
        self._fill = _checks.one_of("fill", fill, ("zero", "nan"))
        self._interleave = _choice("interleave", interleave, (0, 16, 32))
        self._element = "tf32" if tf32 else TYPES[found.dtype].mlir.lstrip("su")
        # What a launch reads; see python/Runtime/Arguments.cpp.
        self._fields = (
            array,
            "tf32" if tf32 else None,
            rank,
            self._box,
            window,
            self._steps,
            self._swizzle,
            fill == "nan",
            self._interleave,
            _choice("l2_promotion", l2_promotion, (0, 64, 128, 256)),
        )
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
        interleave: int = 0,
        l2_promotion: int = 128,
        tf32: bool = False,
    ) -> TensorMap:
        """Copies move a `box` of elements."""
        return cls(array, box, None, swizzle, element_strides, fill, interleave, l2_promotion, tf32)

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
        interleave: int = 0,
        l2_promotion: int = 128,
        tf32: bool = False,
    ) -> TensorMap:
        """Copies gather `pixels` by `channels` from an array with the batch first, channels last.

        `lower` and `upper` move the corners of the window on each spatial axis.
        """
        window = lower, upper, channels, pixels
        return cls(
            array, None, window, swizzle, element_strides, fill, interleave, l2_promotion, tf32
        )

    @property
    def array(self) -> Array:
        return self._array

    @property
    def box(self) -> tuple[int, ...] | None:
        """`None` for an im2col map."""
        return self._box

    @property
    def tile_shape(self) -> tuple[int, ...]:
        """Of the elements that one copy moves."""
        if self._window:
            return self._window[3], self._window[2]
        return tuple(-(-n // step) for n, step in zip(self._box or (), self._steps, strict=True))

    def mlir_type(self) -> str:
        """The type of a kernel argument that takes this map."""
        box = "".join(f"{extent}x" for extent in self._box or self.tile_shape) + self._element
        fields = ["im2col" if self._window else "tiled", f"box = {box}"]
        if self._window:
            fields += [f"lower = {list(self._window[0])}", f"upper = {list(self._window[1])}"]
        if self._swizzle:
            fields.append(f"swizzle = {self._swizzle}")
        if max(self._steps) > 1:
            fields.append(f"element_strides = {list(self._steps)}")
        if self._fill != "zero":
            fields.append(f"fill = {self._fill}")
        if self._interleave:
            fields.append(f"interleave = {self._interleave}")
        return f"!qview.tensor_map<{', '.join(fields)}>"

    def _tile(self, found: _arrays.Description, raw: bool = False) -> _tile_kernels.Tile:
        *rows, length = self.tile_shape
        padded = self._swizzle // _arrays.numpy_dtype(found.dtype).itemsize or length
        if raw and padded != length:
            raise ArgumentError(f"raw: expected rows that fill the swizzle's {self._swizzle} bytes")
        swizzle = 0 if raw else self._swizzle
        return _tile_kernels.Tile(self._element, (*rows, length), (*rows, padded), swizzle)

    def _run(
        self, source: str, args: Sequence[object], chip: str | None, device: str | None
    ) -> None:
        chip = choose_chip(chip, device or _arrays.describe("array", self._array).device)
        has_tma = Element("uint8").support(chip).tensor_map == "native"
        kernel = compile(source, chip, cp_async=not has_tma, source_name="<tile>")
        kernel.launch(self, *args, grid=1, block=_tile_kernels.THREADS, device=device)

    def _check_pixel(self, coords: Sequence[int], shape: Sequence[int]) -> None:
        lower, upper = self._window[:2] if self._window else ((), ())
        for x, extent, low, high in zip(coords[1:], shape[1:], lower, upper, strict=False):
            _checks.integer("coords, within the corners", x, low, extent - 1 + high)

    def load(
        self,
        coords: Sequence[int],
        offsets: Sequence[int] | None = None,
        *,
        raw: bool = False,
        chip: str | None = None,
        device: str | None = None,
    ) -> Array:
        """Runs one copy of the box that starts at `coords`, and gives the tile.

        `offsets` is an im2col map's filter tap. With `raw`, the tile stays swizzled.
        """
        found = _arrays.describe("array", self._array)
        rank, taps = len(found.shape), len(self._window[0]) if self._window else 0
        coords = _checks.integers("coords", coords, rank)
        self._check_pixel(coords, found.shape)
        offsets = (0,) * taps if offsets is None else offsets
        offsets = _checks.integers("offsets", offsets, taps, 0, 2 ** (16 // (taps or 1)) - 1)
        source = _tile_kernels.load_source(self.mlir_type(), self._tile(found, raw), rank, taps)
        tile = _arrays.new(self._array, found.device, self.tile_shape, found.dtype)
        self._run(source, (tile, *coords, *offsets), chip, device)
        return _arrays.from_numpy(tile, like=self._array) if found.gpu is None else tile

    def store(
        self,
        tile: Array,
        coords: Sequence[int],
        *,
        chip: str | None = None,
        device: str | None = None,
    ) -> None:
        """Runs one copy of `tile` into the box that starts at `coords`."""
        if self._window:
            raise ArgumentError("store: expected a tiled map; an im2col one can only be loaded")
        found, given = _arrays.describe("array", self._array), _arrays.describe("tile", tile)
        if (given.dtype, given.shape) != (found.dtype, self.tile_shape):
            raise ArgumentError(
                f"tile: expected {found.dtype} {self.tile_shape}, got {given.dtype} {given.shape}"
            )
        if given.gpu is None:
            tile = np.ascontiguousarray(_arrays.to_numpy("tile", tile))
        coords = _checks.integers("coords", coords, len(found.shape))
        source = _tile_kernels.store_source(self.mlir_type(), self._tile(found))
        self._run(source, (tile, *coords), chip, device)

    def __repr__(self) -> str:
        found = _arrays.describe("array", self._array)
        mode = "im2col" if self._box is None else f"tiled, box {self._box}"
        return f"<qview.TensorMap {mode}, over {found.dtype} {found.shape}>"


def _choice(what: str, value: int, choices: tuple[int, ...]) -> int:
    return _checks.one_of(what, _checks.integer(what, value), choices)
