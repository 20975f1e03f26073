"""Zero points, offsets, tables, wide codes and quantized scales, in every recipe."""

import json
import re
from pathlib import Path

import numpy as np
import oracle
import pytest
import qview
from harness import DEFAULT, TARGETS, View, random_tensor, rotation, scheme_of
from harness.dequantize import Dequantizer
from harness.scales import edge_scales
from harness.streams import check_stream, stream_kernel
from oracle import RESULTS, SCALES, Format, Tensor

VECTORS = Path(__file__).parents[3] / "shared/vectors"
INTEGERS = [element for element in oracle.ELEMENTS if "int" in element]
TABLE = (-1.0, -0.7, -0.5, -0.0, 0.0, 1e-6, 0.08, 0.16, 0.25, 0.3, 0.44, 0.56, 0.72, 1, 3e4, 1e30)
INNER = Format("uint8", "float32", (4,), offset="float32", table=tuple(range(-100, 156)))
FORMATS = {
    "awq": Format("uint4", "float16", (128,), stores_zeros=True),
    "q4_0": Format("uint4", "float16", (32,), zero_bias=8),
    "q4_1": Format("uint4", "float16", (32,), offset="float16"),
    "table": Format("uint4", "float32", (64,), table=TABLE),
    "nested": Format("uint4", "float32", (64,), table=TABLE, scale_format=INNER),
    "int16": Format("int16", "float32", (2, 32)),
    "fp6": Format("float6_e2m3fn", "float8_e8m0fnu", (32,)),
}


