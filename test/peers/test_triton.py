"""Triton kernels, from plain loads to pipelined TMA and wgmma."""

import itertools

import ml_dtypes
import numpy as np
import pytest
import qview
import triton
import triton.language as tl
from peers import aligned, assert_same, small_integers
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

EVIDENCE = "Triton"
TYPES = {
    "int8": "i8",
    "uint8": "u8",
    "int32": "i32",
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
}
# Triton leaves out these fences, and its kernels work.
TOLERATED = ("follows the mbarrier.init", "follows the read", "follows the cp.async write")
# It also refills the registers of A before the last wgmma on them is known to be done.
TOLERATED += ("overwrites an input of the wgmma",)


class Tiles:
    """A tensor descriptor argument."""

    def __init__(self, array, block, fill="zero"):
        self.array, self.block, self.fill = array, list(block), fill


def type_of(arg):
    if isinstance(arg, Tiles):
        return f"tensordesc<{TYPES[arg.array.dtype.name]}{arg.block}>"
    return "*" + TYPES[arg.dtype.name] if isinstance(arg, np.ndarray) else "i32"


@pytest.fixture
def launch(run):
    """Compiles a kernel and runs it as Triton's launcher would. Gives the compiled kernel."""

    def compile_and_run(kernel, grid, *args, capability=90, warps=4, stages=3, **constants):
        signature = dict(zip(kernel.arg_names, map(type_of, args), strict=False))
        signature |= dict.fromkeys(constants, "constexpr")
        divisible = {
            (position,): [["tt.divisibility", 16]]
            for position, arg in enumerate(args)
            if isinstance(arg, np.ndarray) or (isinstance(arg, int) and arg % 16 == 0)
        }
        compiled = triton.compile(
            ASTSource(kernel, signature, constants, divisible),
            target=GPUTarget("cuda", capability, 32),
            options={"num_warps": warps, "num_stages": stages},
        )
        facts = compiled.metadata
        maps = iter(facts.tensordesc_meta or ())
        flat = []
        for arg in args:
            if not isinstance(arg, Tiles):
                flat.append(arg)
                continue
            meta, array = next(maps), arg.array
            swizzle = (0, 32, 64, 128)[meta["swizzle"]]
            flat += [
                qview.TensorMap.tiled(array, meta["block_size"], swizzle=swizzle, fill=arg.fill)
            ]
            flat += [*array.shape, *(stride // array.itemsize for stride in array.strides)]
        shape = {"grid": grid, "block": 32 * facts.num_warps, "shared_bytes": facts.shared}
        run(compiled.asm["ptx"], facts.name, [*flat, None, None], tolerated=TOLERATED, **shape)
        return compiled

    return compile_and_run


@triton.jit
def softmax(src, dst, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    index = tl.program_id(0) * width + column
    x = tl.load(src + index, mask=column < width, other=-float("inf")).to(tl.float32)
    weights = tl.exp(x - tl.max(x))
    tl.store(dst + index, weights / tl.sum(weights), mask=column < width)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_softmax(dtype, launch):
    x = aligned(np.random.default_rng(0).normal(size=(3, 777)).astype(dtype))
    out = aligned(np.zeros(x.shape, np.float32))
    launch(softmax, 3, x, out, 777, BLOCK=1024)
    weights = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(out, weights / weights.sum(axis=1, keepdims=True), rtol=1e-5)


@triton.jit
def rearrange(src, dst, totals, SIZE: tl.constexpr):
    line = tl.arange(0, SIZE)
    index = line[:, None] * SIZE + line[None, :]
    x = tl.load(src + index)
    tl.store(dst + index, tl.trans(x))
    tl.store(dst + SIZE * SIZE + index, tl.cumsum(x, axis=0))
    tl.store(dst + 2 * SIZE * SIZE + index, tl.sort(x, dim=1))
    tl.atomic_add(totals + line, tl.argmax(x, axis=1))


def test_transpose_scan_sort_and_atomics(launch):
    x = aligned(np.random.default_rng(0).integers(-999, 999, (32, 32), np.int32))
    out, totals = aligned(np.zeros((3, 32, 32), np.int32)), aligned(np.zeros(32, np.int32))
    launch(rearrange, 2, x, out, totals, SIZE=32)
    assert_same(out, [x.T, x.cumsum(axis=0), np.sort(x)])
    assert_same(totals, 2 * x.argmax(axis=1))


@triton.jit
def scale(src, scales, dst, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    x = tl.load(src + index).to(scales.dtype.element_ty)
    tl.store(dst + index, x * tl.load(scales + index // 32))


@pytest.mark.parametrize(
    ("source", "result", "capability"),
    [
        (np.int8, ml_dtypes.bfloat16, 90),
        (ml_dtypes.float8_e4m3fn, np.float16, 90),
        # Not 80: a process keeps the FP8 recipes of the first chip that it compiled for.
        (ml_dtypes.float8_e5m2, np.float16, 89),
        (np.uint8, np.float32, 100),
    ],
)
def test_scaling_every_code(source, result, capability, launch):
    codes = aligned(np.arange(2048).astype(np.uint8).view(source))
    scales = aligned(np.random.default_rng(0).normal(size=64).astype(result))
    out = aligned(np.zeros(2048, result))
    launch(scale, 1, codes, scales, out, capability=capability, BLOCK=2048)
    # Triton's software decode of e5m2 makes no promise about infinities and NaNs.
    finite = np.isfinite(codes.astype(np.float32))
    with np.errstate(all="ignore"):
        expected = codes.astype(np.float32) * scales.astype(np.float32).repeat(32)
    assert_same(out[finite], expected[finite])


@triton.jit
def move_tile(src, dst, plain, c0, c1, c2, c3, c4, RANK: tl.constexpr):
    if RANK == 1:
        at = [c0]
    elif RANK == 2:
        at = [c0, c1]
    elif RANK == 3:
        at = [c0, c1, c2]
    elif RANK == 4:
        at = [c0, c1, c2, c3]
    else:
        at = [c0, c1, c2, c3, c4]
    tile = src.load(at)
    tl.store(plain + tl.arange(0, tile.numel), tl.reshape(tile, [tile.numel]))
    dst.store(at, tile + 1)


@pytest.mark.parametrize(
    ("rank", "swizzle"), [(1, 0), *itertools.product((2, 3, 4, 5), (0, 32, 64, 128))]
)
def test_tensor_loads_and_stores(rank, swizzle, launch):
    """The box hangs over the tensor's far edge in every dimension."""
    width = 32 if rank == 1 else max(swizzle, 16) // 4
    block = (2, 2, 2, 16, width)[-rank:]
    shape = (3, 4, 3, 19, 44)[-rank:]
    origin = (2, 3, 2, 7, 40)[-rank:]
    source = aligned(np.arange(1, np.prod(shape) + 1, dtype=np.float32).reshape(shape))
    target, plain = aligned(np.zeros_like(source)), aligned(np.zeros(block, np.float32))
    coordinates = (*origin, 0, 0, 0, 0)[:5]
    compiled = launch(
        move_tile, 1, Tiles(source, block), Tiles(target, block), plain, *coordinates, RANK=rank
    )
    assert {(0, 32, 64, 128)[m["swizzle"]] for m in compiled.metadata.tensordesc_meta} == {swizzle}
    window = tuple(slice(start, start + size) for start, size in zip(origin, block, strict=True))
    assert_same(plain, np.pad(source, [(0, size) for size in block])[window])
    expected = np.zeros_like(source)
    expected[window] = source[window] + 1
    assert_same(target, expected)


def test_nan_fill(launch):
    source, target = small_integers((5, 8), np.float16), aligned(np.zeros((5, 8), np.float16))
    plain = aligned(np.zeros((8, 16), np.float16))
    tiles = Tiles(source, plain.shape, "nan"), Tiles(target, plain.shape)
    launch(move_tile, 1, *tiles, plain, 0, 0, 0, 0, 0, RANK=2)
    assert_same(plain, np.pad(source, [(0, 3), (0, 8)], constant_values=np.nan))


@triton.jit
def matmul(lhs, rhs, out, depth, SIZE: tl.constexpr, STEP: tl.constexpr):
    """out = lhs @ rhs.T, through pointers."""
    rows, steps = tl.arange(0, SIZE), tl.arange(0, STEP)
    total = tl.zeros((SIZE, SIZE), out.dtype.element_ty)
    for k in range(0, depth, STEP):
        a = tl.load(
            lhs + rows[:, None] * depth + (k + steps)[None, :], (k + steps < depth)[None, :], 0.0
        )
        b = tl.load(
            rhs + rows[None, :] * depth + (k + steps)[:, None], (k + steps < depth)[:, None], 0.0
        )
        total = tl.dot(a, b, total, out_dtype=out.dtype.element_ty)
    tl.store(out + rows[:, None] * SIZE + rows[None, :], total)


@pytest.mark.parametrize("capability", [89, 90])
@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        (np.float16, np.float32),
        (np.float16, np.float16),
        (ml_dtypes.bfloat16, np.float32),
        (np.float32, np.float32),
        (ml_dtypes.float8_e4m3fn, np.float32),
        (ml_dtypes.float8_e5m2, np.float32),
        (np.int8, np.int32),
    ],
)
def test_matmul_with_async_copies(dtype, result, capability, launch):
    a, b = small_integers((64, 208), dtype, 1), small_integers((64, 208), dtype, 2)
    out = aligned(np.zeros((64, 64), result))
    ptx = launch(matmul, 1, a, b, out, 208, capability=capability, SIZE=64, STEP=32).asm["ptx"]
    assert "cp.async.cg" in ptx
    assert ("wgmma.mma_async" if capability == 90 else "mma.sync") in ptx
    assert_same(out, a.astype(np.float32) @ b.astype(np.float32).T)


@triton.jit
def tiled_matmul(
    lhs,
    rhs,
    out,
    depth,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    STEP: tl.constexpr,
    FLIP_A: tl.constexpr,
    FLIP_B: tl.constexpr,
    DOUBLE: tl.constexpr,
):
    top, left = tl.program_id(0) * ROWS, tl.program_id(1) * COLUMNS
    total = tl.zeros([ROWS, COLUMNS], tl.float32)
    for k in range(0, depth, STEP):
        a = lhs.load([k, top]).T if FLIP_A else lhs.load([top, k])
        b = rhs.load([left, k]).T if FLIP_B else rhs.load([k, left])
        # Arithmetic on A takes it through registers.
        total = tl.dot(a + a if DOUBLE else a, b, total)
    out.store([top, left], total.to(out.dtype))


@pytest.mark.parametrize(
    ("step", "columns", "flip_a", "flip_b", "double", "warps"),
    [
        (16, 16, False, False, False, 4),
        (32, 32, False, True, False, 4),
        (64, 128, False, False, False, 8),
        (64, 64, True, True, False, 4),
        (32, 32, True, False, False, 4),
        (32, 64, False, False, True, 4),
        (64, 32, True, True, True, 8),
    ],
)
def test_matmul_with_tma(step, columns, flip_a, flip_b, double, warps, launch):
    a, b = small_integers((136, 264), np.float16, 1), small_integers((264, 72), np.float16, 2)
    out, rows = aligned(np.zeros((136, 72), np.float16)), 16 * warps
    lhs = Tiles(aligned(a.T), (step, rows)) if flip_a else Tiles(a, (rows, step))
    rhs = Tiles(aligned(b.T), (columns, step)) if flip_b else Tiles(b, (step, columns))
    grid = (triton.cdiv(136, rows), triton.cdiv(72, columns), 1)
    constants = {"ROWS": rows, "COLUMNS": columns, "STEP": step}
    constants |= {"FLIP_A": flip_a, "FLIP_B": flip_b, "DOUBLE": double}
    launch(tiled_matmul, grid, lhs, rhs, Tiles(out, (rows, columns)), 264, warps=warps, **constants)
    assert_same(out, a.astype(np.float32) @ b.astype(np.float32) * (1 + double))


@triton.jit
def attention(queries, keys, values, out, length):
    q = queries.load([0, 0])
    peak = tl.full([64], -float("inf"), tl.float32)
    weight, total = tl.zeros([64], tl.float32), tl.zeros([64, 32], tl.float32)
    for start in range(0, length, 64):
        scores = tl.dot(q, keys.load([start, 0]).T)
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        p, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        total = tl.dot(p.to(tl.float16), values.load([start, 0]), total * decay[:, None])
        weight, peak = weight * decay + tl.sum(p, axis=1), new_peak
    out.store([0, 0], total / weight[:, None])


def test_attention(launch):
    rng = np.random.default_rng(0)
    q, k, v = (aligned(rng.normal(0, 0.5, (n, 32)).astype(np.float16)) for n in (64, 256, 256))
    out = aligned(np.zeros((64, 32), np.float32))
    launch(attention, 1, *(Tiles(array, (64, 32)) for array in (q, k, v, out)), 256)
    weights = np.exp(q.astype(np.float64) @ k.astype(np.float64).T)
    np.testing.assert_allclose(out, weights / weights.sum(axis=1, keepdims=True) @ v, atol=5e-4)
