"""Reading the caller's arrays, and making results of the same kind."""

import math
import sys
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import numpy.typing as npt

from . import _checks, _runtime
from ._errors import ArgumentError
from ._protocols import KINDS, Kind
from ._types import NAMES_BY_MLIR

#: A NumPy array, a torch tensor or any other object with DLPack.
Array = Any


class Description(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    #: In elements.
    strides: tuple[int, ...]
    address: int
    #: `None` for host memory.
    gpu: int | None
    #: Keeps the address valid.
    owner: object

    @property
    def device(self) -> str | None:
        """As a launch takes it. Host memory suits any device."""
        return None if self.gpu is None else f"cuda:{self.gpu}"

    @property
    def is_dense(self) -> bool:
        """Whether a kernel can take it as a memref without a layout."""
        if 0 in self.shape:
            return True
        return (self.gpu is None or self.address % 16 == 0) and all(
            extent == 1 or stride == math.prod(self.shape[axis + 1 :])
            for axis, (extent, stride) in enumerate(zip(self.shape, self.strides, strict=True))
        )

    @property
    def __array_interface__(self) -> dict[str, object]:
        size = numpy_dtype(self.dtype).itemsize
        return {
            "version": 3,
            "data": (self.address, True),
            "typestr": f"<u{size}",
            "shape": self.shape,
            "strides": tuple(stride * size for stride in self.strides),
        }


def numpy_dtype(name: str) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name, name))
    return dtype


def is_array(value: object) -> bool:
    return KINDS[type(value)] in (Kind.NUMPY, Kind.TORCH, Kind.DLPACK)


def describe(what: str, array: Array) -> Description:
    try:
        element, *rest = _runtime.describe(array)
    except (ArgumentError, BufferError, RuntimeError) as error:
        raise ArgumentError(f"{what}: {error}") from None
    return Description._make((NAMES_BY_MLIR[str(element)], *rest))


def _namespace(array: Array) -> Any:
    """The array's library, if it follows the array API standard."""
    return array.__array_namespace__() if hasattr(array, "__array_namespace__") else None


def with_shape(what: str, array: Array, found: Description, shape: tuple[int, ...]) -> Array:
    """Views the array in `shape`. It may be flat, or leave out axes of extent 1."""
    if found.shape == shape:
        return array
    count = math.prod(shape)
    same_axes = [size for size in found.shape if size != 1] == [size for size in shape if size != 1]
    if found.shape == (count,) or (same_axes and (len(found.shape) < len(shape) or count == 1)):
        return reshaped(what, array, shape)
    raise ArgumentError(f"{what}: expected shape {shape}, got {found.shape}")


def reshaped(what: str, array: Array, shape: tuple[int, ...]) -> Array:
    if hasattr(array, "reshape"):
        return array.reshape(shape)
    if namespace := _namespace(array):
        return namespace.reshape(array, shape)
    raise ArgumentError(f"{what}: expected shape {shape}, got {describe(what, array).shape}")


def to_numpy(what: str, array: Array) -> npt.NDArray[Any]:
    """The array's elements on the host, not to be written. Copies only from a GPU."""
    if isinstance(array, np.ndarray):
        return np.asarray(array)
    found = describe(what, array)
    if found.gpu is not None:
        if KINDS[type(array)] != Kind.TORCH:
            return np.from_dlpack(array, device="cpu")
        found = describe(what, array.cpu())
    if 0 in found.shape:
        return np.empty(found.shape, numpy_dtype(found.dtype))
    return np.asarray(found).view(numpy_dtype(found.dtype))


def from_numpy(array: npt.NDArray[Any], like: Array) -> Array:
    """Turns a fresh, contiguous array into one of the kind of `like`, on its device."""
    kind = KINDS[type(like)]
    if kind == Kind.TORCH:
        torch = sys.modules["torch"]
        # torch knows nothing of ml_dtypes, but has types with the same names and bits.
        bits = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name)).to(like.device)
    if kind == Kind.DLPACK and (namespace := _namespace(like)):
        _require_dtype(namespace, array.dtype.name)
        return namespace.asarray(array, device=like.device)
    return array


def has_dtype(like: Array, dtype: str) -> bool:
    """Whether `from_numpy` can give that type."""
    namespace = sys.modules["torch"] if KINDS[type(like)] == Kind.TORCH else _namespace(like)
    return namespace in (None, np) or hasattr(namespace, dtype)


def _require_dtype(namespace: Any, dtype: str) -> None:
    if not hasattr(namespace, dtype):
        raise ArgumentError(f"dtype: expected one that {namespace.__name__} has, got {dtype}")


def new(
    like: Array, device: str | None, shape: tuple[int, ...], dtype: str, zeroed: bool = False
) -> Array:
    """For a kernel to fill. On the host it is NumPy's, and `from_numpy` then gives it its kind."""
    _checks.size("the result", shape)
    if device is None:
        with _checks.allocating("the result"):
            return (np.zeros if zeroed else np.empty)(shape, numpy_dtype(dtype))
    namespace = sys.modules["torch"] if KINDS[type(like)] == Kind.TORCH else _namespace(like)
    if namespace is None:
        raise ArgumentError(
            f"out: expected an array for the result, since a {type(like).__name__} has no"
            " __array_namespace__ to allocate GPU memory with"
        )
    _require_dtype(namespace, dtype)
    make = namespace.zeros if zeroed else namespace.empty
    return make(shape, dtype=getattr(namespace, dtype), device=like.device)
