import ml_dtypes
import numpy as np
import oracle
import pytest
import qview

MX_FORMATS = [name for name in oracle.FORMATS if name.startswith("mx")]
SHAPES = [(1,), (33,), (5, 64), (3, 2, 77), (2, 1, 2, 3, 35)]


def spread_values(shape, seed=0):
    """Both signs over many binades, so that saturation and subnormals both occur."""
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(shape) * 2.0 ** rng.integers(-6, 6, shape)).astype(np.float32)


def assert_same_tensor(w, expected):
    np.testing.assert_array_equal(w.values, expected.packed(), strict=True)
    assert w.scales.dtype == expected.scales.dtype
    np.testing.assert_array_equal(w.scales.view(np.uint8), expected.scales.view(np.uint8))
    assert w.global_scale == expected.global_scale


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", MX_FORMATS)
def test_mx_rule(name, shape):
    x = spread_values(shape)
    assert_same_tensor(qview.quantize(x, name), oracle.quantize_mx(x, oracle.FORMATS[name]))


@pytest.mark.parametrize("shape", SHAPES)
def test_nvfp4_rule(shape):
    x = spread_values(shape)
    assert_same_tensor(qview.quantize(x, "nvfp4"), oracle.quantize_nvfp4(x))


def test_the_ends_of_e8m0():
    x = np.zeros((6, 32), np.float32)
    x[:, 0] = [0, 1e-45, 2.0**-124, 3e38, np.inf, np.nan]
    scales = qview.quantize(x, "mxfp4").scales.view(np.uint8)
    assert scales.ravel().tolist() == [0, 0, 1, 252, 255, 255]


@pytest.mark.parametrize("block", [None, (8,), (1, None), (None, 1), (2, 5), (2**40,)])
@pytest.mark.parametrize("element", oracle.ELEMENTS)
def test_the_callers_scales(element, block):
    x = spread_values((5, 19))
    x[0, :4] = [np.nan, np.inf, -np.inf, -0.0]
    format = oracle.Format(element, "float16", block)
    scales = np.random.default_rng(1).uniform(-2, 2, format.scale_shape(x.shape)).astype("f2")
    w = qview.quantize(x, qview.Scheme(element, block, "float16"), scales=scales)
    assert_same_tensor(w, oracle.quantize(x, format, scales))


@pytest.mark.parametrize("global_op", ["mul", "div"])
def test_the_callers_two_levels(global_op):
    x = spread_values((3, 40))
    format = oracle.Format("float4_e2m1fn", "float8_e4m3fn", (16,), global_op)
    raw = np.arange(40, 49, dtype=np.uint8).reshape(3, 3)
    scheme = qview.Scheme(format.element, 16, format.scale, global_op=global_op)
    w = qview.quantize(x, scheme, scales=raw, global_scale=3.0)
    expected = oracle.quantize(x, format, raw.view(ml_dtypes.float8_e4m3fn), 3.0)
    np.testing.assert_array_equal(w.values, expected.packed(), strict=True)
    assert w.scales is raw and w.global_scale == 3


def test_ties_go_to_even():
    x = np.float32([0.25000006, 0.25, 1.25, 2.5, 5, 7])
    w = qview.quantize(x, qview.Scheme("float4_e2m1fn"), scales=1.0)
    codes = oracle.unpack(w.values, 4, 6)
    assert oracle.decode(codes, "float4_e2m1fn").tolist() == [0.5, 0, 1, 2, 4, 6]


@pytest.mark.parametrize(
    ("element", "x", "scale", "packed"),
    [
        ("int4", [-14, 2, 5, 7], 2, [0x19, 0x42]),
        ("uint4", [30, 2, 5, 0], 2, [0x1F, 0x02]),
        ("int2", [-3, 3, 1, 0], 3, [0b00_00_01_11]),
        ("int8", [254, -254, 3, 0], 2, [127, 129, 2, 0]),
        ("float8_e4m3fn", [896, -2, 0, 0], 2, [0x7E, 0xB8, 0, 0]),
    ],
)
def test_the_largest_magnitude_takes_the_largest_code(element, x, scale, packed):
    w = qview.quantize(np.float32(x), qview.Scheme(element))
    assert (w.scales.tolist(), w.values.tolist()) == ([scale], packed)


@pytest.mark.parametrize("block", [None, (32,), (1, None), (2, 5)], ids=str)
@pytest.mark.parametrize("offset", [None, "float16"])
@pytest.mark.parametrize("element", ["uint4", "int8", "uint16"])
def test_min_max_rule(element, offset, block):
    x = spread_values((5, 96)) + np.float32(3)
    options = {"offset": offset} if offset else {"stores_zeros": True}
    expected = oracle.quantize_min_max(x, oracle.Format(element, "float16", block, **options))
    w = qview.quantize(x, qview.Scheme(element, block, "float16", **options))
    assert_same_tensor(w, expected)
    if offset:
        oracle.assert_same_bits(w.offsets, expected.offsets)
    else:
        np.testing.assert_array_equal(w.zeros, oracle.pack(expected.zeros, oracle.BITS[element]))


