"""CUDA expressions, compiled by nvcc with libdevice, against NumPy and exact arithmetic."""

import contextlib
import itertools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from peers import assert_same, nvcc

EVIDENCE = "nvcc"
COUNT = 2048
DTYPES = {
    "int8_t": np.int8,
    "uint8_t": np.uint8,
    "int16_t": np.int16,
    "uint16_t": np.uint16,
    "int32_t": np.int32,
    "uint32_t": np.uint32,
    "int64_t": np.int64,
    "uint64_t": np.uint64,
    "half": np.float16,
    "half2": np.float16,
    "nv_bfloat16": bfloat16,
    "nv_bfloat162": bfloat16,
    "float": np.float32,
    "double": np.float64,
}
INTEGERS = [name for name in DTYPES if "int" in name]


class Case(NamedTuple):
    """`expression` of `a`, `b` and `c`. The reference takes Python numbers, one at a time."""

    source: str
    expression: str
    reference: object
    result: str | None = None
    #: If set, the inputs are moderate and the result has this relative error.
    tolerance: float = 0


def rounded(exact, name, mode="rn"):
    """An exact number rounded once to a float type."""
    info = finfo(DTYPES[name])
    size = abs(Fraction(exact))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    grows = mode == ("ru" if exact > 0 else "rd")
    size = (round if mode == "rn" else math.ceil if grows else math.floor)(size / step) * step
    if size > Fraction(float(info.max)):
        size = math.inf if mode == "rn" or grows else float(info.max)
    return -float(size) if exact < 0 else float(size)


def exactly(function, name, mode="rn"):
    """`function` computed on rationals and rounded once; NumPy decides zeros and non-numbers."""

    def reference(*values):
        values = values[: function.__code__.co_argcount]
        with contextlib.suppress(OverflowError, ValueError, ZeroDivisionError):
            if exact := function(*map(Fraction, values)):
                return rounded(exact, name, mode)
        values = [np.longdouble(value) for value in values]
        if mode == "rd" and function in (add, multiply_add):
            # Rounding down is the mirror image of rounding up, which signs zeros as NumPy does.
            return -function(-values[0], *values[1:-1], -values[-1])
        return function(*values)

    return reference


def add(a, b):
    return a + b


def multiply(a, b):
    return a * b


def multiply_add(a, b, c):
    return a * b + c


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def permute(a, b, c):
    source = (b << 32 | a).to_bytes(8, "little")
    return int.from_bytes(bytes(source[c >> 4 * i & 7] for i in range(4)), "little")


def fields(word, bits):
    values = [word >> shift & (1 << bits) - 1 for shift in range(0, 32, bits)]
    return [value - (value >> bits - 1 << bits) for value in values]


def extreme(choose):
    def reference(a, b, _):
        numbers = [x for x in (a, b) if x == x] or [math.nan]
        return choose(numbers, key=lambda x: (x, math.copysign(1, x)))

    return reference


def to_integer(rounding, name, nan):
    limits = np.iinfo(DTYPES[name])

    def reference(a, *_):
        if a != a:
            return nan
        return min(max(rounding(a) if math.isfinite(a) else a, limits.min), limits.max)

    return reference


