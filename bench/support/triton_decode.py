"""The `@read` kernel in Triton, tuned with the bit tricks that the language can express.

Like QView's, it decodes 32 codes in each thread, exactly and without branches. The same loads and
stores can also stand around a decoder from `qview.triton`.
"""

# Triton compiles the kernels from their source, where any annotation means a compile-time value.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators, allow-untyped-calls
# mypy: disable-error-code="assignment"

import triton
import triton.language as tl
from oracle import FORMATS, Format
from triton.backends.compiler import GPUTarget

THREADS = 128
KERNEL = "read"
# The formats that have a tuned recipe: its name, and the type in which scales are loaded.
RECIPES = {
    FORMATS["mxfp6_e2m3"]: ("mx", "u8"),
    FORMATS["mxfp6_e3m2"]: ("mx_e3m2", "u8"),
    FORMATS["mxfp4"]: ("mx", "u8"),
    FORMATS["mxfp8_e4m3"]: ("mxfp8", "u8"),
    FORMATS["mxfp8_e5m2"]: ("mxfp8", "u8"),
    Format("float8_e4m3fn", "float32"): ("fp8", "fp32"),
    FORMATS["nvfp4"]: ("nvfp4", "fp8e4nv"),
    Format("float8_e4m3fn", "float32", (128,)): ("fp8", "fp32"),
    Format("int4", "float16", (128,)): ("int4", "fp16"),
}
CODES = {"float8_e4m3fn": "fp8e4nv", "float8_e5m2": "fp8e5"}
RESULTS = {"float16": "fp16", "bfloat16": "bf16"}


@triton.jit
def fp6_to_e4m3(x, E3M2: tl.constexpr):
    """Eight codes as e4m3 bytes: their value / 16 for e3m2, and / 64 for e2m3."""
    w = tl.join(x.to(tl.uint32), (x >> 24).to(tl.uint32))
    w = (w & 0xFFF) | ((w << 4) & 0x0FFF0000)
    w = (w & 0x003F003F) | ((w << 2) & 0x3F003F00)
    w = (w * 2 + 0x40404040) & 0xBEBEBEBE if E3M2 else (w + 0x60606060) & 0x9F9F9F9F
    codes = (w[:, :, None] >> tl.arange(0, 4)[None, None, :] * 8).to(tl.uint8)
    return codes.reshape(128, 8).to(tl.float8e4nv, bitcast=True)


@triton.jit
def to_halves(pairs, T: tl.constexpr):
    return tl.interleave(pairs.to(tl.uint16), (pairs >> 16).to(tl.uint16)).to(T, bitcast=True)


@triton.jit
def times_e8m0_in_bf16(v, s, DEFICIT: tl.constexpr):
    s = tl.where(s == 255, 0x7FC0, tl.maximum(s.to(tl.int32) << 7, 0x40)).to(tl.uint16)
    lift = tl.full((1, 1), 127 + DEFICIT << 7, tl.uint16).to(tl.bfloat16, bitcast=True)
    return v * lift * s.to(tl.bfloat16, bitcast=True)


@triton.jit
def times_e8m0_in_f16(v, s, DEFICIT: tl.constexpr):
    """For FP4 and FP6: two powers of two, of about the same size."""
    e = tl.minimum(tl.maximum(s.to(tl.int32) - 127 + DEFICIT, -28), 30) + 30
    a = ((e >> 1) << 10).to(tl.uint16).to(tl.float16, bitcast=True)
    b = tl.where(s == 255, 0x7E00, ((e + 1) >> 1) << 10).to(tl.uint16).to(tl.float16, bitcast=True)
    return v * a * b


@triton.jit
def fp8_times_e8m0(v, s, FACTORS: tl.constexpr):
    """In f16, as several powers of two. Only the last can round."""
    e = s.to(tl.int32) - 127
    last = tl.minimum(tl.maximum(e, -24), 15)
    e -= last
    for _ in tl.static_range(FACTORS - 1):
        part = tl.minimum(tl.maximum(e, -14), 15)
        v *= ((part + 15) << 10).to(tl.uint16).to(tl.float16, bitcast=True)
        e -= part
    last = tl.where(s == 255, 0x7FC00000, (last + 127) << 23)
    return v * last.to(tl.float32, bitcast=True).to(tl.float16)


@triton.jit
def decode4(x, s, RECIPE: tl.constexpr, OUT: tl.constexpr):
    """The eight codes in the low bits of x. Codes four apart share one mask."""
    pairs = (x.to(tl.uint32)[:, None] >> tl.arange(0, 4)[None, :] * 4) & 0x000F000F
    if RECIPE == "int4":
        v = to_halves(pairs ^ 0x64086408, tl.float16) - 1032.0
        y = v * s if tl.float16 == OUT else v.to(tl.float32) * s.to(tl.float32)
    elif RECIPE == "mx" and tl.bfloat16 == OUT:
        y = times_e8m0_in_bf16(to_halves((pairs * 64 + 0x7E007E00) & 0x81FF81FF, OUT), s, 126)
    else:
        v = to_halves((pairs * 512 + 0x70007000) & 0x8E008E00, tl.float16) * 16384.0
        y = times_e8m0_in_f16(v, s, 0) if RECIPE == "mx" else v.to(tl.float32) * s
    return y.to(OUT).reshape(128, 4, 2).permute(0, 2, 1).reshape(128, 8)


