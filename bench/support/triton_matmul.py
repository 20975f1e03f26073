"""y = x · wᵀ in Triton, on weights as stored, tuned for the fewest instructions in the main loop.

The weights are the register operand of `wgmma`. K is permuted within each 128, so that a thread
decodes whole words that it loads itself, two codes at a time, and x is permuted to match.

Unlike QView's, these kernels are right only for ordinary scales, and take no NaN code or scale:

| Format | f16 | bf16 |
|---|---|---|
| MXFP4, MXFP6 | 2⁻¹⁷ to 2⁵ | 2⁻⁶⁰ to 2³³ |
| NVFP4 | any | any |
| int4, uint4 | weights that f16 holds | any |
| FP8 | 2⁻¹³ to 2⁻¹ | 2⁻⁶⁰ to 2³⁹ |
"""

# Triton compiles the kernels from their source, where any annotation means a compile-time value.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators, allow-untyped-calls

from dataclasses import dataclass

import triton
import triton.language as tl
from oracle import Format
from triton.backends.compiler import GPUTarget

from .peer_matmul import CASES, PIECE, Kernel, Peer, weights_per_iteration

# For each format: its recipe, and the types in which codes and scales are loaded.
RECIPES = {
    CASES["MXFP4"]: ("mxfp4", "u32", "u8"),
    CASES["NVFP4"]: ("nvfp4", "u32", "u16"),
    CASES["MXFP6"]: ("mxfp6", "u32", "u8"),
    CASES["int4"]: ("int4", "u32", "u32"),
    CASES["uint4 with zeros"]: ("uint4", "u32", "u32"),
    CASES["FP8"]: ("fp8", "u32", "fp32"),
}
TYPES = {"float16": "fp16", "bfloat16": "bf16"}


@dataclass(frozen=True)
class Schedule:
    rows: int
    tokens: int
    #: 128, 256 or 512.
    depth: int
    warps: int
    stages: int
    #: With it, x is permuted in the main loop. Without it, a kernel does that first.
    splits_k: bool


# For M ≤ 16. Large tiles spread the cost of permuting x. These do not spill, and two fit on an SM.
SMALL = {
    CASES[case]: Schedule(rows, tokens=16, depth=depth, warps=4, stages=stages, splits_k=True)
    for case, rows, depth, stages in [
        ("MXFP4", 256, 256, 3),
        ("NVFP4", 256, 256, 3),
        ("MXFP6", 256, 128, 4),
        ("int4", 128, 256, 4),
        ("uint4 with zeros", 128, 256, 4),
        ("FP8", 256, 128, 3),
    ]
}
LARGE = Schedule(rows=256, tokens=128, depth=128, warps=8, stages=3, splits_k=False)


@triton.jit
def from_bits(bits, T: tl.constexpr):
    return bits.to(tl.uint16).to(T, bitcast=True)


@triton.jit
def word_op(TEXT: tl.constexpr, a, b):
    return tl.inline_asm_elementwise(TEXT, "=r,r,r", [a, b], tl.uint32, True, 1)


@triton.jit
def keep(words, MASK: tl.constexpr):
    """Masks both halves. As assembly it stays ahead of a shift, which can then fuse with an add."""
    return word_op("and.b32 $0, $1, $2;", words, tl.full((), MASK * 0x10001, tl.uint32))


@triton.jit
def pair_op(TEXT: tl.constexpr, pairs, half):
    """Packed arithmetic on `$1` and `s`, which has `half` in both lanes."""
    text: tl.constexpr = "{ .reg .b32 s; mov.b32 s, {$2, $2}; " + TEXT + " }"
    return tl.inline_asm_elementwise(text, "=r,r,h", [pairs, half], tl.uint32, True, 1)


@triton.jit
def times(pairs, factor):
    if factor.dtype == tl.float16:
        return pair_op("mul.rn.f16x2 $0, $1, s;", pairs, factor)
    else:
        return pair_op("mul.rn.bf16x2 $0, $1, s;", pairs, factor)


