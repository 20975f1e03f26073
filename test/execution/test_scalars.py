"""FP6 and tf32 as values: conversions, comparisons, arithmetic and constants."""

import itertools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import oracle
import pytest
import qview
from harness import BLOCK, DEFAULT, MLIR_TYPES, TARGETS, aligned_copy
from harness.ptxas import assemble

NARROW = [element for element in oracle.ELEMENTS if "float" in element]
TYPES = MLIR_TYPES | {f"{u}int{n}": f"i{n}" for u in ("", "u") for n in (8, 16, 32, 64)}
TYPES |= {"float6_e2m3fn": "!qview.e2m3", "float6_e3m2fn": "!qview.e3m2", "tf32": "!qview.tf32"}


def lanewise(name, sources, result, body, width=2):
    """A kernel whose `body` makes %y of %a, %b and so on. S and R stand for their types."""

    def vector(element):
        return f"vector<{width}x{TYPES[element]}>"

    arrays = [*zip("abc", sources, strict=False)]
    loads = "".join(
        f"%{x} = vector.load %{x}s[%i] : memref<?x{TYPES[source]}>, {vector(source)}\n"
        for x, source in arrays
    )
    return f"""
    gpu.func @{name}({"".join(f"%{x}s: memref<?x{TYPES[s]}>, " for x, s in arrays)}
                     %ys: memref<?x{TYPES[result]}>) kernel {{
      %t = gpu.global_id x
      %width = arith.constant {width} : index
      %i = arith.muli %t, %width : index
      {loads}
      {body.replace("S", vector(sources[0])).replace("R", vector(result))}
      vector.store %y, %ys[%i] : memref<?x{TYPES[result]}>, {vector(result)}
      gpu.return
    }}"""


