"""Every kind of copy through a tensor map, with TMA and without."""

import itertools

import numpy as np
import oracle
import pytest
import qview
from harness import (
    COPIERS,
    DEFAULT,
    View,
    aligned_copy,
    argument,
    needs_tma,
    random_tensor,
    rotation,
    unwritten,
)
from harness.boxes import box_of, expected_tile
from harness.layouts import HOLE
from harness.ptxas import assemble
from harness.timings import timings
from numpy.lib.stride_tricks import as_strided
from oracle import FORMATS, Format
from qview import TensorMap

DTYPES = ["uint8", "float16", "float32", "int64", "bfloat16", "float8_e8m0fnu"]
SHARED = "#gpu.address_space<workgroup>"


def counting(shape, dtype):
    values = np.random.default_rng(0).integers(1, 120, shape)
    return aligned_copy(values.astype(np.float32).astype(oracle.dtype_of(dtype)))


@pytest.mark.parametrize("target", COPIERS)
@pytest.mark.parametrize(
    ("rank", "swizzle", "dtype"), rotation([1, 2, 3, 4, 5, 2, 3], [0, 32, 64, 128], DTYPES)
)
def test_tiled_loads_and_stores(rank, swizzle, dtype, target):
    """The rows are ragged, and some boxes are narrower than their swizzle."""
    chunk = 16 // oracle.dtype_of(dtype).itemsize
    box = (2, 1, 3, 9, chunk * (max(swizzle, 16) // 16 - (rank == 3 and swizzle > 32)))[-rank:]
    steps = (1, 1, 2, 1 + rank % 2, 1)[-rank:]
    canvas = counting((3, 2, 4, 13, 12 * chunk)[-rank:], dtype)
    array = canvas[..., : 10 * chunk + 1]
    map = TensorMap.tiled(array, box, swizzle=swizzle, element_strides=steps)
    corners = [
        (0, 0, 0, 0, 0),
        (2, 1, 2, 7, 9 * chunk),
        (-1, 0, -1, -3, -chunk),
        (0, 0, 0, 0, 2**33),
    ]
    for corner in (corner[-rank:] for corner in corners):
        expected = expected_tile(array, box_of(array.shape, corner, box, steps))
        oracle.assert_same_bits(map.load(corner, chip=target.chip), expected, f"at {corner}")
    for corner in (corner[-rank:] for corner in [*corners, (0, 1, 1, 1, 3)]):
        elements, after = box_of(array.shape, corner, box, steps), canvas.copy()
        tile = counting(elements.shape, dtype)[::-1]
        after[np.unravel_index(elements[elements != HOLE], array.shape)] = tile[elements != HOLE]
        map.store(tile, corner, chip=target.chip)
        oracle.assert_same_bits(canvas, after, f"at {corner}")


@pytest.mark.parametrize("target", COPIERS)
@pytest.mark.parametrize("strides", [(0, 0, 4), (0, 32, 4), (16, 0, 4), (16, 16, 4), (16, 48, 4)])
def test_rows_may_repeat_or_overlap(strides, target):
    array = as_strided(counting(64, "float32"), (2, 3, 8), strides)
    tile = TensorMap.tiled(array, (2, 4, 8)).load((0, 0, 4), chip=target.chip)
    np.testing.assert_array_equal(tile, np.pad(array[:, :, 4:], [(0, 0), (0, 1), (0, 4)]))


@pytest.mark.parametrize("target", COPIERS)
def test_a_store_needs_a_place_for_each_row(target):
    array = as_strided(counting(8, "float32"), (2, 8), (0, 4))
    with pytest.raises(qview.ArgumentError, match="can hold a result in each element"):
        TensorMap.tiled(array, (2, 8)).store(counting((2, 8), "float32"), (0, 0), chip=target.chip)


@pytest.mark.parametrize("target", COPIERS)
def test_a_tile_may_be_overwritten_right_after_its_store(target):
    """Each thread fills a place that another warp, or the TMA unit, copies out."""
    kernel = target.compile(f"""
      !map = !qview.tensor_map<tiled, box = 64xf32>
      !tile = memref<64xf32, {SHARED}>
      gpu.module @kernels {{
        gpu.func @copy(%from: memref<192xf32>, %to: !map) workgroup(%tile: !tile) kernel {{
          %c0 = arith.constant 0 : index
          %c64 = arith.constant 64 : index
          %c192 = arith.constant 192 : index
          %t = gpu.thread_id x
          %place = affine.apply affine_map<(t) -> (63 - t)>(%t)
          scf.for %start = %c0 to %c192 step %c64 {{
            %i = arith.addi %start, %place : index
            %x = memref.load %from[%i] : memref<192xf32>
            memref.store %x, %tile[%place] : !tile
            qview.tensor_map_store %tile into %to[%start] : !tile, !map
          }}
          gpu.return
        }}
      }}""")
    array = counting(192, "float32")
    for timing in timings():
        out = unwritten(192, "float32")
        with timing:
            kernel.launch(array, TensorMap.tiled(out, (64,)), grid=1, block=64)
        oracle.assert_same_bits(out, array)


@pytest.mark.parametrize("target", COPIERS)
@pytest.mark.parametrize("swizzle", [32, 64, 128])
def test_a_swizzle_permutes_the_chunks_of_each_row(swizzle, target):
    array = counting((16, swizzle // 4), "float32")
    tile = TensorMap.tiled(array, array.shape, swizzle=swizzle).load(
        (0, 0), raw=True, chip=target.chip
    )
    chunks = np.arange(swizzle)
    expected = array.reshape(-1, 4)[chunks ^ chunks // 8 % (swizzle // 16)]
    np.testing.assert_array_equal(tile.reshape(-1, 4), expected)


@pytest.mark.parametrize("target", COPIERS)
def test_nan_fill_tf32_and_interleave(target):
    elements = box_of((3, 8), (-1, 4), (4, 8), (1, 1))
    for dtype in ("float16", "bfloat16", "float32", "float64"):
        array = counting((3, 8), dtype)
        corner = (-1, 8 if array.itemsize == 2 else 4)
        tile = TensorMap.tiled(array, (4, 8), fill="nan", l2_promotion=0).load(
            corner, chip=target.chip
        )
        oracle.assert_same_bits(
            tile, expected_tile(array, box_of((3, 8), corner, (4, 8), (1, 1)), np.nan)
        )
    array = np.random.default_rng(0).normal(size=(3, 8)).astype(np.float32)
    tile = TensorMap.tiled(array, (4, 8), tf32=True).load((-1, 4), chip=target.chip)
    oracle.assert_same_bits(tile, expected_tile(oracle.round_to_tf32(array), elements))
    for group, swizzle in ((8, 0), (16, 32)):
        images = counting((2, 3, 5, 6, group), "float16")
        map = TensorMap.tiled(images, (1, 2, 4, 4, group), interleave=2 * group, swizzle=swizzle)
        tile = map.load((1, 1, 1, 2, 0), chip=target.chip)
        np.testing.assert_array_equal(tile, images[1:, 1:, 1:, 2:])


@needs_tma
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("spatial", [(9,), (5, 6), (3, 4, 5)], ids=str)
def test_im2col_gives_a_row_for_each_output_pixel(spatial, stride):
    """A filter of three taps with a padding of 1, from the second output pixel on."""
    images, axes = counting((2, *spatial, 24), "float16"), len(spatial)
    steps = (1, *[stride] * axes, 1)
    map = TensorMap.im2col(
        images, (-1,) * axes, (-1,) * axes, 16, 40, element_strides=steps, swizzle=32
    )
    padded = np.pad(images, [(0, 9), *[(1, 1)] * axes, (0, 8)])
    for taps in itertools.islice(itertools.product(range(3), repeat=axes), 0, None, 2):
        window = [slice(tap, tap + n, stride) for tap, n in zip(taps, spatial, strict=True)]
        rows = padded[(slice(None), *window, slice(16, 32))].reshape(-1, 16)
        first = (0, *[-1] * (axes - 1), stride - 1, 16)
        np.testing.assert_array_equal(map.load(first, taps), rows[1:41])


@pytest.mark.parametrize("target", COPIERS)
def test_questions_about_a_map(target):
    questions = ["shape %map[0]", "shape %map[2]", "stride %map[0]", "stride %map[2]", "rank %map"]
    questions += ["len %map", "buffer_len %map", "vector_size %map"]
    questions += [f"coordinate %map[{axis}] at %offset" for axis in range(3)]
    answers = "".join(f"%a{i} = qview.{q} : !map\n" for i, q in enumerate(questions))
    count, names = len(questions), ", ".join(f"%a{i}" for i in range(len(questions)))
    kernel = target.compile(f"""
      !given = !qview.tensor_map<tiled, box = 1x2x4xf32>
      !map = !qview.tensor_map<tiled, box = 1x2x4xtf32>
      gpu.module @kernels {{
        gpu.func @ask(%given: !given, %offset: index, %out: memref<{count}xindex>) kernel {{
          %view = qview.make_view %given : !qview.view<!given>
          %back = qview.tensor_map_of %view : !qview.view<!given>
          %map = qview.downcast %back : !given to !map
          {answers}
          %all = vector.from_elements {names} : vector<{count}xindex>
          %c0 = arith.constant 0 : index
          vector.store %all, %out[%c0] : memref<{count}xindex>, vector<{count}xindex>
          gpu.return
        }}
      }}""")
    array, out = counting((3, 6, 12), "float32")[:, :5, :7], np.zeros(count, np.int64)
    assemble(kernel).launch(TensorMap.tiled(array, (1, 2, 4)), 180, out, grid=1, block=1)
    assert out[:8].tolist() == [3, 7, 72, 1, 3, 105, 2 * 72 + 4 * 12 + 7, 1]
    assert out[8:].tolist() == [180 // 72 % 3, 180 // 12 % 5, 180 % 7]


@pytest.mark.parametrize("target", COPIERS)
def test_views_over_maps_place_the_copies(target):
    """Each block moves a tile of a padded window to the transposed place in a tiling."""
    kernel = target.compile(f"""
      !map = !qview.tensor_map<tiled, box = 4x8xf32>
      !whole = !qview.view<!map>
      !window = !qview.view<!map to #qview.slice<at [?, -4] size [12, 24]> to #qview.tile<4, 8>>
      !out = !qview.view<!map to #qview.tile<4, 8> to #qview.permute<1, 0, 2, 3>, writable>
      !tile = memref<4x8xf32, {SHARED}>
      gpu.module @kernels {{
        gpu.func @move(%from: !whole, %to: !out, %top: index) workgroup(%tile: !tile) kernel {{
          %c0 = arith.constant 0 : index
          %i = gpu.block_id x
          %j = gpu.block_id y
          %window = qview.with_layout %from(%top) : !whole to !window
          qview.tensor_map_prefetch %window : !window
          qview.tensor_map_prefetch %window[%i, %j, %c0, %c0] : !window
          %full = qview.barrier_create : !qview.barrier
          qview.tensor_map_load %window[%i, %j, %c0, %c0] into %tile signal %full : !window, !tile
          qview.barrier_commit %full
          qview.barrier_wait %full
          qview.tensor_map_store %tile into %to[%i, %j, %c0, %c0] : !tile, !out
          gpu.return
        }}
      }}""")
    source = counting((9, 16), "float32")
    source.flags.writeable = False
    tiles = np.pad(source, [(2, 1), (4, 4)]).reshape(3, 4, 3, 8)
    for timing in timings():
        out = unwritten((12, 24), "float32")
        with timing:
            maps = (TensorMap.tiled(array, (4, 8)) for array in (source, out))
            assemble(kernel).launch(*maps, -2, grid=(3, 3), block=(8, 5))
        np.testing.assert_array_equal(out, tiles.transpose(2, 1, 0, 3).reshape(12, 24))


TILES = {
    "mxfp4, swizzled": (FORMATS["mxfp4"], 64, True),
    "mxfp6": (FORMATS["mxfp6_e2m3"], 0, True),
    "nvfp4 without a map": (FORMATS["nvfp4"], 0, False),
    "fp6 without a map": (FORMATS["mxfp6_e3m2"], 0, False),
    "zeros and offsets": (Format("uint4", "float16", (4, 128), None, True, 0, "float32"), 0, True),
    "within a block": (Format("float8_e4m3fn", "float32", (16, 256)), 128, True),
}


@pytest.mark.parametrize("target", COPIERS)
@pytest.mark.parametrize(("format", "swizzle", "has_map"), TILES.values(), ids=TILES)
def test_quantized_tiles_come_with_their_scales(format, swizzle, has_map, target):
    """Rows of 2880 have 90 MX scales, a pitch that TMA cannot take. A loop reuses the tile."""
    shape = (13, 2880 if has_map else 333)
    view = View(
        format,
        shape=(None, None),
        known="global" if format.global_op else "none",
        constant=0.3 if format.global_op else None,
    )
    parts = {
        "scales": view.format.scale,
        "zeros": format.stores_zeros and "uint8",
        "offsets": format.offset,
    }
    types = {
        "float8_e8m0fnu": "i8",
        "float8_e4m3fn": "i8",
        "uint8": "i8",
        "float16": "f16",
        "float32": "f32",
    }
    buffers = {
        name: f"memref<64x{types[dtype]}, {SHARED}>" for name, dtype in parts.items() if dtype
    }
    row_bytes = 16 * format.bits
    buffers = {"values": f"memref<8x{row_bytes}xi8, {SHARED}>", **buffers}
    spaces = "".join(f", {name} = <space = workgroup>" for name in list(buffers)[1:])
    codes = f", values = <space = workgroup, align = {max(128, 8 * swizzle)}, swizzle = {swizzle}>"
    tile_type = str(view).replace("?x?", "8x128")[:-1] + codes + spaces + ">"
    kernel = target.compile(f"""
      !map = !qview.tensor_map<tiled, box = 8x{row_bytes}xi8, swizzle = {swizzle}>
      !tile = {tile_type}
      gpu.module @kernels {{
        gpu.func @expand(%w: {view}, %out: memref<16x?xf16> {", %map: !map" * has_map})
            workgroup({", ".join(f"%{name}: {type}" for name, type in buffers.items())}) kernel {{
          %c0 = arith.constant 0 : index
          %c8 = arith.constant 8 : index
          %c128 = arith.constant 128 : index
          %tile = qview.make_quantized_view
              {" ".join(f"{name}(%{name} : {type})" for name, type in buffers.items())} : !tile
          %block = gpu.block_id x
          %top = arith.muli %block, %c8 : index
          %i = gpu.thread_id y
          %run = gpu.thread_id x
          %j = arith.muli %run, %c8 : index
          %row = arith.addi %top, %i : index
          %columns = qview.shape %w[1] : {view}
          %full = qview.barrier_create : !qview.barrier
          scf.for %left = %c0 to %columns step %c128 {{
            qview.quantized_load %w[%top, %left] {"through(%map : !map)" * has_map} into %tile
                signal %full : {view}, !tile
            qview.barrier_commit %full
            qview.barrier_wait %full
            %x = qview.quantized_read %tile[%i, %j] : !tile -> vector<8xf16>
            %column = arith.addi %left, %j : index
            vector.store %x, %out[%row, %column] : memref<16x?xf16>, vector<8xf16>
          }}
          gpu.return
        }}
      }}""")
    tensor = random_tensor(view, shape)
    w, out = argument(tensor, view), unwritten((16, -(-shape[1] // 128) * 128), "float16")
    maps = [TensorMap.tiled(w.values, (8, row_bytes), swizzle=swizzle)] if has_map else []
    assemble(kernel).launch(w, out, *maps, grid=2, block=(16, 8))
    oracle.assert_same_bits(out[:13, : shape[1]], tensor.dequantize("float16"))


@needs_tma
def test_a_host_function_makes_a_map_and_stores_through_it():
    kernel = DEFAULT.compile(f"""
      !map = !qview.tensor_map<tiled, box = 2x8xf32, swizzle = 32, l2_promotion = 256>
      !tile = memref<2x8xf32, {SHARED}>
      module attributes {{gpu.container_module}} {{
        gpu.module @kernels {{
          gpu.func @copy(%from: !map, %to: !map) workgroup(%tile: !tile) kernel {{
            %c0 = arith.constant 0 : index
            %full = qview.barrier_create : !qview.barrier
            qview.tensor_map_load %from[%c0, %c0] into %tile signal %full : !map, !tile
            qview.barrier_commit %full
            qview.barrier_wait %full
            qview.tensor_map_store %tile into %to[%c0, %c0] : !tile, !map
            gpu.return
          }}
        }}
        func.func @run(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {{
          %c1 = arith.constant 1 : index
          %from = qview.tensor_map_create %x : memref<?x?xf32> -> !map
          %to = qview.tensor_map_create %y : memref<?x?xf32> -> !map
          gpu.launch_func @kernels::@copy blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
              args(%from : !map, %to : !map)
          return
        }}
      }}""")
    x, y = counting((3, 12), "float32"), np.zeros((4, 8), np.float32)
    x.flags.writeable = False
    kernel.call(x, y)
    np.testing.assert_array_equal(y, np.pad(x[:2, :8], [(0, 2), (0, 0)]))
    with pytest.raises(qview.ArgumentError, match="16 bytes"):
        kernel.call(x, np.zeros((4, 7), np.float32))
