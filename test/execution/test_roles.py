"""How the threads of a role wait for each other, and for another role."""

import numpy as np
import oracle
import qview
from harness import DEFAULT, aligned_copy, needs_tma, unwritten
from harness.timings import timings

pytestmark = needs_tma
VALUES = aligned_copy(np.arange(256, dtype=np.float32))


def check(body, expected):
    kernel = DEFAULT.compile(f"""
    !map = !qview.tensor_map<tiled, box = 64xf32>
    !tile = memref<64xf32, #gpu.address_space<workgroup>>
    !array = memref<256xf32>
    gpu.module @kernels {{
      gpu.func @run(%map: !map, %in: !array, %out: !array) workgroup(%tile: !tile, %other: !tile)
          kernel attributes {{known_block_size = array<i32: 256, 1, 1>}} {{
        %t = gpu.thread_id x
        %own = affine.apply affine_map<(t) -> (t mod 64)>(%t)
        {body}
        gpu.return
      }}
    }}""")
    for timing in timings():
        out = unwritten(256, "float32")
        with timing:
            kernel.launch(qview.TensorMap.tiled(VALUES, (64,)), VALUES, out, grid=1)
        oracle.assert_same_bits(out, expected)


def test_a_release_covers_the_reads_of_every_lane():
    """One lane arrives for its warp, and nothing else here keeps the others in step with it."""
    body = """
      %c0 = arith.constant 0 : index
      %c64 = arith.constant 64 : index
      %c256 = arith.constant 256 : index
      %full = qview.barrier_create : !qview.barrier
      %free = qview.barrier_create : !qview.barrier
      qview.roles [1, 2] {
        scf.for %start = %c0 to %c256 step %c64 {
          qview.tensor_map_load %map[%start] into %tile signal %full : !map, !tile
          qview.barrier_commit %full
          qview.barrier_wait %free
        }
      }, {
        scf.for %start = %c0 to %c256 step %c64 {
          qview.barrier_wait %full
          %x = memref.load %tile[%own] : !tile
          qview.barrier_release %free
          %i = arith.addi %start, %own : index
          memref.store %x, %out[%i] : !array
        }
      }"""
    check(body, VALUES)


def test_each_role_and_the_block_have_barriers_of_their_own():
    """The idle warps reach the block's barrier while the roles still use theirs."""

    def reverse(tile):
        return f"""
          %x = memref.load %in[%t] : !array
          memref.store %x, {tile}[%own] : !tile
          gpu.barrier
          %y = memref.load {tile}[%mirror] : !tile
          gpu.barrier
          memref.store %y, {tile}[%own] : !tile"""

    body = f"""
      %mirror = affine.apply affine_map<(t) -> (63 - t)>(%own)
      qview.roles [2, 2] {{ {reverse("%tile")} }}, {{ {reverse("%other")} }}
      gpu.barrier
      %first = memref.load %tile[%own] : !tile
      %second = memref.load %other[%own] : !tile
      %sum = arith.addf %first, %second : f32
      memref.store %sum, %out[%t] : !array"""
    check(body, np.tile((VALUES[:64] + VALUES[128:192])[::-1], 4))
