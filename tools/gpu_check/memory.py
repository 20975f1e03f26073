"""Arrays that stay on the device between launches, with no GPU library but the driver."""

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
DLPACK_CUDA = 2


class HostMemory:
    """The simulator's."""

    def put(self, array: Array) -> Any:
        return array.copy()

    def view(self, array: Any, shape: tuple[int, ...]) -> Any:
        return array.reshape(shape)

    def get(self, array: Any, first: int, count: int) -> Array:
        """Elements of the array, taken flat."""
        return np.array(array.reshape(-1)[first : first + count])

    def copy(self, to: Any, source: Any) -> None:
        np.copyto(to, source)

    def free(self, array: Any) -> None:
        pass

    def synchronize(self) -> None:
        pass


class GpuArray:
    """Offers GPU memory through DLPack. NumPy describes it, and must never read it."""

    def __init__(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any], gpu: int):
        self.address, self.gpu = address, gpu
        self.pointer = ctypes.c_uint64(address)
        storage = (ctypes.c_char * (int(np.prod(shape)) * dtype.itemsize)).from_address(address)
        self.layout = np.frombuffer(memoryview(storage), dtype).reshape(shape)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.gpu

    def __dlpack__(self, **_: object) -> object:
        capsule = self.layout.__dlpack__()
        # A DLTensor starts with the address, the device's type and its number.
        device = (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, b"dltensor") + 8)
        device[0], device[1] = self.__dlpack_device__()
        return capsule


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class GpuMemory(HostMemory):
    """Works on the default stream of the GPU's primary context, as QView's launches do."""

    def __init__(self, gpu: int) -> None:
        self.driver, self.gpu = ctypes.CDLL("libcuda.so.1"), gpu
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), gpu)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self._call("cuCtxPushCurrent_v2", context)

    def _call(self, name: str, *arguments: object) -> None:
        if result := getattr(self.driver, name)(*arguments):
            raise RuntimeError(f"{name} failed with CUDA error {result}")

    def put(self, array: Array) -> GpuArray:
        pointer, size = ctypes.c_uint64(), ctypes.c_size_t(array.nbytes)
        source = np.ascontiguousarray(array)
        self._call("cuMemAllocAsync", ctypes.byref(pointer), size, None)
        self._call("cuMemcpyHtoDAsync_v2", pointer, source.ctypes, size, None)
        self.synchronize()
        return GpuArray(pointer.value, array.shape, array.dtype, self.gpu)

    def view(self, array: GpuArray, shape: tuple[int, ...]) -> GpuArray:
        return GpuArray(array.address, shape, array.layout.dtype, self.gpu)

    def get(self, array: GpuArray, first: int, count: int) -> Array:
        part = np.empty(count, array.layout.dtype)
        pointer = ctypes.c_uint64(array.address + first * part.itemsize)
        self._call("cuMemcpyDtoHAsync_v2", part.ctypes, pointer, ctypes.c_size_t(part.nbytes), None)
        self.synchronize()
        return part

    def copy(self, to: GpuArray, source: GpuArray) -> None:
        size = ctypes.c_size_t(source.layout.nbytes)
        self._call("cuMemcpyDtoDAsync_v2", to.pointer, source.pointer, size, None)

    def free(self, array: GpuArray) -> None:
        self._call("cuMemFreeAsync", array.pointer, None)

    def synchronize(self) -> None:
        self._call("cuStreamSynchronize", None)