def test_unsigned_codes_get_a_zero_point():
    w = qview.quantize(np.float32([-6, 0, 2, 24]), qview.Scheme("uint4"))
    assert (w.scales.tolist(), w.zeros.tolist(), w.values.tolist()) == ([2], [3], [0x30, 0xF4])


@pytest.mark.parametrize("bias", [1, -1])
def test_a_biased_zero_point_clips_nothing(bias):
    x = bias * np.float32([0, 2, 28, 14])
    w = qview.quantize(x, qview.Scheme("uint4", stores_zeros=True, zero_bias=bias))
    np.testing.assert_array_equal(w.dequantize(), x)


def test_a_table_takes_the_nearest_entry():
    scheme = qview.Scheme("uint2", table=[-1, -0.25, 0.5, 1])
    w = qview.quantize(np.float32([-8, -4, 1, 1.5, 7, 5]), scheme)
    assert w.dequantize().tolist() == [-8, -2, -2, 4, 8, 4]


def test_a_dividing_global_scale_is_the_reciprocal():
    x = np.full(16, 0.75, np.float32)
    w = qview.quantize(x, qview.Scheme("float4_e2m1fn", 16, "float8_e4m3fn", global_op="div"))
    assert (w.global_scale, float(w.scales[0]), w.values[0]) == (3584, 448, 0x77)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_nan_or_infinity_spoils_only_its_block(bad):
    x = np.full((2, 16), 3, np.float32)
    x[0, 5] = bad
    w = qview.quantize(x, "nvfp4")
    assert np.isnan(float(w.scales[0, 0]))
    assert (float(w.scales[1, 0]), w.global_scale) == (448, np.float32(3) / np.float32(2688))


def test_zeros_stay_zeros():
    x = np.zeros((2, 32), np.float32)
    assert_same_tensor(qview.quantize(x, "nvfp4"), oracle.quantize_nvfp4(x))


@pytest.mark.parametrize(
    ("shape", "values", "scales"), [((0, 32), (0, 24), (0, 1)), ((3, 0), (3, 0), (3, 0))]
)
def test_empty_arrays(shape, values, scales):
    w = qview.quantize(np.zeros(shape), "mxfp6_e2m3")
    assert (w.values.shape, w.scales.shape) == (values, scales)


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "i2", ml_dtypes.bfloat16])
@pytest.mark.parametrize("name", ["mxfp4", "mxfp8_e4m3"])
def test_any_dtype_and_order_and_the_input_is_kept(name, dtype):
    x = np.arange(-96, 96).reshape(64, 3).astype(dtype).T
    x.flags.writeable = False
    w = qview.quantize(x, name)
    assert_same_tensor(w, oracle.quantize_mx(x.astype("f4", order="C"), oracle.FORMATS[name]))
    assert w.values.flags.c_contiguous and w.scales.flags.c_contiguous


@pytest.mark.parametrize(
    ("array", "scheme", "options", "message"),
    [
        ([1.0], "mxfp4", {}, "array: expected a NumPy array, .* got list"),
        (np.ones(2, "c8"), "mxfp4", {}, "array: expected integers or floats, got dtype complex64"),
        (np.ones(()), "mxfp4", {}, r"shape: expected 1 to 5 axes, got \(\)"),
        (np.ones(4), qview.Scheme("int4", (2, 2)), {}, "at least as many axes as the block"),
        (np.ones(4), qview.Scheme("uint4"), {"zeros": 3}, "scales: expected them beside zeros"),
        (np.ones(64), "mxfp4", {"scales": np.ones(3, "u1")}, r"shape \(2,\), got \(3,\)"),
        (np.zeros(16), "nvfp4", {"global_scale": 0.0}, "global_scale: .* other than 0, got 0.0"),
        (np.ones(16), "nvfp4", {"global_scale": 1e39}, "global_scale: expected a finite"),
        (np.ones(16), "mxfp4", {"device": 0}, "device: expected a str, got int"),
        (np.ones(16), "nvfp4", {"scales": np.ones(1, "u1")}, "global_scale: expected one"),
    ],
)
def test_refusals(array, scheme, options, message):
    with pytest.raises(qview.ArgumentError, match=message):
        qview.quantize(array, scheme, **options)


def test_a_kernel_cannot_choose_a_global_scale_that_is_a_number():
    view = (
        f"!qview.quantized_view<2x32xf32, {qview.quantize(np.ones(16, 'f'), 'nvfp4').scheme.mlir},"
        " #qview.known_scale<none>, writable = true>"
    )
    kernel = qview.compile(f"""
    func.func @shrink(%x: memref<2x32xf32>, %w: {view}) {{
      qview.quantize %x into %w : memref<2x32xf32> into {view}
      return
    }}""")
    x, parts = np.full((2, 32), 21, "f"), (np.zeros((2, 16), "B"), np.zeros((2, 2), "B"))
    with pytest.raises(qview.ArgumentError, match=r"global.*expected a writable array"):
        kernel.call(x, qview.QuantizedTensor(*parts, "nvfp4", x.shape, global_scale=1.0))
    w = qview.QuantizedTensor(*parts, "nvfp4", x.shape, global_scale=np.ones((), "f"))
    kernel.call(x, w)
    np.testing.assert_array_equal(w.dequantize("float32"), x)
