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


@pytest.mark.parametrize("wrap", [Exporter, OldExporter, xp.asarray])
def test_a_kernel_works_in_the_exported_memory(wrap):
    dst = np.zeros(64, np.float32)
    qview.compile(AFFINE).launch(wrap(X[1]), wrap(dst), 2.0, 0, grid=2, block=32)
    np.testing.assert_array_equal(dst, X[1] * 2)


def test_a_read_only_export_is_not_written():
    dst = Exporter(np.frombuffer(bytes(256), np.float32))
    with pytest.raises(qview.ArgumentError, match=r"argument 1.*read-only"):
        qview.compile(AFFINE).launch(X[0], dst, 2.0, 0, grid=2, block=32)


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
