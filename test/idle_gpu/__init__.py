"""Takes torch tensors down QView's CUDA path with no GPU, to a driver that does nothing.

`install` changes the whole process for good, so call it in one of its own.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import torch

STREAM = 0x5EED


class Notes(ctypes.Structure):
    _fields_ = (
        ("launches", ctypes.c_long),
        ("transfers", ctypes.c_long),
        ("stream", ctypes.c_void_p),
        ("first_parameter", ctypes.c_void_p),
    )


class CudaTensor(torch.Tensor):
    """Host memory that claims to be on the first GPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cuda = True

    def get_device(self) -> int:
        return 0


def install() -> Notes:
    """Loads the driver, makes `STREAM` torch's current stream, and gives the driver's notes."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "libcuda.so.1")
        options = ["-O2", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", str(library)]
        subprocess.run(["clang-22", *options, Path(__file__).with_name("driver.c")], check=True)
        driver = ctypes.CDLL(str(library))
    torch.cuda.is_initialized = lambda: True
    torch._C._cuda_getCurrentRawStream = lambda ordinal: STREAM
    return Notes.in_dll(driver, "notes")
