"""What there is to know of an element type, and its conversions on the host."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from . import _arrays, _checks, _runtime
from ._errors import ArgumentError
from ._types import TYPES, mlir_name, name_of

_NAMES = (*TYPES, "tf32")
_ALIASES = {"e2m3": "float6_e2m3fn", "e3m2": "float6_e3m2fn"}
#: In the order of `QViewSupport`.
_LEVELS = ("none", "emulated", "native")
_KINDS: dict[type, str] = {np.float64: "real numbers", np.int64: "integers"}


def _as_array(what: str, numbers: npt.ArrayLike, dtype: type) -> npt.NDArray[Any]:
    """NumPy alone would take `None` as NaN, and drop a fraction or an imaginary part."""
    try:
        given = np.asarray(numbers)
        if given.dtype == object:
            # Integers beyond 64 bits, or fractions.
            given = np.reshape([_checks.real("an entry", item) for item in given.flat], given.shape)
        if given.size and not np.can_cast(given.dtype, dtype, "same_kind"):
            raise TypeError(f"expected {_KINDS[dtype]}, got {given.dtype}")
        return np.asarray(given, dtype, order="C")
    except (MemoryError, OverflowError, TypeError, ValueError) as error:
        raise ArgumentError(f"{what}: {error}") from None


@dataclass(frozen=True)
class Support:
    """What a chip does with an element type. Each is "native", "emulated" or "none"."""

    __module__ = "qview"

    conversion: str
    arithmetic: str
    tensor_map: str


@dataclass(frozen=True)
class Limits:
    """Of a float type, under the names and rules of C's `float.h`."""

    __module__ = "qview"

    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float
    epsilon: float
    #: The hidden bit counts.
    mantissa_digits: int
    digits: int
    min_exp: int
    max_exp: int
    min_10_exp: int
    max_10_exp: int
    has_infinity: bool
    has_nan: bool
    radix: int = 2


@dataclass(frozen=True, init=False)
class Element:
    """An element type, from a dtype, its name, or "e2m3", "e3m2" or "tf32"."""

    __module__ = "qview"

    name: str

    def __init__(self, dtype: object) -> None:
        name = _ALIASES.get(name_of(dtype), name_of(dtype))
        object.__setattr__(self, "name", _checks.one_of("dtype", name, _NAMES))

    def _describe(self, chip: str = "sm_90a") -> tuple[int, ...]:
        return _runtime.describe_element(self.mlir, chip)

    @property
    def mlir(self) -> str:
        return mlir_name(self.name)

    @property
    def bit_width(self) -> int:
        return self._describe()[0]

    @property
    def size(self) -> int:
        """The bytes of one element in an array."""
        return self._describe()[1]

    @property
    def packing(self) -> tuple[int, int]:
        """In a quantized tensor, the first number of codes fill the second number of bytes."""
        codes, size = self._describe()[2:4]
        return codes, size

    def support(self, chip: str) -> Support:
        levels = self._describe(_checks.text("chip", chip))[4:]
        return Support(*(_LEVELS[level] for level in levels))

    @property
    def limits(self) -> Limits:
        """Only a float type has them."""
        floats = [name for name in _NAMES if "float" in name or name == "tf32"]
        is_tf32 = _checks.one_of("a type with limits", self.name, floats) == "tf32"
        dtype = _arrays.numpy_dtype("float32" if is_tf32 else self.name)
        info: Any = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
        fraction = 10 if is_tf32 else int(info.nmant)
        largest = (2 - 2.0**-10) * 2.0**127 if is_tf32 else float(info.max)
        normal = float(info.smallest_normal)
        infinity, nan = np.array([np.inf, np.nan]).astype(dtype).astype(np.float64)
        return Limits(
            max=largest,
            min=-largest if is_tf32 else float(info.min),
            smallest_normal=normal,
            smallest_subnormal=normal * 2.0**-fraction,
            epsilon=2.0**-fraction,
            mantissa_digits=fraction + 1,
            digits=math.floor(fraction * math.log10(2)),
            min_exp=math.frexp(normal)[1],
            max_exp=math.frexp(largest)[1],
            min_10_exp=math.ceil(math.log10(normal)),
            max_10_exp=math.floor(math.log10(largest)),
            has_infinity=bool(np.isinf(infinity)),
            has_nan=bool(np.isnan(nan)),
        )

    def to_bits(self, values: npt.ArrayLike, *, ties_away: bool = False) -> npt.NDArray[Any]:
        """Rounds float64 values once, as `qview.convert` does, and gives the bits as stored."""
        doubles = _as_array("values", values, np.float64)
        bits = np.empty(doubles.shape, np.uint32)
        _runtime.encode(self.mlir, doubles, bool(ties_away), bits)
        return bits.astype(f"u{self.size}")

    def from_bits(self, bits: npt.ArrayLike) -> npt.NDArray[np.float32]:
        """The values of bits as `to_bits` gives them."""
        words = _as_array("bits", bits, np.int64)
        # An array of the stored size holds bits, whether or not its type has a sign.
        if words.size and np.asarray(bits).itemsize != self.size:
            for extreme in words.min(), words.max():
                _checks.integer("bits", extreme, 0, 256**self.size - 1)
        doubles = np.empty(words.shape, np.float64)
        _runtime.decode(self.mlir, words.astype(np.uint32), doubles)
        return doubles.astype(np.float32)

    def round(self, values: npt.ArrayLike, *, ties_away: bool = False) -> npt.NDArray[np.float32]:
        """The nearest values that the type has."""
        return self.from_bits(self.to_bits(values, ties_away=ties_away))


#: The `Element` of FP6 with 2 exponent bits.
e2m3 = Element("e2m3")
#: The `Element` of FP6 with 3 exponent bits.
e3m2 = Element("e3m2")
#: The `Element` of tf32, whose arrays are float32.
tf32 = Element("tf32")
