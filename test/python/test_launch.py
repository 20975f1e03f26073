import numpy as np
import oracle
import pytest
import qview
from python_kernels import AFFINE, READ

SRC = np.arange(64, dtype=np.float32)


@pytest.fixture(scope="module")
def affine():
    return qview.compile(AFFINE)


@pytest.mark.parametrize(
    ("factor", "offset"), [(0.5, -3), (2, True), (np.float16(0.5), np.int64(7))]
)
@pytest.mark.parametrize(("grid", "block"), [(2, 32), ((1, 1, 1), [64]), (np.int32(4), (16, 1))])
def test_numbers_and_sizes(affine, factor, offset, grid, block):
    dst = np.zeros_like(SRC)
    affine.launch(SRC, dst, factor, offset, grid=grid, block=block)
    np.testing.assert_array_equal(dst, SRC * float(factor) + int(offset))


@pytest.mark.parametrize("known", ["none", "global"])
@pytest.mark.parametrize("as_array", [False, True])
def test_either_form_of_global_scale_fits_either_kernel(known, as_array):
    expected = oracle.quantize_nvfp4(SRC)
    factor = np.float32([expected.global_scale]) if as_array else expected.global_scale
    w = qview.QuantizedTensor(expected.packed(), expected.scales, "nvfp4", 64, factor)
    view = f"!qview.quantized_view<?xf16, {w.scheme.mlir}, #qview.known_scale<{known}>>"
    out = np.zeros(64, np.float16)
    qview.compile(READ.format(view=view)).launch(w, out, grid=1, block=2)
    oracle.assert_same_bits(out, expected.dequantize("float16"))


def test_another_scheme_is_refused():
    view = qview.quantize(SRC, "mxfp6_e2m3").mlir_type("float16")
    kernel = qview.compile(READ.format(view=view))
    with pytest.raises(qview.ArgumentError, match=r"argument 0.*f6E2M3FN.*f6E3M2FN"):
        kernel.launch(qview.quantize(SRC, "mxfp6_e3m2"), np.zeros(64, "f2"), grid=1, block=2)


def test_kernels_and_functions_by_name():
    w = qview.quantize(SRC, "mxfp8_e4m3")
    kernel = qview.compile(f"""
        {READ.format(view=w.mlir_type("float16"))}
        func.func @expand(%w: !view, %out: memref<?xf16>) {{
          qview.dequantize %w into %out : !view into memref<?xf16>
          return
        }}""")
    out = np.zeros((4, 64), np.float16)
    with qview.simulating() as runs:
        kernel.launch(w, out[0], grid=1, block=2)
        kernel.launch(w, out[1], grid=1, block=2, name="read")
        kernel.call(w, out[2])
        kernel.call(w, out[3], name="expand")
    assert [run.kernel == "read" for run in runs] == [True, True, False, False]
    expected = oracle.quantize_mx(SRC, oracle.FORMATS["mxfp8_e4m3"]).dequantize("float16")
    oracle.assert_same_bits(out, np.tile(expected, (4, 1)))


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("position", "value", "message"),
    [
        (0, SRC.astype("f8"), "argument 0.*f32.*f64"),
        (0, SRC.astype(">f4"), "argument 0: expected this machine's byte order, got dtype >f4"),
        (0, SRC.astype(object), "argument 0: expected integers or floats, got dtype object"),
        (0, SRC.reshape(8, 8), r"argument 0: expected shape \[\?\], got \[8, 8\]"),
        (0, np.zeros(128, "f4")[::2], "argument 0.*stride.*2"),
        (0, SRC[::-1], "argument 0.*stride.*-1"),
        (0, np.zeros(64, "f4,u1")["f0"], "argument 0: .* 4 bytes, got 5 bytes on axis 0"),
        (0, list(SRC), "argument 0: expected an array, .* got list"),
        (0, None, "argument 0: expected an array, .* got NoneType"),
        (1, read_only(np.zeros(64, "f4")), "argument 1.*read-only"),
        (2, SRC, "argument 2"),
        (2, np.complex64(1), "argument 2: expected an array, .* got complex"),
        (3, 1.5, "argument 3"),
        (3, 2**40, "argument 3.*1099511627776"),
        (3, 2**70, "argument 3: expected a signed 64-bit integer, got 1180591620717411303424"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_runs(affine, position, value, message):
    dst = np.zeros_like(SRC)
    args = [SRC, dst, 1.0, 1]
    args[position] = value
    with pytest.raises(qview.ArgumentError, match=message):
        affine.launch(*args, grid=2, block=32)
    assert not dst.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": (1, 1, 1, 1)}, r"grid: expected one to three integers, got \(1, 1, 1, 1\)"),
        ({"grid": 2.0}, "grid: expected one to three integers, got 2.0"),
        ({"grid": -1}, "grid"),
        ({"grid": None}, "grid"),
        ({"block": 2048}, "block"),
        ({"name": "other"}, "other"),
        ({"name": 3}, "name: expected a str, got int"),
        ({"device": "tpu"}, "tpu"),
    ],
)
def test_wrong_options(affine, options, message):
    with pytest.raises(qview.Error, match=message):
        affine.launch(SRC, np.zeros_like(SRC), 1.0, 1, **{"grid": 2, "block": 32} | options)


def test_too_few_arguments(affine):
    with pytest.raises(qview.ArgumentError, match=r"4.*1"):
        affine.launch(SRC, grid=2, block=32)


def test_a_fault_names_the_source_line():
    kernel = qview.compile(AFFINE, line_info=True, source_name="affine.mlir")
    with pytest.raises(qview.SimulationError) as caught:
        kernel.launch(SRC[:63].copy(), np.zeros_like(SRC), 1.0, 1, grid=2, block=32, device="sim")
    report = caught.value.report
    assert (report.kind, report.block, report.thread) == ("invalid-access", (1, 0, 0), (31, 0, 0))
    assert (report.source_file, report.source_line) == ("affine.mlir", 5)