def run(kernel, name, inputs, result, width=2):
    count = len(inputs[0])
    blocks = -(-count // (BLOCK * width))
    out = np.zeros(blocks * BLOCK * width, oracle.dtype_of(result))
    padded = [aligned_copy(np.resize(array, out.shape)) for array in inputs]
    kernel.launch(*padded, out, grid=blocks, block=BLOCK, name=name)
    return out[:count]


def all_values(element):
    return np.arange(2 ** oracle.BITS[element], dtype=np.uint8).view(oracle.dtype_of(element))


def around_ties(points, dtype):
    """The sorted points, the midpoints between them, the neighbours of both, and the extremes."""
    points = np.concatenate([points, (points[1:] + points[:-1]) / 2]).astype(dtype)
    near = [np.nextafter(points, dtype(limit)) for limit in (-np.inf, np.inf)]
    return np.concatenate([points, *near, np.array([-0.0, 3.4e38, np.inf, -np.inf, np.nan], dtype)])


def nearest(values, element):
    """Of float64 values, by distance to each of the type's own. A tie goes to the even code."""
    own = all_values(element)[: 2 ** (oracle.BITS[element] - 1)].astype(np.float64)
    own = own[np.isfinite(own)]
    distances = np.abs(np.fmin(np.abs(values), own[-1]).astype(np.longdouble)[:, None] - own)
    is_nearest = distances == distances.min(axis=1, keepdims=True)
    codes = (is_nearest * (2 - np.arange(len(own)) % 2)).argmax(axis=1)
    rounded = np.copysign(own[codes], values)
    rounded[np.isnan(values)] = np.nan if oracle.BITS[element] == 8 else own[-1]
    return oracle.round_to(rounded, element)


@pytest.mark.parametrize("target", TARGETS)
def test_narrow_floats_round_once_and_widen_exactly(target):
    wides = ["float16", "bfloat16", "float32", "float64"]
    pairs = list(itertools.product(NARROW, wides))
    kernel = target.compile_kernels(
        *(lanewise(f"to_{n}_{w}", [w], n, "%y = arith.truncf %a : S to R") for n, w in pairs),
        *(lanewise(f"of_{n}_{w}", [n], w, "%y = arith.extf %a : S to R") for n, w in pairs),
    )
    assemble(kernel)
    for narrow, wide in pairs:
        own = all_values(narrow)
        if oracle.dtype_of(wide).itemsize == 2:
            x = np.arange(2**16, dtype=np.uint16)[::7].view(oracle.dtype_of(wide))
        else:
            points = np.unique(own.astype(np.float64))
            x = around_ties(points[np.isfinite(points)], oracle.dtype_of(wide).type)
        found = run(kernel, f"to_{narrow}_{wide}", [x], narrow)
        oracle.assert_same_bits(found, nearest(oracle.round_to(x, "float64"), narrow), wide)
        found = run(kernel, f"of_{narrow}_{wide}", [own], wide)
        oracle.assert_same_bits(found, oracle.round_to(own.astype(np.float32), wide), narrow)


def tf32_samples(seed, count=2048):
    """Any bits, values close enough to interact, and the ends of the range."""
    random = np.random.default_rng(seed)
    any_bits = (random.integers(2**19, size=count, dtype=np.uint32) << 13).view(np.float32)
    edges = [0, -0.0, 1, -1, 0.5, 2.5, 2.0**-136, 2.0**-126, 3.4e38, np.inf, -np.inf, np.nan]
    parts = [
        random.normal(0, 4, count),
        random.normal(0, 2.0**-64, count),
        random.choice(edges, count),
    ]
    return np.concatenate([any_bits, *map(oracle.round_to_tf32, parts)])


@pytest.mark.parametrize("target", TARGETS)
def test_tf32_rounds_once(target):
    cases = list(itertools.product(["float32", "float64"], ["to_nearest_even", "to_nearest_away"]))
    kernel = target.compile_kernels(
        *(lanewise(w + m, [w], "tf32", f"%y = arith.truncf %a {m} : S to R") for w, m in cases)
    )
    assemble(kernel)
    starts = tf32_samples(0, 256)
    starts = np.abs(starts[np.isfinite(starts)])
    ends = (starts.view(np.uint32) + 2**13).view(np.float32)
    points = np.stack([starts, ends], axis=1).ravel().astype(np.float64)
    for wide, mode in cases:
        x = around_ties(points[np.isfinite(points)], oracle.dtype_of(wide).type)
        x = np.concatenate([x, -x])
        expected = oracle.round_to_tf32(x, ties_away="away" in mode)
        oracle.assert_same_bits(run(kernel, wide + mode, [x], "tf32"), expected, wide + mode)
        oracle.assert_same_bits(qview.tf32.round(x, ties_away="away" in mode), expected)


@pytest.mark.parametrize("integer", ["int8", "uint8", "int32", "uint32", "int64", "uint64"])
@pytest.mark.parametrize("element", ["float6_e2m3fn", "float6_e3m2fn", "tf32"])
def test_integers(element, integer):
    sign, info = "u" if integer.startswith("u") else "s", np.iinfo(integer)
    kernel = DEFAULT.compile_kernels(
        lanewise("of", [integer], element, f"%y = arith.{sign}itofp %a : S to R"),
        lanewise("to", [element], integer, f"%y = arith.fpto{sign}i %a : S to R"),
    )
    ties = [s * ((2049 << n) + d) for s in (1, -1) for n in range(53) for d in (-1, 0, 1)]
    numbers = [n for n in [*range(-40, 40), *ties, info.min, info.max] if info.min <= n <= info.max]
    if element == "tf32":
        steps = [2 ** max(abs(n).bit_length() - 11, 0) for n in numbers]
        expected = np.float32(
            [float(round(Fraction(n, s)) * s) for n, s in zip(numbers, steps, strict=True)]
        )
    else:
        expected = nearest(np.array(numbers, np.float64), element)
    oracle.assert_same_bits(run(kernel, "of", [np.array(numbers, integer)], element), expected)

    x = tf32_samples(1, 256) if element == "tf32" else all_values(element)
    reals = np.nan_to_num(oracle.round_to(x, "float64")).tolist()
    truncated = [min(max(math.trunc(real), info.min), info.max) for real in reals]
    assert run(kernel, "to", [x], integer).tolist() == truncated


@pytest.mark.parametrize("element", ["float6_e2m3fn", "float6_e3m2fn", "tf32"])
def test_comparison_is_by_value(element):
    tests = {"oeq": np.equal, "olt": np.less, "oge": np.greater_equal, "une": np.not_equal}
    body = "%c = arith.cmpf {}, %a, %b : S\n%y = arith.extui %c : vector<2xi1> to R"
    kernel = DEFAULT.compile_kernels(
        *(lanewise(name, [element] * 2, "int8", body.format(name)) for name in tests)
    )
    values = tf32_samples(2, 16) if element == "tf32" else all_values(element)
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    for name, test in tests.items():
        expected = test(a.astype(np.float32), b.astype(np.float32))
        np.testing.assert_array_equal(run(kernel, name, [a, b], "int8"), expected, name)


def away(x):
    return np.copysign(np.floor(np.abs(x) + 0.5), x)


def extreme(choose, zero):
    """-0 is less than +0."""
    return lambda a, b: np.where((a == 0) & (b == 0), zero(a, b), choose(a, b))


EXACT = {
    "arith.addf %a, %b": np.add,
    "arith.subf %a, %b": np.subtract,
    "arith.mulf %a, %b": np.multiply,
    "arith.divf %a, %b": np.divide,
    "arith.remf %a, %b": np.fmod,
    "arith.minimumf %a, %b": extreme(np.minimum, lambda a, b: -(-a - b)),
    "arith.maximumf %a, %b": extreme(np.maximum, np.add),
    "arith.negf %a": np.negative,
    "math.absf %a": np.abs,
    "math.floor %a": np.floor,
    "math.ceil %a": np.ceil,
    "math.roundeven %a": np.rint,
    "math.round %a": away,
    "math.sqrt %a": np.sqrt,
}
CLOSE = {
    "math.powf %a, %b": np.power,
    "math.exp %a": np.exp,
    "math.log %a": np.log,
    "math.log1p %a": np.log1p,
    "math.sin %a": np.sin,
    "math.cos %a": np.cos,
    "math.tanh %a": np.tanh,
    "math.erf %a": np.vectorize(math.erf),
}


def assert_within_an_ulp(found, exact):
    nearest_bits = oracle.round_to_tf32(exact).view(np.int32).astype(np.int64)
    steps = np.abs(found.view(np.int32) - nearest_bits) >> 13
    with np.errstate(all="ignore"):
        ulps = np.abs(found - exact) / np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - 11, -136))
    assert not (found.view(np.int32) & 0x1FFF)[~np.isnan(found)].any()
    assert ((steps == 0) | (ulps <= 1) | (np.isnan(found) & np.isnan(exact))).all()