@triton.jit
def unpack(pairs, T: tl.constexpr):
    text: tl.constexpr = "mov.b32 {$0, $1}, $2;"
    low, high = tl.inline_asm_elementwise(text, "=h,=h,r", [pairs], (tl.uint16, tl.uint16), True, 1)
    return tl.join(low, high).to(T, bitcast=True)


@triton.jit
def concat(a, b):
    """Along the last axis, which lies in one thread's registers."""
    return tl.join(a, b).permute(0, 1, 3, 2).reshape(a.shape[0], 4, 2 * a.shape[2])


@triton.jit
def interleave4(a, b, c, d):
    return tl.join(tl.join(a, c), tl.join(b, d)).reshape(a.shape[0], 4, 4 * a.shape[2])


@triton.jit
def place(words, AT: tl.constexpr, BITS: tl.constexpr, MANTISSA: tl.constexpr, T: tl.constexpr):
    """The minifloats at bit AT of both halves, with their exponents not yet rebiased."""
    low: tl.constexpr = T.fp_mantissa_width - MANTISSA
    sign: tl.constexpr = 1 << low + BITS - 1
    codes = keep(words, 2**BITS - 1 << AT)
    codes = codes << low - AT if low >= AT else codes >> AT - low
    # The carry takes the sign to the top.
    return (codes + (0x8000 - sign) * 0x10001) & (0x8000 + sign - (1 << low)) * 0x10001


@triton.jit
def place_e2m1(words, T: tl.constexpr):
    if tl.float16 == T:
        # Each code becomes the top byte of an f16, so one mask serves four of them.
        even, odd = keep(words, 0x0F0F), keep(words, 0xF0F0)
        pairs = interleave4(even << 9, odd << 5, even << 1, odd >> 3)
        return (pairs + 0x70007000) & 0x8E008E00
    else:
        return interleave4(
            place(words, 0, 4, 1, T),
            place(words, 4, 4, 1, T),
            place(words, 8, 4, 1, T),
            place(words, 12, 4, 1, T),
        )


@triton.jit
def place_e2m3(a, b, c, T: tl.constexpr):
    """Sixteen codes in three words. Codes four apart lie three bytes apart, and make a pair."""
    lower = tl.interleave(
        word_op("prmt.b32 $0, $1, $2, 0x4310;", a, b), word_op("prmt.b32 $0, $1, $2, 0x6532;", b, c)
    )
    upper = tl.interleave(
        word_op("prmt.b32 $0, $1, $2, 0x5421;", a, b), word_op("prmt.b32 $0, $1, $2, 0x7643;", b, c)
    )
    return interleave4(
        place(lower, 0, 6, 3, T),
        place(lower, 6, 6, 3, T),
        place(upper, 4, 6, 3, T),
        place(upper, 10, 6, 3, T),
    )


@triton.jit
def widen_e4m3(words):
    """Four bytes as two pairs of f16."""
    text: tl.constexpr = (
        "{ .reg .b16 a, b; mov.b32 {a, b}, $2;"
        " cvt.rn.f16x2.e4m3x2 $0, a; cvt.rn.f16x2.e4m3x2 $1, b; }"
    )
    return tl.inline_asm_elementwise(text, "=r,=r,r", [words], (tl.uint32, tl.uint32), True, 1)


@triton.jit
def mask_and_flip(words, MASK: tl.constexpr, FLIP: tl.constexpr):
    """(half & MASK) ^ FLIP for both halves, in one instruction."""
    mask, flip = tl.full((), MASK * 0x10001, tl.uint32), tl.full((), FLIP * 0x10001, tl.uint32)
    text: tl.constexpr = "lop3.b32 $0, $1, $2, $3, 0x6A;"
    return tl.inline_asm_elementwise(text, "=r,r,r,r", [words, mask, flip], tl.uint32, True, 1)


