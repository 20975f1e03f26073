"""Users' TMA kernels. They state no byte count, phase or fence, and must race under no timing."""

import numpy as np
import oracle
import pytest
import qview
from harness import (
    DEFAULT,
    MLIR_TYPES,
    View,
    aligned_copy,
    needs_tma,
    random_tensor,
    tuned_targets,
    unwritten,
)
from harness.timings import timings
from oracle import FORMATS, Format

pytestmark = needs_tma
SHARED = "#gpu.address_space<workgroup>"
# The thread's number, and the block's size, whatever the block's shape.
THREAD = """
  %tx = gpu.thread_id x
  %ty = gpu.thread_id y
  %tz = gpu.thread_id z
  %nx = gpu.block_dim x
  %ny = gpu.block_dim y
  %nz = gpu.block_dim z
  %t = affine.apply affine_map<(x, y, z)[m, n] -> (x + m * (y + n * z))>(%tx, %ty, %tz)[%nx, %ny]
  %threads = affine.apply affine_map<()[x, y, z] -> (x * y * z)>()[%nx, %ny, %nz]
"""


def box_of(array, corner, box):
    """The elements of a box, with zeros outside the array."""
    tile = np.zeros(box, array.dtype)
    for index in np.ndindex(*box):
        position = np.add(corner, index)
        if ((position >= 0) & (position < array.shape)).all():
            tile[index] = array[tuple(position)]
    return tile


def copy_kernel(box, element):
    """Loads one box at the given coordinates, and writes it out flat."""
    shaped, size = "x".join([*map(str, box), element]), int(np.prod(box))
    coordinates = [f"%p{axis}" for axis in range(len(box))]
    return f"""
    !map = !qview.tensor_map<tiled, box = {shaped}>
    !tile = memref<{shaped}, {SHARED}>
    !flat = memref<{size}x{element}, {SHARED}>
    gpu.module @kernels {{
      gpu.func @copy(%map: !map, {", ".join(f"{p}: index" for p in coordinates)},
                     %out: memref<?x{element}>) workgroup(%tile: !tile) kernel {{
        %full = qview.barrier_create : !qview.barrier
        qview.tensor_map_load %map[{", ".join(coordinates)}] into %tile signal %full : !map, !tile
        qview.barrier_commit %full
        qview.barrier_wait %full
        {THREAD}
        %flat = memref.reinterpret_cast %tile to offset: [0], sizes: [{size}], strides: [1]
            : !tile to !flat
        %size = arith.constant {size} : index
        scf.for %i = %t to %size step %threads {{
          %x = memref.load %flat[%i] : !flat
          memref.store %x, %out[%i] : memref<?x{element}>
        }}
        gpu.return
      }}
    }}"""


def check_copy(kernel, array, corner, box, block=64):
    out = aligned_copy(np.ones(int(np.prod(box)), array.dtype))
    kernel.launch(qview.TensorMap.tiled(array, box), *corner, out, grid=1, block=block)
    oracle.assert_same_bits(out.reshape(box), box_of(array, corner, box), f"the box at {corner}")


def random_array(shape, dtype):
    return aligned_copy(oracle.round_to(np.random.default_rng(0).uniform(2, 120, shape), dtype))


@pytest.mark.parametrize(
    ("shape", "box", "dtype"),
    [
        ((100,), (32,), "float32"),
        ((10, 112), (4, 48), "uint8"),
        ((5, 6, 24), (2, 3, 8), "float16"),
        ((3, 4, 5, 16), (2, 1, 3, 8), "bfloat16"),
        ((3, 2, 4, 3, 8), (2, 2, 3, 2, 4), "float32"),
    ],
    ids=str,
)
def test_boxes_inside_across_and_outside_the_edges(shape, box, dtype):
    array = random_array(shape, dtype)
    kernel = DEFAULT.compile(copy_kernel(box, MLIR_TYPES[dtype].removeprefix("u")))
    unit, rows = 16 // array.itemsize, len(shape) - 1
    corners = [(*[0] * rows, 0), (*[1, 0, 2, 1][:rows], unit), (*[-1] * rows, -unit), shape]
    for corner in [*corners, (*(size - 1 for size in shape[:-1]), shape[-1] - unit)]:
        check_copy(kernel, array, corner, box)


@pytest.mark.parametrize("block", [1, 7, 32, 48, 1024, (8, 8), (1, 64), (4, 3, 9)], ids=str)
def test_one_thread_issues_the_copy_in_any_block(block):
    kernel = DEFAULT.compile(copy_kernel((8, 32), "i8"))
    for timing in timings():
        with timing:
            check_copy(kernel, random_array((20, 64), "uint8"), (3, 16), (8, 32), block)


