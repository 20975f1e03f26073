"""The `@read` kernel in Triton, tuned with the bit tricks that the language can express.

Like QView's, it decodes 32 codes in each thread, exactly and without branches.
"""

# Triton compiles the kernels from their source, where any annotation means a compile-time value.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators, allow-untyped-calls

import triton
import triton.language as tl
from oracle import FORMATS, Format
from triton.backends.compiler import GPUTarget

THREADS = 128
KERNEL = "read"
# The formats that have a tuned recipe: its name, and the type in which scales are loaded.
RECIPES = {
    FORMATS["mxfp6_e2m3"]: ("mx", "u8"),
    FORMATS["mxfp4"]: ("mx", "u8"),
    FORMATS["nvfp4"]: ("nvfp4", "fp8e4nv"),
    Format("float8_e4m3fn", "float32", (128,)): ("fp8", "fp32"),
    Format("int4", "float16", (128,)): ("int4", "fp16"),
}
RESULTS = {"float16": "fp16", "bfloat16": "bf16"}


@triton.jit
def to_e4m3(x, BITS: tl.constexpr):
    """Eight codes as e4m3 bytes. FP4 and FP6 come out as their value / 64."""
    shifts = tl.arange(0, 4)[None, :] * 8
    if BITS == 4:
        w = x.to(tl.uint32)[:, None]
        even, odd = (w << 2) & 0x3C3C3C3C, (w >> 2) & 0x3C3C3C3C
        even, odd = (even + 0x60606060) & 0x9C9C9C9C, (odd + 0x60606060) & 0x9C9C9C9C
        codes = tl.interleave((even >> shifts).to(tl.uint8), (odd >> shifts).to(tl.uint8))
    else:
        w = tl.join(x.to(tl.uint32), (x >> 4 * BITS).to(tl.uint32))
        if BITS == 6:
            w = (w & 0xFFF) | ((w << 4) & 0x0FFF0000)
            w = (w & 0x003F003F) | ((w << 2) & 0x3F003F00)
            w = (w + 0x60606060) & 0x9F9F9F9F
        codes = (w[:, :, None] >> shifts[None, :, :]).to(tl.uint8).reshape(128, 8)
    return codes.to(tl.float8e4nv, bitcast=True)


@triton.jit
def decode(x, s, RECIPE: tl.constexpr, BITS: tl.constexpr, OUT: tl.constexpr):
    """The eight codes in the low bits of x, times the scale s."""
    if RECIPE == "int4" or (RECIPE == "mx" and tl.bfloat16 == OUT):
        p = (x[:, None] >> tl.arange(0, 4)[None, :] * 2 * BITS).to(tl.uint32)
        p = (p & (2**BITS - 1)) | ((p << 16 - BITS) & ((2**BITS - 1) << 16))
        p = p ^ 0x64086408 if RECIPE == "int4" else ((p << 10 - BITS) + 0x7E007E00) & 0x81FF81FF
        h = tl.interleave(p.to(tl.uint16), (p >> 16).to(tl.uint16))
        if RECIPE == "int4":
            v = h.to(tl.float16, bitcast=True) - 1032.0
            y = v * s if tl.float16 == OUT else v.to(tl.float32) * s.to(tl.float32)
        else:
            s = tl.where(s == 255, 0x7FC0, tl.maximum(s.to(tl.int32) << 7, 0x40)).to(tl.uint16)
            two_to_126 = tl.full((1, 1), 0x7E80, tl.uint16).to(OUT, bitcast=True)
            y = h.to(OUT, bitcast=True) * two_to_126 * s.to(OUT, bitcast=True)
    elif RECIPE == "mx":
        e = tl.minimum(tl.maximum(s.to(tl.int32) - 127 + 6, -24), 30) + 30
        a = ((e >> 1) << 10).to(tl.uint16).to(OUT, bitcast=True)
        b = tl.where(s == 255, 0x7E00, ((e + 1) >> 1) << 10).to(tl.uint16).to(OUT, bitcast=True)
        y = to_e4m3(x, BITS).to(OUT) * a * b
    elif RECIPE == "nvfp4":
        y = (to_e4m3(x, BITS).to(tl.float16) * 64.0).to(tl.float32) * s
    else:
        y = to_e4m3(x, BITS).to(tl.float32) * s
    return y.to(OUT)


@triton.jit
def read(Q, S, G, Y, RECIPE: tl.constexpr, BITS: tl.constexpr, BLOCK: tl.constexpr):
    t = tl.program_id(0) * 128 + tl.arange(0, 128)
    if BITS == 6:
        a, b, c = tl.load(Q + 3 * t), tl.load(Q + 3 * t + 1), tl.load(Q + 3 * t + 2)
        x = (a, (a >> 48) | (b << 16), (b >> 32) | (c << 32), c >> 16)
    else:
        q = Q + BITS // 2 * t[:, None] + tl.arange(0, 2)[None, :]
        a, b = tl.load(q).split()
        if BITS == 4:
            x = (a, a >> 32, b, b >> 32)
        else:
            c, d = tl.load(q + 2).split()
            x = (a, b, c, d)
    if RECIPE == "nvfp4":
        s = tl.load(S + 2 * t[:, None] + tl.arange(0, 2)[None, :]).to(tl.float32) * tl.load(G)
        s = s.split()
    else:
        s = tl.load(S + (t.to(tl.uint32) // (BLOCK // 32)))
        s = (s, s)
    for i in tl.static_range(4):
        y = decode(x[i], s[i // 2][:, None], RECIPE, BITS, Y.dtype.element_ty)
        tl.store(Y + 32 * t[:, None] + 8 * i + tl.arange(0, 8)[None, :], y)


def compile_kernel(fmt: Format, result: str) -> str:
    """PTX for sm_90a. Two unused scratch pointers follow the kernel's four parameters."""
    recipe, scale = RECIPES[fmt]
    constants = {"RECIPE": recipe, "BITS": fmt.bits, "BLOCK": fmt.extents(1)[0]}
    signature = {"Q": "*u64", "S": f"*{scale}", "G": "*fp32", "Y": f"*{RESULTS[result]}"}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature))}
    signature |= dict.fromkeys(constants, "constexpr")
    source = triton.compiler.ASTSource(read, signature, constants, aligned)
    kernel = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": THREADS // 32})
    return str(kernel.asm["ptx"])