def integer_cases():
    for name in INTEGERS:
        bits = 8 * np.dtype(DTYPES[name]).itemsize
        word = "uint64_t" if bits == 64 else "uint32_t"
        yield Case(
            name, f"{word}(a) * b + c - ({word}(b) ^ ~c)", lambda a, b, c: a * b + c - (b ^ ~c)
        )
        yield Case(name, "b > 0 ? a / b : c", lambda a, b, c: quotient(a, b) if b > 0 else c)
        yield Case(
            name, "b > 0 ? a % b : c", lambda a, b, c: a - b * quotient(a, b) if b > 0 else c
        )
        yield Case(
            name, "a < b ? max(a, c) : min(b, c)", lambda a, b, c: max(a, c) if a < b else min(b, c)
        )
        yield Case(name, f"a >> (b & {bits - 1})", lambda a, b, c, n=bits: a >> b % n)
        yield Case(name, f"{word}(a) << (b & {bits - 1})", lambda a, b, c, n=bits: a << b % n)
        yield Case(name, "(a >> 3 & 15) | (b & c) >> 1", lambda a, b, c: a >> 3 & 15 | (b & c) >> 1)
        yield Case(name, "a / 7", lambda a, b, c: quotient(a, 7))
        yield Case(name, "a", lambda a, b, c: a, "int64_t")
        for result in ("float", "double"):
            yield Case(name, "a", lambda a, b, c, t=result: rounded(a, t), result)
    yield Case("int32_t", "__mulhi(a, b)", lambda a, b, c: a * b >> 32)
    yield Case("uint64_t", "__umul64hi(a, b)", lambda a, b, c: a * b >> 64)
    yield Case("int64_t", "__mul64hi(a, b)", lambda a, b, c: a * b >> 64)
    yield Case("int32_t", "int64_t(a) * b + c", lambda a, b, c: a * b + c, "int64_t")
    yield Case(
        "uint64_t",
        "((__uint128_t(a) << 64 | b) + (__uint128_t(b) << 64 | c)) >> 64",
        lambda a, b, c: a + b + (b + c >> 64),
    )
    yield Case("uint64_t", "((__uint128_t(a) << 64 | b) - c) >> 64", lambda a, b, c: a - (b < c))
    yield Case("int32_t", "abs(a / 2)", lambda a, b, c: abs(quotient(a, 2)))
    yield Case("int32_t", "__sad(a, b, c)", lambda a, b, c: abs(a - b) + c)
    yield Case("uint32_t", "__umul24(a, b)", lambda a, b, c: (a & 0xFFFFFF) * (b & 0xFFFFFF))
    yield Case(
        "int32_t", "__dp4a(a, b, c)", lambda a, b, c: c + int(np.dot(fields(a, 8), fields(b, 8)))
    )
    yield Case(
        "int32_t",
        "__dp2a_hi(a, b, c)",
        lambda a, b, c: c + int(np.dot(fields(a, 16), fields(b, 8)[2:])),
    )
    yield Case(
        "uint64_t",
        "__popcll(a) + 99 * __clzll(b)",
        lambda a, b, c: a.bit_count() + 99 * (64 - b.bit_length()),
    )
    yield Case("uint32_t", "__ffs(a)", lambda a, b, c: (a & -a).bit_length())
    yield Case("uint32_t", "__brev(a)", lambda a, b, c: int(f"{a:032b}"[::-1], 2))
    yield Case("uint32_t", "__byte_perm(a, b, c)", permute)
    yield Case("uint32_t", "__byte_perm(a, b, 0x7140)", lambda a, b, c: permute(a, b, 0x7140))
    yield Case(
        "uint32_t", "__funnelshift_l(a, b, c)", lambda a, b, c: (b << 32 | a) << c % 32 >> 32
    )
    yield Case(
        "uint32_t",
        "__funnelshift_rc(a, b, c & 63)",
        lambda a, b, c: (b << 32 | a) >> min(c & 63, 32),
    )
    yield Case("uint32_t", "__funnelshift_r(a, b, 6)", lambda a, b, c: (b << 32 | a) >> 6)
    yield Case(
        "uint32_t",
        "cuda::bitfield_insert(a, b, c & 15, 9)",
        lambda a, b, c: a & ~(511 << c % 16) | (b & 511) << c % 16,
    )
    yield Case(
        "uint32_t",
        "cuda::bitfield_extract(a, b & 15, c & 15)",
        lambda a, b, c: a >> b % 16 & (1 << c % 16) - 1,
    )
    yield Case(
        "uint32_t",
        "cuda::bitmask<uint32_t>(a & 15, b & 15)",
        lambda a, b, c: (1 << b % 16) - 1 << a % 16,
    )


