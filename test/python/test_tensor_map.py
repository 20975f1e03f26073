import ml_dtypes
import numpy as np
import pytest
import qview
from qview import TensorMap


def padded_tile(array, coords, box):
    """No box in these tests starts more than its own extent outside the array."""
    padded = np.pad(array, [(extent, extent) for extent in box])
    return padded[tuple(slice(b + c, 2 * b + c) for c, b in zip(coords, box, strict=True))]


@pytest.mark.parametrize(
    ("shape", "dtype", "box", "coords"),
    [
        ((64,), np.uint8, (32,), (48,)),
        ((40, 48), np.float16, (16, 32), (8, 16)),
        ((40, 48), ml_dtypes.bfloat16, (16, 32), (-3, 32)),
        ((40, 48), ml_dtypes.float8_e4m3fn, (3, 16), (38, -16)),
        ((3, 4, 8), np.int64, (2, 3, 4), (2, -1, 6)),
        ((2, 3, 2, 3, 8), np.float32, (2, 2, 1, 2, 4), (1, 0, 1, -1, 4)),
    ],
)
def test_load_gives_the_box_with_zeros_outside(shape, dtype, box, coords):
    array = np.random.default_rng(0).integers(1, 100, shape).astype(dtype)
    tile = TensorMap.tiled(array, box=box).load(coords)
    np.testing.assert_array_equal(tile, padded_tile(array, coords, box), strict=True)


def test_a_map_sees_a_slice_and_later_writes():
    whole = np.zeros((8, 64), np.int32)
    tensor_map = TensorMap.tiled(whole[:, :6], box=(2, 8))
    whole += 7
    assert tensor_map.load((0, 0)).tolist() == [[7] * 6 + [0] * 2] * 2


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 511), {"box": (4, 8)}, "16"),
        ((4, 512), {"box": (4, 512)}, "256"),
        ((4, 512), {"box": (8,)}, r"box: expected 2 integers, got \(8,\)"),
        ((4, 512), {"box": (4, 8), "swizzle": 16}, "swizzle: expected one of 0, 32, 64, 128"),
        ((4, 512), {"box": (4, 8), "element_strides": 1}, "element_strides: expected 2 integers"),
        ((4, 512), {"box": (4, 8), "fill": 0}, "fill: expected one of 'zero', 'nan'; got 0"),
        ((4, 512), {"box": (4, 8), "tf32": True}, "expected float32 to load as tf32, got float16"),
    ],
)
def test_refused_maps(shape, options, message):
    with pytest.raises(qview.ArgumentError, match=message):
        TensorMap.tiled(np.zeros(shape, np.float16), **options)


def test_refused_loads():
    array = np.zeros((2, 4, 64), np.float16)
    with pytest.raises(qview.ArgumentError, match="coords: expected 3 integers"):
        TensorMap.tiled(array, (1, 1, 8)).load((0, 0))
    with pytest.raises(qview.ArgumentError, match="starts on 16 bytes"):
        TensorMap.tiled(array, (1, 1, 8)).load((0, 0, 3))
    images = TensorMap.im2col(array, lower=(0,), upper=(-1,), channels=8, pixels=4)
    with pytest.raises(qview.ArgumentError, match="within the corners: expected at most 2, got 3"):
        images.load((0, 3, 0))
    with pytest.raises(qview.ArgumentError, match="offsets: expected at least 0, got -1"):
        images.load((0, 0, 0), (-1,))
    with pytest.raises(qview.CompileError, match="needs TMA for an im2col map"):
        images.load((0, 0, 0), chip="sm_80")


def test_refused_stores():
    array, tile = np.zeros((2, 4, 64), np.float16), np.ones((1, 1, 8), np.float16)
    with pytest.raises(qview.ArgumentError, match=r"tile: expected float16 \(1, 2, 8\)"):
        TensorMap.tiled(array, (1, 2, 8)).store(tile, (0, 0, 0))
    with pytest.raises(qview.ArgumentError, match="store: expected a tiled map"):
        TensorMap.im2col(array, (0,), (0,), 8, 1).store(tile, (0, 0, 0))
    array.flags.writeable = False
    with pytest.raises(qview.ArgumentError, match="read-only"):
        TensorMap.tiled(array, (1, 1, 8)).store(tile, (0, 0, 0))
