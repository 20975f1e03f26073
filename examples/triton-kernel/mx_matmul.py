"""A Triton matmul on MXFP6 and on MXFP4 weights. Without a GPU, it runs on QView's simulator."""

# Triton compiles the kernel from its source, where any annotation means a compile-time value.
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import numpy as np
import numpy.typing as npt
import qview
import qview.triton
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

TILE = {"BM": 16, "BN": 64, "BK": 128}
Halves = npt.NDArray[np.float16]


@triton.jit
def matmul(
    X, W, S, Y, M, N, K,
    DECODE: tl.constexpr, BITS: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    """Y = X @ W.T, for any M. N and K are multiples of their tiles."""
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        # A block of 32 codes has one scale, and is two or three 64-bit words.
        blocks = n[:, None] * (K // 32) + k // 32 + tl.arange(0, BK // 32)[None, :]
        first = W + blocks * (BITS // 2)
        a, b, scales = tl.load(first), tl.load(first + 1), tl.load(S + blocks)
        w = DECODE((a, b, tl.load(first + 2)) if BITS == 6 else (a, b), scales)
        x = tl.load(X + m * K + k + tl.arange(0, BK)[None, :], m < M, 0.0)
        total = tl.dot(x, w.T, total)
    tl.store(Y + m * N + n[None, :], total.to(tl.float16), m < M)


def linear(x: Halves, w: qview.QuantizedTensor) -> Halves:
    (m, k), n = x.shape, w.shape[0]
    if k != w.shape[1] or n % TILE["BN"] or k % TILE["BK"]:
        raise ValueError(f"expected {k} columns of weights, in whole tiles {TILE}, got {w.shape}")
    y = np.zeros((m, n), np.float16)
    arrays = [x, np.asarray(w.values).view(np.int64), np.asarray(w.scales).view(np.uint8), y]
    grid = (triton.cdiv(m, TILE["BM"]), n // TILE["BN"])
    bits = qview.Element(w.scheme.element).bit_width
    constants = {"DECODE": qview.triton.decoder(w.scheme, "float16"), "BITS": bits, **TILE}

    if qview.device().name != "sim":
        import torch

        tensors = [torch.from_numpy(array).cuda() for array in arrays]
        matmul[grid](*tensors, m, n, k, **constants)
        return np.asarray(tensors[-1].cpu())

    types = ["*fp16", "*i64", "*u8", "*fp16", "i32", "i32", "i32"] + ["constexpr"] * len(constants)
    signature = dict(zip(matmul.arg_names, types, strict=True))
    source = triton.compiler.ASTSource(matmul, signature, constants)
    kernel = triton.compile(source, GPUTarget("cuda", 90, 32))
    facts = kernel.metadata
    # Triton adds two scratch pointers, which this kernel does not use.
    arguments = [*arrays, m, n, k, None, None]
    sizes = {"grid": grid, "block": 32 * facts.num_warps, "shared_bytes": facts.shared}
    qview.simulate(kernel.asm["ptx"], facts.name, arguments, **sizes)
    return y


if __name__ == "__main__":
    random = np.random.default_rng(0)
    x = random.normal(size=(20, 256)).astype(np.float16)
    weights = random.normal(size=(128, 256)).astype(np.float32)
    for name in ("mxfp6_e2m3", "mxfp4"):
        w = qview.quantize(weights, name)
        expected = x.astype(np.float64) @ np.asarray(w.dequantize("float32")).T
        error = np.abs(linear(x, w) - expected).max() / np.abs(expected).max()
        print(f"{name}: the largest error is {error:.1e} of the largest output")
        assert error < 1e-3
