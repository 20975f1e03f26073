import ctypes
import sys
from unittest import mock

import array_api_strict as xp
import numpy as np
import oracle
import pytest
import qview
from python_kernels import AFFINE

X = np.random.default_rng(0).standard_normal((4, 64), np.float32)
EXPECTED = oracle.quantize_mx(X, oracle.FORMATS["mxfp4"])


class Exporter:
    """Offers DLPack and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class AlteredExporter(Exporter):
    """Overwrites 32-bit fields of the `DLManagedTensorVersioned`."""

    def __init__(self, array, **fields):
        self.array, self.fields = array, fields

    def __dlpack__(self, **options):
        capsule = super().__dlpack__(**options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        start = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        offsets = {"major": 0, "flags": 24, "device_type": 40, "device_id": 44}
        for name, value in self.fields.items():
            ctypes.c_uint32.from_address(start + offsets[name]).value = value
        return capsule


@pytest.mark.parametrize("wrap", [Exporter, OldExporter, xp.asarray])
def test_a_kernel_works_in_the_exported_memory(wrap):
    dst = np.zeros(64, np.float32)
    qview.compile(AFFINE).launch(wrap(X[1]), wrap(dst), 2.0, 0, grid=2, block=32)
    np.testing.assert_array_equal(dst, X[1] * 2)


def test_a_read_only_export_is_not_written():
    dst = Exporter(np.frombuffer(bytes(256), np.float32))
    with pytest.raises(qview.ArgumentError, match=r"argument 1.*read-only"):
        qview.compile(AFFINE).launch(X[0], dst, 2.0, 0, grid=2, block=32)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"flags": 2}, "read-only"),
        ({"major": 2}, "expected DLPack 1, got version 2"),
        ({"device_type": 10}, "DLPack device type 10"),
    ],
    ids=["a copy", "newer", "ROCm"],
)
def test_an_export_that_cannot_be_written_is_refused(fields, message):
    dst = AlteredExporter(np.zeros(64, np.float32), **fields)
    with pytest.raises(qview.ArgumentError, match=f"argument 1.*{message}"):
        qview.compile(AFFINE).launch(X[0], dst, 2.0, 0, grid=2, block=32)


def test_the_stream_is_of_the_gpu_that_holds_the_elements(monkeypatch):
    kernel, torch = qview.compile(AFFINE), mock.Mock()
    torch._C._cuda_getCurrentRawStream.return_value = 0
    monkeypatch.setitem(sys.modules, "torch", torch)
    empty = AlteredExporter(X[0, :0], device_type=2, device_id=1)
    dst = AlteredExporter(np.zeros(64, np.float32), device_type=2, device_id=3)
    with pytest.raises(qview.ArgumentError, match="memory on cuda:3"):
        kernel.launch(empty, dst, 2.0, 0, grid=2, block=32, device="sim")
    torch._C._cuda_getCurrentRawStream.assert_called_once_with(3)


def test_the_cuda_array_interface_alone_gets_a_way_out():
    array = type("DeviceArray", (), {"__cuda_array_interface__": {"version": 3}})()
    with pytest.raises(qview.ArgumentError, match=r"argument 0.*wrap it with torch\.as_tensor"):
        qview.compile(AFFINE).launch(array, X[1], 2.0, 0, grid=1, block=1)
    with pytest.raises(qview.ArgumentError, match="has only the CUDA array interface"):
        qview.quantize(array, "mxfp4")


def test_the_same_kind_comes_out():
    x = xp.asarray(np.asfortranarray(X))
    w = qview.quantize(x, "mxfp4")
    result = w.dequantize(xp.float32)
    assert type(w.values) is type(w.scales) is type(result) is type(x)
    oracle.assert_same_bits(np.from_dlpack(result), EXPECTED.dequantize("float32"))
    with pytest.raises(qview.ArgumentError, match="array_api_strict has, got bfloat16"):
        w.dequantize("bfloat16")


def test_numpy_comes_out_for_an_object_with_no_library():
    scales = Exporter(EXPECTED.scales.view(np.uint8))
    w = qview.QuantizedTensor(Exporter(EXPECTED.packed()), scales, "mxfp4", X.shape)
    oracle.assert_same_bits(w.dequantize("bfloat16"), EXPECTED.dequantize("bfloat16"))


def test_a_producers_refusal_names_the_argument():
    with pytest.raises(qview.ArgumentError, match="argument 0: DLPack only supports"):
        qview.compile(AFFINE).launch(Exporter(X[0].astype(">f4")), X[1], 2.0, 0, grid=1, block=1)
