"""CUDA memory is used in place, on torch's stream, as a driver that takes notes sees it."""

import ctypes
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import idle_gpu
import pytest
import qview
import torch

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="a real driver is loaded")

COPY = """
gpu.module @kernels {
  gpu.func @copy(%from: memref<4xf32>, %to: memref<4xf32>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %from[%i] : memref<4xf32>
    memref.store %x, %to[%i] : memref<4xf32>
    gpu.return
  }
}
"""


class CudaExporter:
    """Exports host memory through DLPack as that of the first GPU."""

    DLPACK_CUDA = 2

    def __init__(self, tensor):
        self.tensor = tensor
        self.streams = []

    def __dlpack_device__(self):
        return self.DLPACK_CUDA, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.tensor.__dlpack__()
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        # The device type follows the data pointer.
        ctypes.c_int32.from_address(tensor + 8).value = self.DLPACK_CUDA
        return capsule


def on_gpu(tensor):
    return tensor.as_subclass(idle_gpu.CudaTensor)


def install():
    os.environ.pop("QVIEW_DEVICE", None)
    return idle_gpu.install()


def torch_tensors():
    notes = install()
    source = on_gpu(torch.ones(8)[4:])
    qview.compile(COPY).launch(source, on_gpu(torch.ones(4)), grid=1, block=4)
    assert (notes.launches, notes.transfers, notes.stream) == (1, 0, idle_gpu.STREAM)
    assert notes.first_parameter == source.data_ptr()


def a_quantized_tensor():
    notes = install()
    host = qview.QuantizedTensor(
        torch.zeros(256, 128, dtype=torch.uint8),
        torch.zeros(256, 16, dtype=torch.uint8),
        "nvfp4",
        (256, 256),
        global_scale=0.5,
    )
    values, scales = on_gpu(host.values), on_gpu(host.scales)
    w = qview.QuantizedTensor(values, scales, "nvfp4", host.shape, host.global_scale)
    w.dequantize(out=on_gpu(torch.empty(host.shape, dtype=torch.bfloat16)))
    assert (notes.launches, notes.transfers, notes.stream) == (1, 0, idle_gpu.STREAM)

    odd = on_gpu(torch.zeros(values.numel() + 1, dtype=torch.uint8)[1:].view(values.shape))
    with pytest.raises(qview.ArgumentError, match=r"argument 0.*16 bytes, got one that is 1 past"):
        qview.QuantizedTensor(odd, scales, "nvfp4", host.shape, 1.0).dequantize()


def dlpack():
    notes = install()
    source = CudaExporter(torch.ones(4))
    qview.compile(COPY).launch(source, CudaExporter(torch.ones(4)), grid=1, block=4)
    assert (notes.launches, notes.transfers, notes.stream) == (1, 0, idle_gpu.STREAM)
    assert (notes.first_parameter, source.streams) == (source.tensor.data_ptr(), [idle_gpu.STREAM])


@pytest.mark.parametrize("case", [torch_tensors, a_quantized_tensor, dlpack])
def test_no_copy_no_wait_and_the_current_stream(case):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(case).result()