@pytest.mark.parametrize("op", [*EXACT, *CLOSE])
def test_tf32_operations(op):
    inputs = [tf32_samples(3), tf32_samples(4)][: op.count("%")]
    kernel = assemble(
        DEFAULT.compile_kernels(lanewise("f", ["tf32"] * len(inputs), "tf32", f"%y = {op} : S"))
    )
    found = run(kernel, "f", inputs, "tf32")
    with np.errstate(all="ignore"):
        exact = (EXACT | CLOSE)[op](*(x.astype(np.float64) for x in inputs))
    if op in EXACT:
        oracle.assert_same_bits(found, oracle.round_to_tf32(exact))
    else:
        assert_within_an_ulp(found, exact)

    # The same on constants, which the compiler may fold.
    samples = [x[::256].copy() for x in inputs]
    constants = "".join(
        f'%{name}k = arith.constant dense<"0x{x.tobytes().hex()}"> : vector<32xf32>\n'
        f"%{name}c = arith.truncf %{name}k : vector<32xf32> to S\n"
        for name, x in zip("ab", samples, strict=False)
    )
    body = constants + f"%y = {op.replace('%a', '%ac').replace('%b', '%bc')} : S"
    folded = DEFAULT.compile_kernels(lanewise("f", ["tf32"], "tf32", body, 32))
    oracle.assert_same_bits(run(folded, "f", samples[:1], "tf32", 32), found[::256])