@triton.jit
def subtract_int4(words, zero, FLIP: tl.constexpr, T: tl.constexpr):
    """(code ^ FLIP) - zero, with each code put in the mantissa of a power of two."""
    if tl.float16 == T:
        words = tl.interleave(words, words >> 8)
        even = mask_and_flip(words, 0x0F, 0x6400 | FLIP)
        odd = mask_and_flip(words, 0xF0, 0x5400 | FLIP << 4)
        even = pair_op("sub.rn.f16x2 $0, $1, s;", even, (zero + 0x6400).to(tl.uint16))
        odd = pair_op("sub.rn.f16x2 $0, $1, s;", odd, (zero * 16 + 0x5400).to(tl.uint16))
        return tl.interleave(even, odd)
    else:
        words = interleave4(words, words >> 4, words >> 8, words >> 12)
        pairs = mask_and_flip(words, 0x0F, 0x4300 | FLIP)
        return pair_op("sub.rn.bf16x2 $0, $1, s;", pairs, (zero + 0x4300).to(tl.uint16))


@triton.jit
def load_field(words, tile, PART: tl.constexpr, PARTS: tl.constexpr, BITS: tl.constexpr):
    """Field number tile * PARTS + PART, by its word: Triton does not pipeline narrower loads."""
    WIDTH: tl.constexpr = PARTS * BITS
    if WIDTH >= 32:
        word = tl.load(words + tile * (WIDTH // 32) + PART * BITS // 32)
    else:
        word = tl.load(words + tile // (32 // WIDTH)) >> tile * WIDTH % 32
    return (word >> PART * BITS % 32) & (2**BITS - 1)


@triton.jit
def decode(
    Q, S, Z, start, padding, step,
    PART: tl.constexpr, PARTS: tl.constexpr, RECIPE: tl.constexpr, T: tl.constexpr,
):  # fmt: skip
    """128 weights from each row, as [row, thread, pair], and the scale that they still need.

    They are part PART of tile `start + step`, where tiles are counted through all rows. Scales of
    smaller blocks are applied here, short of a power of two that keeps them in range.
    """
    thread = tl.arange(0, 4)[None, :]
    sixteen_words = tl.arange(0, 16)[None, :]
    base, group = start.to(tl.int64)[:, None] * PARTS, step.to(tl.int64) * PARTS + PART
    tile = start + step
    rows: tl.constexpr = start.shape[0]
    scale = tl.full((rows,), 1, tl.float32)
    if RECIPE == "fp8":
        # Rows of 64 bytes in shared memory have no bank conflicts.
        first = tl.load(Q + base * 32 + sixteen_words + group * 32).reshape(rows, 4, 4)
        words = concat(
            first, tl.load(Q + base * 32 + sixteen_words + group * 32 + 16).reshape(rows, 4, 4)
        )
        scale = tl.load(S + start * PARTS + group)
        if tl.float16 == T:
            low, high = widen_e4m3(words)
        else:
            low, high = place(words, 0, 8, 3, T), place(words, 8, 8, 3, T)
        pairs = tl.interleave(low, high)
    elif RECIPE == "mxfp6":
        # A thread's 32 codes are 24 bytes, which no one load can take.
        eight = tl.arange(0, 8)[None, :]
        columns = tl.max_contiguous(tl.multiple_of(eight // 2 * 6 + eight % 2, [1, 2]), [1, 2])
        source = Q + base * 24 + columns + group * 24
        a, b = tl.load(source).reshape(rows, 4, 2).split()
        c, d = tl.load(source + 2).reshape(rows, 4, 2).split()
        e, f = tl.load(source + 4).reshape(rows, 4, 2).split()
        pairs = place_e2m3(tl.join(a, d), tl.join(b, e), tl.join(c, f), T)
    else:
        words = tl.load(Q + base * 16 + sixteen_words + group * 16).reshape(rows, 4, 4)
        if RECIPE == "int4":
            pairs = subtract_int4(words, tl.full((), 8, tl.uint32), 8, T)
        elif RECIPE == "uint4":
            zero = load_field(Z, tile + padding, PART, PARTS, 4)
            pairs = subtract_int4(words, zero[:, None, None], 0, T)
        else:
            pairs = place_e2m1(words, T)

    if RECIPE == "int4" or RECIPE == "uint4":
        scale = from_bits(load_field(S, tile, PART, PARTS, 16), tl.float16).to(tl.float32)
    elif RECIPE == "nvfp4":
        both, _ = widen_e4m3(tl.load(S + base * 4 + thread + group * 4).to(tl.uint32))
        # These rebias the codes but for 2⁻⁷, since 448 · 2⁷ is nearly the largest f16.
        factors = unpack(both, tl.float16)[:, :, :, None]
        factors = factors * 128.0 if tl.float16 == T else (factors.to(tl.float32) * 2.0**119).to(T)
        pairs = times(pairs.reshape(rows, 4, 2, 8), factors).reshape(rows, 4, 16)
    elif RECIPE != "fp8":
        exponent = tl.load(S + base * 4 + thread + group * 4).to(tl.uint32)[:, :, None]
        # These rebias the codes but for 2⁻⁴ and 2⁻³².
        bits = exponent - 102 << 10 if tl.float16 == T else exponent + 94 << 7
        pairs = times(pairs, from_bits(bits, T))
    return pairs, scale


@triton.jit
def reorder(x, RECIPE: tl.constexpr):
    """Rows of 128 activations, in the order in which `decode` gives the weights."""
    rows: tl.constexpr = x.shape[0]
    if RECIPE == "fp8":
        apart: tl.constexpr = 1 if x.dtype == tl.float16 else 2
        x = x.reshape(rows, 2, 4, 8 // apart, 2, apart)
    else:
        x = x.reshape(rows, 1, 4, 4, 2, 4)
    # From: load, thread, word, half of the pair, pair.
    return x.permute(0, 1, 3, 5, 2, 4).reshape(rows, 128)


@triton.jit
def reorder_x(X, Y, m, k, RECIPE: tl.constexpr, PIECE: tl.constexpr):
    """Rows past m become zeros, so that the main loop needs no mask."""
    at = tl.program_id(0).to(tl.int64) * PIECE + tl.arange(0, PIECE).reshape(PIECE // 128, 128)
    tl.store(Y + at, reorder(tl.load(X + at, at < m.to(tl.int64) * k, 0.0), RECIPE))


@triton.jit
def matmul(
    X, Q, S, Z, Y, factor, m, n, k, steps,
    RECIPE: tl.constexpr, ROWS: tl.constexpr, TOKENS: tl.constexpr, DEPTH: tl.constexpr,
    STAGES: tl.constexpr, SPLITS_K: tl.constexpr,
):  # fmt: skip
    T: tl.constexpr = X.dtype.element_ty
    F16: tl.constexpr = tl.float16 == T
    tokens = tl.program_id(0) * TOKENS + tl.arange(0, TOKENS)
    rows = tl.program_id(1) * ROWS + tl.arange(0, ROWS)
    first = tl.program_id(2) * steps
    start = (rows * (k // DEPTH) + first).to(tl.uint32)
    # An odd number of zero points leaves half a byte unused after each row.
    padding = (rows * (k // 128 % 2)).to(tl.uint32) if DEPTH == 128 else 0
    X += tokens.to(tl.int64)[:, None] * k + first * DEPTH + tl.arange(0, 128)[None, :]
    HAS_SCALE: tl.constexpr = RECIPE == "int4" or RECIPE == "uint4" or RECIPE == "fp8"
    # With few tokens there are fewer sums than weights. FP8 in bf16 needs a multiply anyway.
    SCALES_SUMS: tl.constexpr = HAS_SCALE and SPLITS_K and (F16 or RECIPE != "fp8")

    # If the loop might not run, ptxas serializes its wgmmas.
    tl.assume(steps > 0)
    total = tl.zeros((ROWS, TOKENS), tl.float32)
    # Given here, the stages also cover loads that do not feed the dot.
    for step in tl.range(steps, num_stages=STAGES):
        for part in tl.static_range(DEPTH // 128):
            source = X + step.to(tl.int64) * DEPTH + part * 128
            if SPLITS_K:
                x = reorder(tl.load(source, tokens[:, None] < m, 0.0), RECIPE)
            else:
                x = tl.load(source)
            pairs, scale = decode(Q, S, Z, start, padding, step, part, DEPTH // 128, RECIPE, T)
            if HAS_SCALE and not SCALES_SUMS:
                if RECIPE == "fp8":
                    # Keeps the scale normal in f16. In bf16 it rebiases the codes but for 2⁻³².
                    scale *= 2.0**8 if F16 else 2.0**88
                pairs = times(pairs, scale.to(T)[:, None, None])
            w = unpack(pairs, T).permute(0, 2, 1, 3).reshape(ROWS, 128)
            if SCALES_SUMS:
                total += tl.dot(w, x.T) * scale[:, None]
            else:
                total = tl.dot(w, x.T, total)

    # Makes up the powers of two that the weights were off by.
    if RECIPE == "nvfp4":
        factor *= 2.0**7
    elif RECIPE == "fp8" and not SCALES_SUMS:
        factor *= 2.0**-8 if F16 else 2.0**32
    elif not HAS_SCALE:
        factor *= 2.0**4 if F16 else 2.0**32
    at = (tl.program_id(2) * m + tokens).to(tl.int64)[None, :] * n + rows[:, None]
    tl.store(Y + at, total * factor, tokens[None, :] < m)


@triton.jit
def add_partials(P, Y, size, splits, PIECE: tl.constexpr):
    at = tl.program_id(0) * PIECE + tl.arange(0, PIECE)
    total = tl.zeros((PIECE,), tl.float32)
    for split in tl.range(splits, loop_unroll_factor=4):
        total += tl.load(P + split * size + at, at < size)
    tl.store(Y + at, total, at < size)


def _compile(
    function: triton.JITFunction, types: str, constants: dict[str, object], **options: int
) -> Kernel:
    """`types` has one for each parameter. Pointers, and an `i32:16`, are multiples of 16."""
    words = types.split()
    signature = dict(zip(function.arg_names, (w.split(":")[0] for w in words), strict=False))
    signature |= dict.fromkeys(constants, "constexpr")
    aligned = {(i,): [["tt.divisibility", 16]] for i, w in enumerate(words) if "*" in w or ":" in w}
    source = triton.compiler.ASTSource(function, signature, constants, aligned)
    kernel = triton.compile(source, GPUTarget("cuda", 90, 32), options)
    facts = kernel.metadata
    return Kernel(kernel.asm["ptx"], facts.name, 32 * facts.num_warps, facts.shared)


def build(fmt: Format, dtype: str, schedule: Schedule) -> Peer:
    """For one of `RECIPES`, with activations and results of `dtype`."""
    recipe, code, scale = RECIPES[fmt]
    half = TYPES[dtype]
    result = "fp32" if schedule.splits_k else half
    tile = {"ROWS": schedule.rows, "TOKENS": schedule.tokens, "DEPTH": schedule.depth}
    main = _compile(
        matmul,
        f"*{half} *{code} *{scale} *u32 *{result} fp32 i32 i32:16 i32:16 i32",
        {"RECIPE": recipe, **tile, "STAGES": schedule.stages, "SPLITS_K": schedule.splits_k},
        num_warps=schedule.warps,
        num_stages=schedule.stages,
    )
    before = after = None
    if schedule.splits_k:
        after = _compile(add_partials, f"*fp32 *{half} i32:16 i32", {"PIECE": PIECE})
    else:
        constants = {"RECIPE": recipe, "PIECE": PIECE}
        before = _compile(reorder_x, f"*{half} *{half} i32 i32:16", constants, num_warps=2)
    weights = weights_per_iteration(main, schedule.tokens)
    return Peer(main, schedule.rows, schedule.tokens, schedule.depth, weights, before, after)
