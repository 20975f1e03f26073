"""`--upstream-to-qview`: what it raises gives the bits of the oracle, and of upstream."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
import qview
from harness import DEFAULT, MLIR_TYPES, View, cpu, random_tensor, unwritten
from harness.functions import Function
from harness.products import random_activations, random_weights
from harness.ptxas import assemble
from oracle import FORMATS, Format, Tensor

SHAPE = (8, 3, 32)


def raised(text, *options):
    done = cpu.qview_opt(
        text, "--strip-func-quant-types", f"--upstream-to-qview={' '.join(options)}"
    )
    assert done.stderr == ""
    return assemble(DEFAULT.compile(done.stdout))


def by_upstream(text):
    passes = (
        "strip-func-quant-types,func.func(lower-quant-ops),canonicalize,"
        f"convert-elementwise-to-linalg,{cpu.BUFFERIZE},"
        "buffer-results-to-out-params{modify-public-functions}"
    )
    return cpu.compile_for_cpu(cpu.mlir_opt(text, passes))


def check(function, result, expected, upstream=True):
    """Of a function that gives `result`, which is not computed into an argument."""
    function.results = [result]
    calls = [raised(function).call]
    if upstream:
        calls.append(by_upstream(function))
    for call in calls:
        found = unwritten(expected.shape, expected.dtype.name)
        call(*function.arguments, found)
        oracle.assert_same_bits(found, expected, str(function))


def spell(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def add_generic(function, tensor, result, steps, code=None):
    """Makes `%w`. The steps turn %q, %s and any %z and %o into %r."""
    format, rank = tensor.format, len(tensor.shape)
    code = code or MLIR_TYPES[format.element].lstrip("su")
    dims = [f"d{axis}" for axis in range(rank)]
    pairs = list(zip(dims, format.extents(rank), strict=True))
    block = ", ".join(f"{dim} floordiv {extent}" for dim, extent in pairs if extent)
    kept = tuple(slice(None) if extent else 0 for _, extent in pairs)
    terms = {"s": tensor.scales, "z": tensor.zeros, "o": tensor.offsets}
    inputs = {"q": function.take(tensor.codes, code)} | {
        name: function.take(array[kept], code if array.dtype.kind == "u" else None)
        for name, array in terms.items()
        if array is not None
    }
    elements = [f"%{n}: {value.type.split('x')[-1][:-1]}" for n, value in inputs.items()]
    indices = [", ".join(dims), *[block] * (len(inputs) - 1), ", ".join(dims)]
    maps = ", ".join(f"affine_map<({', '.join(dims)}) -> ({index})>" for index in indices)
    names, types = (", ".join(column) for column in zip(*inputs.values(), strict=True))
    type = spell(tensor.shape, MLIR_TYPES[result])
    function.body += f"""
        %empty = tensor.empty() : {type}
        %w = linalg.generic {{indexing_maps = [{maps}],
                              iterator_types = [{", ".join(['"parallel"'] * rank)}]}}
            ins({names} : {types}) outs(%empty : {type}) {{
        ^bb0({", ".join(elements)}, %old: {MLIR_TYPES[result]}):
          {steps}
          linalg.yield %r : {MLIR_TYPES[result]}
        }} -> {type}"""
    return "%w", type


GROUPED = {
    "float zero points": (
        Format("uint4", "float32", (None,), float_zero="float32"),
        "float32",
        """%wide = arith.extui %q : i4 to i32
           %x = arith.uitofp %wide : i32 to f32
           %d = arith.subf %x, %z : f32
           %r = arith.mulf %d, %s : f32""",
    ),
    "integer zero points, in f16": (
        Format("uint4", "float16", (None,), stores_zeros=True),
        "float16",
        """%wide = arith.extui %q : i4 to i32
           %zero = arith.extui %z : i4 to i32
           %d = arith.subi %wide, %zero : i32
           %x = arith.sitofp %d : i32 to f16
           %r = arith.mulf %s, %x : f16""",
    ),
    "a constant zero point, in bf16": (
        Format("uint8", "bfloat16", (2, 1, 16), zero_bias=128),
        "bfloat16",
        """%x = arith.uitofp %q : i8 to bf16
           %z = arith.constant 128.0 : bf16
           %d = arith.subf %x, %z : bf16
           %r = arith.mulf %d, %s : bf16""",
    ),
    "offsets": (
        Format("int2", "float16", (None, 1, 8), offset="float16"),
        "float16",
        """%x = arith.sitofp %q : i2 to f32
           %scale = arith.extf %s : f16 to f32
           %offset = arith.extf %o : f16 to f32
           %p = arith.mulf %x, %scale : f32
           %sum = arith.addf %offset, %p : f32
           %r = arith.truncf %sum : f32 to f16""",
    ),
    "fp8": (
        Format("float8_e4m3fn", "float32", (None, None)),
        "float32",
        """%x = arith.extf %q : f8E4M3FN to f32
           %r = arith.mulf %x, %s : f32""",
    ),
    "scaling_extf": (
        replace(FORMATS["mxfp6_e3m2"], block=(None,)),
        "bfloat16",
        "%r = arith.scaling_extf %q, %s : f6E3M2FN, f8E8M0FNU to bf16",
    ),
}


@pytest.mark.parametrize("name", GROUPED)
def test_generic(name):
    format, result, steps = GROUPED[name]
    tensor, function = random_tensor(View(format), SHAPE), Function()
    made = add_generic(function, tensor, result, steps)
    # Upstream cannot lower FP6 or FP8.
    check(function, made, tensor.dequantize(result), upstream="int" in format.element)


def test_scaling_extf_of_a_broadcast_and_joined_scale():
    tensor, function = random_tensor(View(FORMATS["mxfp4"]), (8, 96)), Function()
    codes, scales = function.take(tensor.codes, "f4E2M1FN"), function.take(tensor.scales)
    function.body = f"""
        %empty = tensor.empty() : tensor<8x3x32xf8E8M0FNU>
        %wide = linalg.broadcast ins({scales}) outs(%empty : tensor<8x3x32xf8E8M0FNU>)
          dimensions = [2]
        %flat = tensor.collapse_shape %wide [[0], [1, 2]]
          : tensor<8x3x32xf8E8M0FNU> into tensor<8x96xf8E8M0FNU>
        %w = arith.scaling_extf {codes.name}, %flat
          : {codes.type}, tensor<8x96xf8E8M0FNU> to tensor<8x96xf32>"""
    check(function, ("%w", "tensor<8x96xf32>"), tensor.dequantize("float32"), upstream=False)


@pytest.mark.parametrize(
    ("element", "block", "result"),
    [
        ("int8", None, "float32"),
        ("uint8", (1, None), "float32"),
        ("int4", (2, 16), "float32"),
        ("uint4", (1, 32), "float16"),
    ],
)
def test_dcast(element, block, result):
    format = Format(element, result, block, stores_zeros=True)
    tensor, function = random_weights(format, (4, 64)), Function()
    tensor.scales = np.abs(tensor.scales)
    zeros = oracle.decode(tensor.zeros, element).astype(int)
    rows = [
        ", ".join(f"{float(scale):.17e}:{zero}" for scale, zero in zip(*row, strict=True))
        for row in zip(tensor.scales, zeros, strict=True)
    ]
    if block is None:
        parameters = f", {rows[0]}"
    elif block[1] is None:
        parameters = f":0, {{{', '.join(rows)}}}"
    else:
        nested = ", ".join(f"{{{row}}}" for row in rows)
        parameters = f":{{0:{block[0]}, 1:{block[1]}}}, {{{nested}}}"
    storage = f"{element[0]}{format.bits}:{MLIR_TYPES[result]}"
    codes = function.take(tensor.codes, f"!quant.uniform<{storage}{parameters}>")
    type = spell(tensor.shape, MLIR_TYPES[result])
    function.body = f"%w = quant.dcast {codes} to {type}"
    check(function, ("%w", type), tensor.dequantize(result))


@pytest.mark.parametrize(("dtype", "transposes"), [("float16", True), ("float32", False)])
def test_a_dequantize_is_fused_into_its_matmul(dtype, transposes):
    name = "integer zero points, in f16" if dtype == "float16" else "float zero points"
    format, _, steps = GROUPED[name]
    tensor, function = random_weights(format, (64, 2, 128)), Function()
    x, bias = random_activations((4, 256), dtype), random_activations((64,), dtype, seed=1)
    activations, added = function.take(x), function.take(bias)
    _, grouped = add_generic(function, tensor, dtype, steps)
    w, wt, y = (spell(shape, MLIR_TYPES[dtype]) for shape in [(64, 256), (256, 64), (4, 64)])
    maps = "affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>"
    function.body += f"""
        %flat = tensor.collapse_shape %w [[0], [1, 2]] : {grouped} into {w}
        %none = tensor.empty() : {y}
        %start = linalg.broadcast ins({added}) outs(%none : {y}) dimensions = [0]
        """ + (
        f"""%room = tensor.empty() : {wt}
            %wt = linalg.transpose ins(%flat : {w}) outs(%room : {wt}) permutation = [1, 0]
            %y = linalg.matmul ins({activations.name}, %wt : {activations.type}, {wt})"""
        if transposes
        else f"""%y = linalg.matmul indexing_maps = [{maps}, affine_map<(m, n, k) -> (m, n)>]
                   ins({activations.name}, %flat : {activations.type}, {w})"""
    )
    function.body += f" outs(%start : {y}) -> {y}"
    function.results = [("%y", y)]
    kernel = raised(function, "allow-tf32")
    assert len(kernel.manifest["functions"][0]["steps"]) == 1
    found = unwritten((4, 64), dtype)
    kernel.call(*function.arguments, found)
    oracle.assert_product(found, x, tensor.dequantize("float32").reshape(64, 256), bias)


def test_codes_and_scales_that_are_cast_from_integers():
    tensor, function = random_tensor(View(FORMATS["mxfp4"]), SHAPE), Function()
    tensor.scales = tensor.scales.view(np.int8)
    steps = """%code = arith.bitcast %q : i4 to f4E2M1FN
               %scale = arith.bitcast %s : i8 to f8E8M0FNU
               %r = arith.scaling_extf %code, %scale : f4E2M1FN, f8E8M0FNU to f32"""
    made = add_generic(function, tensor, "float32", steps, code="i4")
    tensor.scales = tensor.scales.view(oracle.dtype_of(tensor.format.scale))
    check(function, made, tensor.dequantize("float32"), upstream=False)


@pytest.mark.parametrize("byte", [0, 127, 255])
def test_a_constant_power_of_two(byte):
    format = replace(FORMATS["mxfp4"], block=None)
    tensor, function = random_tensor(View(format), (8, 32)), Function()
    tensor.scales.view(np.uint8)[...] = byte
    codes = function.take(tensor.codes, "f4E2M1FN")
    function.body = f"""
        %s = arith.constant dense<{byte:#x}> : tensor<8x32xf8E8M0FNU>
        %w = arith.scaling_extf {codes.name}, %s
          : {codes.type}, tensor<8x32xf8E8M0FNU> to tensor<8x32xf32>"""
    check(function, ("%w", "tensor<8x32xf32>"), tensor.dequantize("float32"), upstream=False)


@pytest.mark.parametrize(("block", "spare"), [(16, 0), (16, 3), (2**62, 0)])
def test_blocks_of_a_dynamic_axis(block, spare):
    """Under a `floordiv`, there may be more scales than blocks."""
    random, function = np.random.default_rng(0), Function(dynamic=True)
    codes = random.integers(-128, 128, (2, 3, 40), np.int8)
    scales = random.random((3, 39 // block + 1 + spare), np.float32)
    expected = codes * scales[:, np.arange(40) // block]
    q, s, out = map(function.take, (codes, scales, unwritten(codes.shape, "float32")))
    each = "affine_map<(i, j, k) -> (i, j, k)>"
    function.body = f"""
        %w = linalg.generic {{
            indexing_maps = [{each}, affine_map<(i, j, k) -> (j, k floordiv {block})>, {each}],
            iterator_types = ["parallel", "parallel", "parallel"]}}
            ins({q.name}, {s.name} : {q.type}, {s.type}) outs({out}) {{
        ^bb0(%q: i8, %s: f32, %old: f32):
          %x = arith.sitofp %q : i8 to f32
          %r = arith.mulf %x, %s : f32
          linalg.yield %r : f32
        }} -> {out.type}"""
    function.give("%w", out)
    function.check = lambda found: oracle.assert_same_bits(found, expected)
    lowered = cpu.qview_opt(function, "--upstream-to-qview", "--qview-to-linalg")
    assert lowered.stderr == ""
    function.run_in_place(cpu.compile_for_cpu(lowered.stdout))
    function.arguments[-1][...] = 0
    if spare:
        with pytest.raises(qview.Error):
            raised(function).call(*function.arguments)
    else:
        function.run_in_place(raised(function).call)


def test_weights_in_a_resource():
    codes, quantized = np.arange(-16, 16, dtype=np.int8), "tensor<32x!quant.uniform<i8:f32, 0.5>>"
    kernel = raised(f"""
    func.func @main() -> tensor<32xf32> {{
      %codes = arith.constant dense_resource<codes> : tensor<32xi8>
      %q = quant.scast %codes : tensor<32xi8> to {quantized}
      %w = quant.dcast %q : {quantized} to tensor<32xf32>
      return %w : tensor<32xf32>
    }}
    {{-# dialect_resources: {{builtin: {{codes: "0x01000000{codes.tobytes().hex()}"}}}} #-}}""")
    found = unwritten((32,), "float32")
    kernel.call(found)
    oracle.assert_same_bits(found, codes * np.float32(0.5))


def add_halves(function, shape):
    """Makes `%h`, of f16, by the way that IREE spells in f32. Gives it and its values."""
    format, _, steps = GROUPED["float zero points"]
    tensor = random_weights(format, shape)
    _, wide = add_generic(function, tensor, "float32", steps)
    function.body += f"\n%h = arith.truncf %w : {wide} to {spell(shape, 'f16')}\n"
    return f"%h : {spell(shape, 'f16')}", tensor.dequantize("float16")


@pytest.mark.parametrize(
    ("x", "w", "y", "dynamic"),
    [
        ("bmgk", "ngk", "bmn", ""),
        ("bmgk", "ngk", "bmn", "m"),
        ("gk", "ngk", "n", ""),
        ("mn", "ngk", "mgk", ""),
    ],
)
@pytest.mark.parametrize("swapped", [False, True])
def test_a_contraction_over_groups_is_fused(x, w, y, dynamic, swapped):
    extents = {"b": 2, "m": 3, "n": 16, "g": 2, "k": 32}
    loops = sorted(set(x + w))
    function = Function()
    activations = random_activations(tuple(extents[axis] for axis in x), "float16")
    out = unwritten(tuple(extents[axis] for axis in y), "float32")
    x_type, y_type = (
        spell(["?" if axis in dynamic else extents[axis] for axis in axes], element)
        for axes, element in [(x, "f16"), (y, "f32")]
    )
    for array, type in (activations, x_type), (out, y_type):
        taken = function.take(array)
        function.parameters[-1] = taken._replace(type=type)
    weights, values = add_halves(function, tuple(extents[axis] for axis in w))
    inputs = [("%arg0", x_type, x), (*weights.split(" : "), w)]
    names, types, axes = zip(*inputs[:: -1 if swapped else 1], strict=True)
    maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(one)})>" for one in (*axes, y)]
    kinds = ['"parallel"' if loop in y else '"reduction"' for loop in loops]
    function.body += f"""
        %zero = arith.constant 0.0 : f32
        %start = linalg.fill ins(%zero : f32) outs(%arg1 : {y_type}) -> {y_type}
        %y = linalg.generic {{indexing_maps = [{", ".join(maps)}],
                              iterator_types = [{", ".join(kinds)}]}}
            ins({", ".join(names)} : {", ".join(types)}) outs(%start : {y_type}) {{
        ^bb0(%a: f16, %b: f16, %sum: f32):
          %left = arith.extf %a : f16 to f32
          %right = arith.extf %b : f16 to f32
          %term = arith.mulf %left, %right : f32
          %r = arith.addf %term, %sum : f32
          linalg.yield %r : f32
        }} -> {y_type}"""
    function.results = [("%y", y_type)]
    raised(function).call(*function.arguments)
    matrix = values.reshape(16, 64) if "n" in y else values.reshape(16, 64).T
    n, k = matrix.shape
    oracle.assert_product(function.arguments[1].reshape(-1, n), activations.reshape(-1, k), matrix)


def test_a_matmul_still_adds_to_its_output():
    function, random = Function(), np.random.default_rng(0)
    x, codes, start = (random.integers(-4, 5, shape) for shape in [(3, 32), (32, 8), (3, 8)])
    activations, out = function.take(x.astype(np.float16)), function.take(start.astype(np.float16))
    quantized = function.take(codes.astype(np.int8), "!quant.uniform<i8:f16, 2.0>")
    function.body = f"""
        %w = quant.dcast {quantized} to tensor<32x8xf16>
        %y = linalg.matmul ins({activations.name}, %w : {activations.type}, tensor<32x8xf16>)
               outs({out}) -> {out.type}"""
    function.give("%y", out)
    function.check = lambda y: np.testing.assert_array_equal(y, start + x @ (2 * codes))
    fused = cpu.qview_opt(function, "--strip-func-quant-types", "--upstream-to-qview").stdout
    assert "qview.tensor_matmul" in fused
    function.run_in_place(cpu.compile_for_cpu(cpu.qview_opt(fused, "--qview-to-linalg").stdout))


@pytest.mark.parametrize(
    ("name", "result", "packed"),
    [
        ("mxfp4", "float16", True),
        ("mxfp4", "float32", False),
        ("mxfp6_e2m3", "bfloat16", False),
        ("mxfp8_e5m2", "float32", True),
    ],
)
def test_scaling_extf_in_a_kernel(name, result, packed):
    format = replace(FORMATS[name], block=(16,))
    codes = random_tensor(View(format), (128, 32)).codes
    scales = np.arange(256, dtype=np.uint8).reshape(128, 2).view(oracle.dtype_of(format.scale))
    tensor = Tensor(format, codes, scales)
    if result == "float16":
        # The op narrows its scale to the result type first.
        narrowed = oracle.round_to(oracle.round_to(scales, "float32"), result)
        tensor = Tensor(replace(format, scale=result), codes, narrowed)
    code, wide = MLIR_TYPES[format.element], MLIR_TYPES[result]
    row = f"{4 * format.bits}xi8" if packed else f"32x{code}"
    kernel = raised(f"""
    gpu.module @kernels {{
      gpu.func @expand(%codes: memref<?x{row}>, %scales: memref<?x2xf8E8M0FNU>,
                       %out: memref<?x32x{wide}>) kernel {{
        %t = gpu.global_id x
        %c0 = arith.constant 0 : index
        %row = vector.load %codes[%t, %c0] : memref<?x{row}>, vector<{row}>
        %q = vector.bitcast %row : vector<{row}> to vector<32x{code}>
        %two = vector.load %scales[%t, %c0] : memref<?x2xf8E8M0FNU>, vector<2xf8E8M0FNU>
        %column = vector.shape_cast %two : vector<2xf8E8M0FNU> to vector<2x1xf8E8M0FNU>
        %grid = vector.broadcast %column : vector<2x1xf8E8M0FNU> to vector<2x16xf8E8M0FNU>
        %s = vector.shape_cast %grid : vector<2x16xf8E8M0FNU> to vector<32xf8E8M0FNU>
        %x = arith.scaling_extf %q, %s
          : vector<32x{code}>, vector<32xf8E8M0FNU> to vector<32x{wide}>
        vector.store %x, %out[%t, %c0] : memref<?x32x{wide}>, vector<32x{wide}>
        gpu.return
      }}
    }}""")
    found = unwritten(codes.shape, result)
    stored = tensor.packed() if packed else codes.view(oracle.dtype_of(format.element))
    kernel.launch(stored, scales, found, grid=1, block=128)
    oracle.assert_same_bits(found, tensor.dequantize(result))