def test_tf32_vectors():
    spread = "\n%y = vector.broadcast %z : tf32 to R"
    bodies = {
        "clamp": "%n = arith.negf %b : S\n%y = math.clampf %a to [%n, %b] : S",
        "recip": "%one = arith.constant dense<1.0> : S\n%y = arith.divf %one, %a : S",
        "magnitude": "%z = qview.magnitude %a : S" + spread,
        "normalize": "%y = qview.normalize %a : S",
        "dot": """%zero = arith.constant 0.0 : tf32
          %z = vector.contract {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>,
                                                 affine_map<(i) -> ()>],
                                iterator_types = ["reduction"]} %a, %b, %zero : S, S into tf32"""
        + spread,
    }
    kernel = DEFAULT.compile_kernels(
        *(lanewise(name, ["tf32"] * 2, "tf32", body, 4) for name, body in bodies.items())
    )
    random = np.random.default_rng(0)
    x = oracle.round_to_tf32(
        random.normal(size=(512, 4)) * 2.0 ** random.integers(-100, 100, (512, 1))
    )
    y = oracle.round_to_tf32(random.uniform(0, 2, x.shape))
    a, b = x.astype(np.float64), y.astype(np.float64)
    length = np.linalg.norm(a, axis=1, keepdims=True)
    expected = {"clamp": np.clip(a, -b, b), "recip": 1 / a, "magnitude": length}
    expected |= {"normalize": a / length, "dot": (a * b).sum(axis=1, keepdims=True)}
    assemble(kernel)
    for name, exact in expected.items():
        found = run(kernel, name, [x.ravel(), y.ravel()], "tf32", 4)
        assert_within_an_ulp(found, np.broadcast_to(exact, x.shape).ravel())


def test_constants_arguments_and_bit_casts():
    kernel = DEFAULT.compile_kernels("""
      gpu.func @f(%p: !qview.e2m3, %q: !qview.e3m2, %r: !qview.tf32, %out: memref<6xi32>) kernel {
        %infinity = arith.constant 0x7F800000 : f32
        %saturated = arith.truncf %infinity : f32 to !qview.e2m3
        %least = arith.constant -28.0 : !qview.e3m2
        %bits = arith.constant 0x09 : i6
        %cast = arith.bitcast %bits : i6 to !qview.e2m3
        %a = arith.bitcast %p : !qview.e2m3 to i6
        %b = arith.bitcast %q : !qview.e3m2 to i6
        %c = arith.bitcast %saturated : !qview.e2m3 to i6
        %d = arith.bitcast %least : !qview.e3m2 to i6
        %narrow = vector.from_elements %a, %b, %c, %d : vector<4xi6>
        %wide = arith.extui %narrow : vector<4xi6> to vector<4xi32>
        %e = arith.extf %r : !qview.tf32 to f32
        %f = arith.extf %cast : !qview.e2m3 to f32
        %reals = vector.from_elements %e, %f : vector<2xf32>
        %words = arith.bitcast %reals : vector<2xf32> to vector<2xi32>
        %c0 = arith.constant 0 : index
        %c4 = arith.constant 4 : index
        vector.store %wide, %out[%c0] : memref<6xi32>, vector<4xi32>
        vector.store %words, %out[%c4] : memref<6xi32>, vector<2xi32>
        gpu.return
      }""")
    out = np.zeros(6, np.int32)
    assemble(kernel).launch(
        1.0625 + 2.0**-40, ml_dtypes.float6_e3m2fn(-0.25), 1 + 3 * 2.0**-11, out, grid=1, block=1
    )
    assert out[:4].tolist() == [0x09, 0x24, 0x1F, 0x3F]
    assert out[4:].view(np.float32).tolist() == [1 + 2.0**-9, 1.125]


@pytest.mark.parametrize("element", NARROW)
def test_the_host_converts_as_kernels_do(element):
    own = all_values(element)
    points = np.unique(own.astype(np.float64))
    x = around_ties(points[np.isfinite(points)], np.float64)
    found = qview.Element(element).to_bits(x).view(own.dtype)
    oracle.assert_same_bits(found, nearest(x, element))
    oracle.assert_same_bits(qview.Element(element).from_bits(own.view(np.uint8)), own.astype("f4"))