@triton.jit
def decode6(x, s, E3M2: tl.constexpr, OUT: tl.constexpr):
    """The eight codes in the low bits of x."""
    if tl.bfloat16 == OUT:
        p = (x[:, None] >> tl.arange(0, 4)[None, :] * 12).to(tl.uint32)
        p = (p & 63) | ((p << 10) & (63 << 16))
        p = (p * 32 + 0x7C007C00) & 0x83FF83FF if E3M2 else (p * 16 + 0x7E007E00) & 0x81FF81FF
        y = times_e8m0_in_bf16(to_halves(p, OUT), s, 124 if E3M2 else 126)
    else:
        y = times_e8m0_in_f16(fp6_to_e4m3(x, E3M2).to(OUT), s, 4 if E3M2 else 6)
    return y


@triton.jit
def decode8(x, s, RECIPE: tl.constexpr, OUT: tl.constexpr):
    """FP8 is one of Triton's own types."""
    if RECIPE == "fp8":
        y = x.to(tl.float32) * s
    elif tl.float16 == OUT:
        y = fp8_times_e8m0(x.to(OUT), s, 3 if x.dtype == tl.float8e5 else 2)
    else:
        bits = tl.where(s == 255, 0x7FC00000, tl.maximum(s.to(tl.int32) << 23, 0x400000))
        y = x.to(tl.float16).to(tl.float32) * bits.to(tl.float32, bitcast=True)
    return y.to(OUT)


@triton.jit
def halve(y):
    return y.reshape(128, 2, y.shape[1] // 2).permute(0, 2, 1).split()


@triton.jit
def read(
    Q, S, G, Y, RECIPE: tl.constexpr, BITS: tl.constexpr, BLOCK: tl.constexpr, QVIEW: tl.constexpr
):
    OUT: tl.constexpr = Y.dtype.element_ty
    t = tl.program_id(0) * 128 + tl.arange(0, 128)
    g = None
    if RECIPE == "nvfp4":
        s, g = tl.load(S + 2 * t[:, None] + tl.arange(0, 2)[None, :]), tl.load(G)
    else:
        s = tl.load(S + t.to(tl.uint32) // (BLOCK // 32))[:, None] if BLOCK else tl.load(S)

    if BITS == 8:
        y = ()
        for i in tl.static_range(2):
            x = tl.load(Q + 32 * t[:, None] + 16 * i + tl.arange(0, 16)[None, :])
            y += halve(decode8(x, s, RECIPE, OUT) if QVIEW is None else QVIEW(x, s))
    else:
        if BITS == 6:
            a, b, c = tl.load(Q + 3 * t), tl.load(Q + 3 * t + 1), tl.load(Q + 3 * t + 2)
            words = (a[:, None], b[:, None], c[:, None])
            x = (a, (a >> 48) | (b << 16), (b >> 32) | (c << 32), c >> 16)
        else:
            words = tl.load(Q + 2 * t[:, None] + tl.arange(0, 2)[None, :])
            a, b = words.split()
            x = (a, a >> 32, b, b >> 32)
        if QVIEW is not None:
            low, high = halve(QVIEW(words, s, g))
            y = halve(low) + halve(high)
        else:
            y = ()
            for i in tl.static_range(4):
                if BITS == 6:
                    y += (decode6(x[i], s, RECIPE == "mx_e3m2", OUT),)
                elif RECIPE == "nvfp4":
                    factor = (s.to(tl.float32) * g).split()[i // 2][:, None]
                    y += (decode4(x[i], factor, RECIPE, OUT),)
                else:
                    y += (decode4(x[i], s, RECIPE, OUT),)
    for i in tl.static_range(4):
        tl.store(Y + 32 * t[:, None] + 8 * i + tl.arange(0, 8)[None, :], y[i])


def compile_kernel(fmt: Format, result: str, decoder: object = None) -> str:
    """PTX for sm_90a. Two unused scratch pointers follow the kernel's four parameters."""
    recipe, scale = RECIPES[fmt]
    block = fmt.extents(1)[0] or 0
    constants = {"RECIPE": recipe, "BITS": fmt.bits, "BLOCK": block, "QVIEW": decoder}
    codes = CODES.get(fmt.element, "u64")
    signature = {"Q": f"*{codes}", "S": f"*{scale}", "G": "*fp32", "Y": f"*{RESULTS[result]}"}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature))}
    signature |= dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(read, signature, constants, aligned)
    kernel = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": THREADS // 32})
    return str(kernel.asm["ptx"])