def test_a_map_over_padded_rows():
    array = random_array((9, 96), "uint8")[:, :90]
    check_copy(DEFAULT.compile(copy_kernel((8, 32), "i8")), array, (2, 64), (8, 32))


@pytest.mark.parametrize("target", tuned_targets("sm_90a", "sm_100a", "sm_120a"))
@pytest.mark.parametrize(
    "format",
    [
        FORMATS["nvfp4"],
        Format("float6_e2m3fn", "float8_e8m0fnu", (16,)),
        Format("int8", "float16", (32,)),
    ],
    ids=lambda format: format.element,
)
def test_codes_and_scales_are_read_through_a_view(format, target):
    """Two copies signal one barrier. The tiles of the last rows are partly outside the tensor."""
    rows, columns = 4, 256
    known = "global" if format.global_op else "none"
    spaces = {"values_space": "workgroup", "scales_space": "workgroup"}
    view = View(format, "float16", (rows, columns), known, **spaces)
    row_bytes, row_scales = columns * format.bits // 8, columns // format.block[0]
    scale_type = "f16" if format.scale == "float16" else "i8"
    kernel = target.compile(f"""
    !view = {view}
    !codes_map = !qview.tensor_map<tiled, box = {rows}x{row_bytes}xi8>
    !scales_map = !qview.tensor_map<tiled, box = {rows}x{row_scales}x{scale_type}>
    !codes = memref<{rows}x{row_bytes}xi8, {SHARED}>
    !scales = memref<{rows}x{row_scales}x{scale_type}, {SHARED}>
    gpu.module @kernels {{
      gpu.func @read(%codes_map: !codes_map, %scales_map: !scales_map, %global: f32,
                     %out: memref<?x?xf16>) workgroup(%scales: !scales, %codes: !codes) kernel {{
        %x = gpu.block_id x
        %y = gpu.block_id y
        %top = affine.apply affine_map<(y) -> (y * {rows})>(%y)
        %byte = affine.apply affine_map<(x) -> (x * {row_bytes})>(%x)
        %scale = affine.apply affine_map<(x) -> (x * {row_scales})>(%x)
        %full = qview.barrier_create : !qview.barrier
        qview.tensor_map_load %codes_map[%top, %byte] into %codes signal %full : !codes_map, !codes
        qview.tensor_map_load %scales_map[%top, %scale] into %scales signal %full
            : !scales_map, !scales
        qview.barrier_commit %full
        qview.barrier_wait %full

        %w = qview.make_quantized_view values(%codes : !codes) scales(%scales : !scales)
            {"known(%global)" if format.global_op else ""} : !view
        %run = gpu.thread_id x
        %r = gpu.thread_id y
        %c = affine.apply affine_map<(run) -> (run * 16)>(%run)
        %values = qview.quantized_read %w[%r, %c] : !view -> vector<16xf16>
        %row = arith.addi %top, %r : index
        %column = affine.apply affine_map<(x, c) -> (x * {columns} + c)>(%x, %c)
        vector.store %values, %out[%row, %column] : memref<?x?xf16>, vector<16xf16>
        gpu.return
      }}
    }}""")
    tensor = random_tensor(view, (10, 3 * columns))
    scales = tensor.scales if scale_type == "f16" else tensor.scales.view(np.uint8)
    codes_map = qview.TensorMap.tiled(aligned_copy(tensor.packed()), (rows, row_bytes))
    scales_map = qview.TensorMap.tiled(aligned_copy(scales), (rows, row_scales))
    expected = np.pad(tensor.dequantize("float16"), ((0, 2), (0, 0)))
    for timing in timings():
        out = unwritten(expected.shape, "float16")
        with timing:
            global_scale = tensor.global_scale or 0.0
            kernel.launch(codes_map, scales_map, global_scale, out, grid=(3, 3), block=(16, rows))
        oracle.assert_same_bits(out, expected)


HOST_FUNCTION = """
module attributes {gpu.container_module} {
  func.func @fetch(%array: memref<?x?xi8>, %row: index, %out: memref<?xi8>) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %map = qview.tensor_map_create %array : memref<?x?xi8> -> !map
    gpu.launch_func @kernels::@copy blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%map : !map, %row : index, %c32 : index, %out : memref<?xi8>)
    return
  }
"""


def test_a_host_function_makes_the_map():
    source = copy_kernel((8, 32), "i8").replace("gpu.module", HOST_FUNCTION + "gpu.module") + "}"
    array, out = random_array((20, 64), "uint8"), aligned_copy(np.ones(256, np.uint8))
    DEFAULT.compile(source).call(array, 15, out)
    assert np.array_equal(out.reshape(8, 32), box_of(array, (15, 32), (8, 32)))