def float_cases():
    modes = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}
    for (name, f), mode in itertools.product((("float", "f"), ("double", "d")), modes):
        fma = "__fmaf" if name == "float" else "__fma"
        yield Case(name, f"__{f}add_{mode}(a, b)", exactly(add, name, mode))
        yield Case(name, f"__{f}mul_{mode}(a, b)", exactly(multiply, name, mode))
        yield Case(name, f"__{f}div_{mode}(a, b)", exactly(lambda a, b: a / b, name, mode))
        yield Case(name, f"{fma}_{mode}(a, b, c)", exactly(multiply_add, name, mode))
        nan = 0 if name == "float" else 1 << 31
        yield Case(
            name, f"__{name}2int_{mode}(a)", to_integer(modes[mode], "int32_t", nan), "int32_t"
        )
        yield Case(
            name,
            f"__{name}2ull_{mode}(a)",
            to_integer(modes[mode], "uint64_t", 1 << 63),
            "uint64_t",
        )
        yield Case("int64_t", f"__ll2{name}_{mode}(a)", exactly(lambda a: a, name, mode), name)
    for mode in modes:
        yield Case(
            "double", f"__double2float_{mode}(a)", exactly(lambda a: a, "float", mode), "float"
        )
        yield Case("float", f"__float2half_{mode}(a)", exactly(lambda a: a, "half", mode), "half")
        yield Case(
            "float",
            f"__float2bfloat16_{mode}(a)",
            exactly(lambda a: a, "nv_bfloat16", mode),
            "nv_bfloat16",
        )
    for name in ("float", "double"):
        yield Case(name, "fmin(a, b)", extreme(min))
        yield Case(name, "fmax(a, b)", extreme(max))
        yield Case(
            name,
            "copysign(fabs(a), b == b ? -b : 1)",
            lambda a, b, c: math.copysign(a, -b if b == b else 1),
        )
        yield Case(
            name,
            "(a < b) + 2 * !(a >= c) + 4 * (b != c)",
            lambda a, b, c: (a < b) + 2 * (not a >= c) + 4 * (b != c),
            "int32_t",
        )
        for function in ("sqrt", "floor", "ceil", "trunc", "rint"):
            yield Case(name, f"{function}(a)", lambda a, b, c, f=function: getattr(np, f)(a))
        yield Case(name, "fmod(a, b)", lambda a, b, c: np.fmod(a, b))
        epsilon = float(np.finfo(DTYPES[name]).eps)
        for function in ("exp", "expm1", "log", "sin", "cos", "tan", "atan", "tanh", "erf", "cbrt"):
            yield Case(
                name,
                f"{function}(a)",
                lambda a, b, c, f=function: getattr(math, f)(a),
                tolerance=4 * epsilon,
            )
        yield Case(name, "pow(a, b)", lambda a, b, c: a**b, tolerance=4 * epsilon)
        yield Case(name, "rsqrt(a)", lambda a, b, c: a**-0.5, tolerance=4 * epsilon)
        # Reducing so large an angle takes a table, local memory and, for double, a call.
        yield Case(
            name, "sin(a * 0x1p70f)", lambda a, b, c: math.sin(a * 2.0**70), tolerance=4 * epsilon
        )
    yield Case("float", "__saturatef(a)", lambda a, b, c: min(a, 1.0) if a > 0 else 0.0)
    yield Case(
        "float",
        "__fdividef(__expf(a) + __sinf(b), __log2f(c + 2))",
        lambda a, b, c: (math.exp(a) + math.sin(b)) / math.log2(c + 2),
        tolerance=1e-5,
    )


