"""Matrix products, pipelines and im2col, as CuTe and CUTLASS build them."""

import importlib.util
import itertools
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import qview
from peers import HERE, aligned, assert_same, nvcc, small_integers

EVIDENCE = "CuTe"
SHARED = 64 << 10


@pytest.fixture(scope="module")
def ptx():
    headers = Path(importlib.util.find_spec("cutlass_library").origin).parent / "source/include"
    return nvcc((HERE / "cute.cu").read_text(), f"-I{headers}", "-DNDEBUG")


def product(m, n, k, dtype):
    a, b = small_integers((m, k), dtype, 1), small_integers((n, k), dtype, 2)
    return a, b, a.astype(np.float32) @ b.astype(np.float32).T


@pytest.mark.parametrize(
    ("name", "dtype", "result"),
    [
        ("mmaF16K8", np.float16, np.float32),
        ("mmaBf16", ml_dtypes.bfloat16, np.float32),
        ("mmaTf32", np.float32, np.float32),
        ("mmaE4m3", ml_dtypes.float8_e4m3fn, np.float32),
        ("mmaThroughShared", np.float16, np.float16),
    ],
)
def test_mma(ptx, name, dtype, result, run):
    a, b, expected = product(32, 16, 64, dtype)
    c = aligned(np.zeros(expected.shape, result))
    run(ptx, name, [a, b, c], block=64, shared_bytes=SHARED)
    assert_same(c, expected)


@pytest.mark.parametrize(
    "layout",
    [
        "Registers",
        *map("".join, itertools.product(["K", "MN"], ["INTER", "SW32", "SW64", "SW128"])),
    ],
)
def test_wgmma(ptx, layout, run):
    a, b, expected = product(64, 128, 64, np.float16)
    c = aligned(np.zeros_like(expected))
    run(ptx, f"wgmma{layout}", [a, b, c], block=128, shared_bytes=SHARED)
    assert_same(c, expected)


def specialized_product(tiles):
    a, b, expected = product(128, 32, 64 * tiles, np.float16)
    expected[64:] += expected[0, 0]
    maps = [qview.TensorMap.tiled(x, (len(x), 64), swizzle=128) for x in (a, b)]
    return [*maps, aligned(np.zeros_like(expected)), tiles], expected


@pytest.mark.parametrize("tiles", [1, 8])
def test_warp_specialized_pipeline(ptx, tiles, run):
    args, expected = specialized_product(tiles)
    run(ptx, "specializedProduct", args, block=384, shared_bytes=SHARED)
    assert_same(args[2], expected)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("wgmma.wait_group.sync.aligned 1", "wgmma.wait_group.sync.aligned 2", "busy-operand"),
        ("wgmma.fence.sync.aligned;", "", "missing-fence"),
        ("20480", "20496", "barrier-misuse"),
        ("bar.arrive", "// bar.arrive", "deadlock"),
    ],
)
def test_a_broken_pipeline_is_caught(ptx, old, new, kind):
    assert old in ptx
    args, _ = specialized_product(8)
    with pytest.raises(qview.SimulationError) as caught:
        qview.simulate(ptx.replace(old, new), "specializedProduct", args, 1, 384, SHARED)
    assert caught.value.kind == kind


@pytest.mark.parametrize(("stride", "tap"), [(1, (0, 0)), (1, (2, 1)), (2, (1, 2))])
def test_im2col_gathers_a_convolution_tap(ptx, stride, tap, run):
    """A 3 x 3 filter with a padding of 1, from the second row of outputs on."""
    images = aligned(np.random.default_rng(0).normal(size=(2, 5, 7, 64)).astype(np.float16))
    stored, out = (
        aligned(np.zeros((3, 3, 4, 32), np.float16)),
        aligned(np.zeros((32, 32), np.float16)),
    )
    steps = (1, stride, stride, 1)
    source = qview.TensorMap.im2col(
        images, (-1, -1), (-1, -1), 32, 32, swizzle=64, element_strides=steps
    )
    target = qview.TensorMap.im2col(stored, (0, 0), (0, 0), 32, 32, swizzle=64)
    args = [source, target, out, 32, -1, stride - 1, 0, tap[1], tap[0]]
    run(ptx, "im2col", args, block=64, shared_bytes=2048)

    padded = np.pad(images, [(0, 1), (1, 1), (1, 1), (0, 0)])
    taps = padded[:, tap[0] : tap[0] + 5 : stride, tap[1] : tap[1] + 7 : stride, 32:]
    assert_same(out, taps.reshape(-1, 32)[taps.shape[2] :][:32])
    assert_same(stored, np.pad(out, [(1, 3), (0, 0)]))


def test_int4_conversion(ptx, run):
    packed, out = aligned(np.arange(256, dtype=np.uint8)), aligned(np.zeros(512, np.float16))
    run(ptx, "convertInt4", [packed, out], block=64)
    assert_same(
        out, np.stack([packed & 15, packed >> 4], axis=1).view(ml_dtypes.int4).astype(np.int8)
    )


def test_tf32_conversion(ptx, run):
    """In [1, 2), tf32 has the precision of f16."""
    x = aligned(1 + np.random.default_rng(0).integers(0, 2**12, 1024).astype(np.float32) / 2**12)
    out = aligned(np.zeros_like(x))
    run(ptx, "convertTf32", [x, out], block=1024)
    assert_same(out, x.astype(np.float16))