@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("element", INTEGERS)
def test_every_code_against_every_zero_point(element, result):
    """The biases lie on both sides of the limits of the packed recipes."""
    count, random = 2 ** oracle.BITS[element], np.random.default_rng(0)
    blocks = max(count * count // 16, 256)
    zeros = (np.arange(blocks) * 16 // max(count, 16) % count).astype(np.uint8)
    codes = (np.arange(16 * blocks) % count).astype(np.uint8)
    biases = [(True, n) for n in (0, 1, -1, 2, 16, -16, 17)] + [(False, n) for n in (8, 128, -129)]
    views = [
        View(Format(element, scale, (16,), stores_zeros=stored, zero_bias=bias), result)
        for (stored, bias), scale in rotation(biases, SCALES)
    ]
    kernel = DEFAULT.compile_kernels(*(stream_kernel(f"read{i}", v) for i, v in enumerate(views)))
    for i, view in enumerate(views):
        scales = random.choice(edge_scales(view.format.scale), blocks)
        tensor = Tensor(
            view.format, codes, scales, zeros=zeros if view.format.stores_zeros else None
        )
        check_stream(kernel, f"read{i}", view, tensor)


@pytest.mark.parametrize("target", TARGETS)
def test_a_table_at_edge_scales(target):
    views = [View(Format("uint4", s, (32,), table=TABLE), r) for s, r in rotation(SCALES, RESULTS)]
    kernel = target.compile_kernels(*(stream_kernel(f"read{i}", v) for i, v in enumerate(views)))
    for i, view in enumerate(views):
        scales = np.resize(edge_scales(view.format.scale), 4096)
        codes = (np.arange(32 * 4096) * 7 % 16).astype(np.uint8)
        check_stream(kernel, f"read{i}", view, Tensor(view.format, codes, scales))


def test_values_beside_the_midpoints_of_a_table():
    """Some midpoints are float32 numbers, which tie. Others lie between two, nearer to either."""
    table = np.random.default_rng(0).standard_normal(16, np.float32)
    format, scales = Format("uint4", "float32", table=tuple(table)), np.float32([1])
    middles = (np.sort(table)[:-1] + np.sort(table)[1:]) / 2
    x = np.concatenate([np.nextafter(middles, -np.inf), middles, np.nextafter(middles, np.inf)])
    w = qview.quantize(x, scheme_of(format), scales=scales)
    np.testing.assert_array_equal(w.values, oracle.quantize(x, format, scales).packed())


@pytest.mark.parametrize(("name", "result"), rotation(list(FORMATS), [*RESULTS, "float64", "tf32"]))
def test_dequantize(name, result):
    view = View(FORMATS[name], result, (None, None))
    dequantizer = Dequantizer(view)
    assert "direct" in dequantizer.check_each_schedule(random_tensor(view, (21, 384)))
    dequantizer.check_each_schedule(random_tensor(view, (5, 77)))


def count_multiplies(kernel):
    return len(re.findall(r"\b(?:mul|fma)\.[a-z.]*b?f(?:16|32)", kernel.ptx))


@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("element", ["int4", "uint2", "float4_e2m1fn"])
def test_a_constant_power_of_two_is_free(element, result):
    def compiled(view):
        return count_multiplies(DEFAULT.compile_kernels(stream_kernel("read", view)))

    if element.startswith("float") and DEFAULT.chip in ("sm_100a", "sm_120a"):
        pytest.skip("the chip converts FP4 itself, and cannot scale as it does")
    format = Format(element, "float8_e4m3fn", (16,), "mul")
    assert compiled(View(format, result, known="whole", constant=0.125)) == 0
    assert compiled(View(format, result, known="whole")) > 0
    one_level = compiled(View(Format(element, format.scale, format.block), result))
    assert compiled(View(format, result, known="global", constant=0.125)) <= one_level


@pytest.mark.parametrize("global_op", ["mul", "div"])
@pytest.mark.parametrize(("element", "result"), rotation([*INTEGERS, "float4_e2m1fn"], RESULTS))
def test_folded_powers_of_two_keep_the_bits(element, result, global_op):
    views = [
        View(
            Format(element, scale, (16,), global_op, zero_bias=bias),
            result,
            known=known,
            constant=2.0**power,
        )
        for power, (known, scale), bias in rotation(
            [-15, -14, -5, -4, 4, 5, 14],
            [("whole", "float32"), ("global", "float16"), ("global", "float8_e4m3fn")],
            [0, 3 * ("int" in element)],
        )
    ]
    kernel = DEFAULT.compile_kernels(*(stream_kernel(f"read{i}", v) for i, v in enumerate(views)))
    for i, view in enumerate(views):
        tensor = random_tensor(view, (16 * 1024,))
        if view.known == "global":
            tensor.scales = np.resize(edge_scales(view.format.scale), 1024)
        check_stream(kernel, f"read{i}", view, tensor)


def onnx_cases(op):
    path = VECTORS / f"onnx-{op}.json"
    if not path.exists():
        return [pytest.param(None, marks=pytest.mark.skip("ONNX's vectors are not in ../shared"))]
    return [pytest.param(case, id=case["name"]) for case in json.loads(path.read_text())["cases"]]


def onnx_name(tensor):
    names = {"float4e2m1": "float4_e2m1fn", "float8e4m3fn": "float8_e4m3fn"}
    return (names | {"float8e5m2": "float8_e5m2"}).get(tensor["dtype"], tensor["dtype"])


def onnx_codes(tensor):
    """ONNX packs over the flattened tensor."""
    raw = np.frombuffer(bytes.fromhex(tensor["raw_hex"]), np.uint8)
    return oracle.unpack(raw, oracle.BITS[onnx_name(tensor)], len(tensor["values"]))


def onnx_floats(tensor):
    return np.frombuffer(bytes.fromhex(tensor["raw_hex"]), tensor["dtype"]).reshape(tensor["shape"])


def onnx_parameters(case, codes):
    """The scheme, and the scales and zero points as keywords."""
    _, scales, *zeros = case["inputs"]
    shape, attributes = codes["shape"], case["attributes"]
    axis, size = attributes.get("axis", 1), attributes.get("block_size", 0)
    block = None
    if len(scales["values"]) > 1:
        block = [(size or 1) if i == axis else (1 if size else None) for i in range(len(shape))]
    format = Format(onnx_name(codes), scales["dtype"], block and tuple(block))
    blocks = format.scale_shape(shape)
    given = {"scales": onnx_floats(scales).reshape(blocks)}
    if zeros:
        given["zeros"] = oracle.pack(onnx_codes(zeros[0]).reshape(blocks), format.bits)
    return qview.Scheme(format.element, block, format.scale), given


@pytest.mark.parametrize("case", onnx_cases("dequantize"))
def test_onnx_dequantize(case):
    x, expected = case["inputs"][0], onnx_floats(case["expected"])
    scheme, given = onnx_parameters(case, x)
    values = oracle.pack(onnx_codes(x).reshape(x["shape"]), oracle.BITS[scheme.element])
    w = qview.QuantizedTensor(values, scheme=scheme, shape=x["shape"], **given)
    oracle.assert_same_bits(w.dequantize(expected.dtype), expected)


@pytest.mark.parametrize("case", onnx_cases("quantize"))
def test_onnx_quantize(case):
    scheme, given = onnx_parameters(case, case["expected"])
    w = qview.quantize(onnx_floats(case["inputs"][0]), scheme, **given)
    codes = oracle.unpack(w.values, oracle.BITS[scheme.element], w.shape[-1])
    assert codes.ravel().tolist() == onnx_codes(case["expected"]).tolist()
