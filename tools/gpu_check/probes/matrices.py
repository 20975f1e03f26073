"""Probes of how tensor cores cut their inputs and add their products."""

import math

import ml_dtypes
import numpy as np

from .probe import ALL_CHIPS, Array, Experiment, probe

PARAMETERS = ".param .u64 a, .param .u64 b"
#: Loads A into %r0 to %r3, and the accumulator, from `out`, into %r4 to %r7.
LOAD = """
    ld.param.u64 %at, [a];
    mad.wide.u32 %at, %thread, 16, %at;
    ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%at];
    mad.wide.u32 %out, %thread, 16, %out;
    ld.global.v4.u32 {%r4, %r5, %r6, %r7}, [%out];
    ld.param.u64 %at, [b];"""
STORE = "st.global.v4.u32 [%out], {%r4, %r5, %r6, %r7};"


def a_fragments(a: Array) -> Array:
    """From rows x K, to thread x register x element."""
    return a.reshape(-1, 2, 8, 2, 4, 4 // a.itemsize).transpose(0, 2, 4, 3, 1, 5).copy()


def c_fragments(c: Array) -> Array:
    return c.reshape(-1, 2, 8, 4, 2).transpose(0, 2, 3, 1, 4).astype(np.float32, order="C")


def mma(shape_and_types: str, a: Array, b: Array, c: Array, predicted: Array) -> Experiment:
    """`b` is 8 x K."""
    body = f"""{LOAD}
        mad.wide.u32 %at, %thread, 8, %at;
        ld.global.v2.u32 {{%r8, %r9}}, [%at];
        mma.sync.aligned.{shape_and_types}.f32
            {{%r4, %r5, %r6, %r7}}, {{%r0, %r1, %r2, %r3}}, {{%r8, %r9}}, {{%r4, %r5, %r6, %r7}};
        {STORE}"""
    arguments: list[object] = [a_fragments(a), b.reshape(8, 2, 4, -1).transpose(0, 2, 1, 3).copy()]
    return Experiment(PARAMETERS, body, arguments, c_fragments(c), c_fragments(predicted), 32)


def wgmma(shape: str, types: str, tail: str, a: Array, b: Array, c: Array, d: Array) -> Experiment:
    """B goes to shared memory K-major, as two 8 x 16-byte matrices 128 bytes apart."""
    body = f"""{LOAD}
        .shared .align 128 .b8 tile[256];
        mad.wide.u32 %at, %thread, 2, %at;
        ld.global.u16 %r8, [%at];
        mov.u32 %r9, tile;
        mad.lo.u32 %r10, %thread, 2, %r9;
        st.shared.u16 [%r10], %r8;
        fence.proxy.async;
        bar.sync 0;
        bfe.u32 %r9, %r9, 4, 14;
        cvt.u64.u32 %wide, %r9;
        or.b64 %wide, %wide, {(128 >> 4) << 16 | (256 >> 4) << 32};
        setp.eq.u32 %p, %r9, %r9;
        wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.{shape}.f32.{types}
            {{%r4, %r5, %r6, %r7}}, {{%r0, %r1, %r2, %r3}}, %wide, %p, 1, 1{tail};
        wgmma.commit_group.sync.aligned;
        wgmma.wait_group.sync.aligned 0;
        {STORE}"""
    arguments: list[object] = [a_fragments(a), b.reshape(8, 2, -1).transpose(1, 0, 2).copy()]
    return Experiment(PARAMETERS, body, arguments, c_fragments(c), c_fragments(d), 128)


def exponent(value: float) -> int:
    return math.frexp(value)[1] - 1


def cut(value: float, unit_exponent: int) -> float:
    return math.ldexp(math.trunc(math.ldexp(value, -unit_exponent)), unit_exponent)


def accumulate(a: Array, b: Array, c: Array, block: int, kept: int, result: int = 23) -> Array:
    """The published model: a block's terms are cut to `kept` bits below the largest exponent."""
    d = c.astype(np.float64)
    for row, column in np.ndindex(d.shape):
        factors = [(float(x), float(y)) for x, y in zip(a[row], b[column], strict=True)]
        for first in range(0, len(factors), block):
            terms = [*factors[first : first + block], (float(d[row, column]), 1.0)]
            terms = [(x, y) for x, y in terms if x]
            top = max(exponent(x) + exponent(y) for x, y in terms)
            total = sum(cut(x * y, top - kept) for x, y in terms)
            d[row, column] = cut(total, exponent(total) - result)
    return d


def operands(dtype: type, rows: int, spread: int) -> tuple[Array, Array, Array]:
    """Normal numbers with exponents within `spread` of zero, so that aligning them loses bits."""
    random = np.random.default_rng(0)

    def draw(*shape: int) -> Array:
        powers = 2.0 ** random.integers(-spread, spread + 1, shape)
        numbers: Array = random.choice([-1, 1], shape) * random.uniform(1, 2, shape) * powers
        return numbers

    k = 32 // np.dtype(dtype).itemsize
    a, b, c = draw(rows, k), draw(8, k), draw(rows, 8)
    if dtype is np.float32:
        a, b = a.astype(np.float16), b.astype(np.float16)
    return a.astype(dtype), b.astype(dtype), c.astype(np.float32)


def mma_sum(dtype: type, block: int, kept: int) -> Experiment:
    name = {
        np.float16: "m16n8k16.row.col.f32.f16.f16",
        ml_dtypes.bfloat16: "m16n8k16.row.col.f32.bf16.bf16",
        np.float32: "m16n8k8.row.col.f32.tf32.tf32",
    }[dtype]
    a, b, c = operands(dtype, 16, 7)
    return mma(name, a, b, c, accumulate(a, b, c, block, kept))


@probe(ALL_CHIPS)
def mma_truncates_tf32() -> Experiment:
    """mma.sync drops the low 13 bits of a tf32 operand."""
    bits = 0x3F800000 + 0x7F * np.arange(128, dtype=np.uint32).reshape(16, 8)
    a, kept = bits.view(np.float32), (bits & 0xFFFFE000).view(np.float32)
    identity = np.eye(8, dtype=np.float32)
    return mma("m16n8k8.row.col.f32.tf32.tf32", a, identity, np.zeros((16, 8)), kept)


@probe(("sm_90a",))
def wgmma_layout() -> Experiment:
    """On small integers wgmma is exact, which checks how the probes below lay out operands."""
    random = np.random.default_rng(0)
    a, b, c = (random.integers(-4, 5, shape) for shape in ((64, 32), (8, 32), (64, 8)))
    narrow = ml_dtypes.float8_e4m3fn
    return wgmma("m64n8k32", "e4m3.e4m3", "", a.astype(narrow), b.astype(narrow), c, a @ b.T + c)


@probe(("sm_90a",), simulated=False)
def h100_f16_sum() -> Experiment:
    """An H100 adds 16 f16 products at once, keeps 25 bits of each and rounds toward zero."""
    return mma_sum(np.float16, 16, 25)


@probe(("sm_90a",), simulated=False)
def h100_bf16_sum() -> Experiment:
    """An H100 adds 16 bf16 products at once, keeps 25 bits of each and rounds toward zero."""
    return mma_sum(ml_dtypes.bfloat16, 16, 25)


@probe(("sm_90a",), simulated=False)
def h100_tf32_sum() -> Experiment:
    """An H100 adds 8 tf32 products at once, keeps 25 bits of each and rounds toward zero."""
    return mma_sum(np.float32, 8, 25)


@probe(("sm_90a",), simulated=False)
def h100_wgmma_f16_sum() -> Experiment:
    """wgmma adds f16 products as mma.sync does."""
    a, b, c = operands(np.float16, 64, 7)
    return wgmma("m64n8k16", "f16.f16", ", 0", a, b, c, accumulate(a, b, c, 16, 25))


@probe(("sm_90a",), simulated=False)
def h100_wgmma_fp8_sum() -> Experiment:
    """wgmma adds 32 FP8 products at once, and keeps 13 bits of each and of the sum."""
    a, b, c = operands(ml_dtypes.float8_e4m3fn, 64, 5)
    return wgmma("m64n8k32", "e4m3.e4m3", "", a, b, c, accumulate(a, b, c, 32, 13, result=13))


@probe(("sm_80",), simulated=False)
def a100_f16_sum() -> Experiment:
    """An A100 adds 8 f16 products at once, keeps 24 bits of each and rounds toward zero."""
    return mma_sum(np.float16, 8, 24)


@probe(("sm_80",), simulated=False)
def a100_tf32_sum() -> Experiment:
    """An A100 adds 4 tf32 products at once, keeps 24 bits of each and rounds toward zero."""
    return mma_sum(np.float32, 4, 24)