def half_cases():
    for name in ("half", "half2", "nv_bfloat16", "nv_bfloat162"):
        pair = "2" if name.endswith("2") else ""
        yield Case(name, f"__hadd{pair}_rn(a, b)", exactly(add, name))
        yield Case(name, f"__hsub{pair}_rn(a, b)", exactly(lambda a, b: a - b, name))
        yield Case(name, f"__hmul{pair}_rn(a, b)", exactly(multiply, name))
        fma = exactly(multiply_add, name)
        yield Case(name, f"__hfma{pair}(a, b, c)", fma)
        if "half" in name:
            yield Case(
                name,
                f"__hfma{pair}_sat(a, b, c)",
                lambda *x, f=fma: min(f(*x), 1) if f(*x) > 0 else 0,
            )
        yield Case(name, f"__hmin{pair}(a, b)", extreme(min))
        yield Case(
            name,
            f"__hmax{pair}_nan(a, b)",
            lambda a, b, c: extreme(max)(a, b, c) if a == a and b == b else math.nan,
        )
        yield Case(name, f"__hneg{pair}(__habs{pair}(a))", lambda a, b, c: -abs(a))
        if pair:
            yield Case(name, "__hgeu2(a, b)", lambda a, b, c: float(not a < b))
        else:
            yield Case(name, "a <= b ? a : c", lambda a, b, c: a if a <= b else c)
            yield Case(name, "float(a)", lambda a, b, c: a, "float")
            yield Case("int32_t", f"{name}(a)", exactly(lambda a: a, name), name)
            yield Case("double", f"{name}(a)", exactly(lambda a: a, name), name)


CASES = [*integer_cases(), *float_cases(), *half_cases()]


@pytest.fixture(scope="module")
def ptx():
    source = (
        "#include <cstdint>\n#include <cuda/bit>\n#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n"
    )
    for number, case in enumerate(CASES):
        result = case.result or case.source
        source += f"""
        extern "C" __global__ void case{number}(const {case.source} *in, {result} *out) {{
          unsigned i = blockIdx.x * blockDim.x + threadIdx.x, count = gridDim.x * blockDim.x;
          {case.source} a = in[i], b = in[count + i], c = in[2 * count + i];
          out[i] = {case.expression};
        }}"""
    return nvcc(source)


def inputs(case):
    """Every triple of edge values, then random bits, then values close enough to interact."""
    dtype = np.dtype(DTYPES[case.source])
    rng = np.random.default_rng(0)
    if case.tolerance:
        return rng.uniform(0.1, 9, (3, COUNT)).astype(dtype)
    values = np.frombuffer(rng.bytes(3 * COUNT * dtype.itemsize), dtype).reshape(3, COUNT).copy()
    if case.source in INTEGERS:
        info = np.iinfo(dtype)
        edges = [0, 1, 2, info.min, info.max, info.max - 1, info.max // 2 + 1, max(-1, info.min)]
        values[:, -512:] >>= rng.integers(0, info.bits, (3, 512)).astype(dtype)
    else:
        info = finfo(dtype)
        edges = [0.0, -0.0, 1, -2.5, info.max, info.smallest_subnormal, -np.inf, np.inf, np.nan]
        values[:, -512:] = rng.normal(0, 8, (3, 512)).astype(dtype)
    triples = np.array(list(itertools.product(edges, repeat=3)), dtype).T
    values[:, : triples.shape[1]] = triples
    return values


@pytest.mark.parametrize(
    "number", range(len(CASES)), ids=[f"{c.source}: {c.expression}" for c in CASES]
)
def test_expression(number, ptx, run):
    case = CASES[number]
    values = inputs(case)
    out = np.zeros(COUNT, DTYPES[case.result or case.source])
    threads = COUNT // 2 if case.source.endswith("2") else COUNT
    run(ptx, f"case{number}", [values, out], grid=threads // 128, block=128, schedules=[{}])
    with np.errstate(all="ignore"):
        numbers = values if case.source in INTEGERS else values.astype(np.float64)
        expected = [case.reference(*triple) for triple in numbers.T.tolist()]
        if case.tolerance:
            np.testing.assert_allclose(out, expected, rtol=case.tolerance)
        elif out.dtype.kind in "iu":
            assert_same(out, np.array([value % 2**64 for value in expected], np.uint64))
        else:
            assert_same(out, expected)
