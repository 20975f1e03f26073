"""Kernels of one's own, from the ops on fragments and from roles."""

import numpy as np
import pytest
import qview
from harness import DEFAULT, MLIR_TYPES, Target, unwritten
from harness.products import (
    TUNED_FORMATS,
    as_weights,
    exact_product,
    random_activations,
    random_weights,
)
from harness.ptxas import assemble

WARP = """
  gpu.func @multiply(%x: !x, %w: !w, %y: !y) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %step = arith.constant STEP : index
    %zeros = arith.constant dense<0.0> : vector<4x6xf32>
    %columns = qview.shape %w[1] : !w
    %sums = scf.for %k = %c0 to %columns step %step iter_args(%before = %zeros) -> vector<4x6xf32> {
      %a = qview.fragment_read %w[%c0, %k] checked ORDER : !w -> vector<4xRUNxLANE>
      %b = qview.fragment_read %x[%c0, %k] ORDER checked : !x -> vector<3xRUNxLANE>
      %after = qview.mma %a, %b, %before : vector<4xRUNxLANE>, vector<3xRUNxLANE>, vector<4x6xf32>
      scf.yield %after : vector<4x6xf32>
    }
    qview.fragment_write %sums, %y[%c1, %c0] checked : vector<4x6xf32>, !y
    gpu.return
  }"""


@pytest.mark.parametrize(
    ("lane", "run", "order"),
    [("float16", 8, ""), ("bfloat16", 4, "interleaved"), ("float32", 2, ""), ("tf32", 2, "")],
)
def test_a_warp_multiplies_fragments(lane, run, order):
    tensor = random_weights(TUNED_FORMATS["mxfp4"], (29, 70), whole=True)
    x = random_activations((22, 70), "float32" if lane == "tf32" else lane, whole=True)
    w, y = as_weights(tensor), unwritten((23, 29), "float32")
    source = WARP.replace("!w", w.mlir_type(lane)).replace("!x", "!qview.view<memref<?x?xLANE>>")
    for name, text in {
        "!y": "!qview.view<memref<?x?xf32>, writable>",
        "LANE": MLIR_TYPES[lane],
        "RUN": run,
        "STEP": 4 * run,
        "ORDER": order,
    }.items():
        source = source.replace(name, str(text))
    assemble(DEFAULT.compile_kernels(source)).launch(x, w, y, grid=1, block=32)
    np.testing.assert_array_equal(y[1:], exact_product(x, tensor))
    assert (y[0] == unwritten((), "float32")).all()


ROLES = """
!w = WEIGHTS
!map = !qview.tensor_map<tiled, box = 8x64xf16, swizzle = 128>
!ring = memref<2048xi8, #gpu.address_space<workgroup>>
!tile = memref<8x64xf16, #gpu.address_space<workgroup>>
!y = !qview.view<memref<?x?xf32>, writable>
gpu.module @kernels {
  gpu.func @multiply(%x: !map, %w: !w, %y: !y) workgroup(%ring: !ring) kernel
      attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %steps = arith.constant 7 : index
    %c16 = arith.constant 16 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    %c1024 = arith.constant 1024 : index
    %full = qview.barrier_create : !qview.barrier<2>
    %free = qview.barrier_create : !qview.barrier<2>
    qview.roles [2, 4] {
      scf.for %step = %c0 to %steps step %c1 {
        %reuses = arith.cmpi uge, %step, %c2 : index
        scf.if %reuses {
          qview.barrier_wait %free[%step of 2]
        }
        %slot = arith.remui %step, %c2 : index
        %start = arith.muli %slot, %c1024 : index
        %tile = memref.view %ring[%start][] : !ring to !tile
        %k = arith.muli %step, %c64 : index
        qview.tensor_map_load %x[%c0, %k] into %tile signal %full[%step of 2] : !map, !tile
        qview.barrier_commit %full[%step of 2]
      }
    }, {
      %thread = gpu.thread_id x
      %warp = arith.divui %thread, %c32 : index
      %c4 = arith.constant 4 : index
      %own = arith.subi %warp, %c4 : index
      %row = arith.muli %own, %c16 : index
      %zeros = arith.constant dense<0.0> : vector<2x2xf32>
      %sums = scf.for %step = %c0 to %steps step %c1
          iter_args(%before = %zeros) -> vector<2x2xf32> {
        %k = arith.muli %step, %c64 : index
        %a = qview.fragment_read %w[%row, %k] interleaved : !w -> vector<2x16xf16>
        %slot = arith.remui %step, %c2 : index
        %start = arith.muli %slot, %c1024 : index
        %tile = memref.view %ring[%start][] : !ring to !tile
        qview.barrier_wait %full[%step of 2]
        %pending = qview.mma_start %a, %tile, %before : vector<2x16xf16>, !tile, vector<2x2xf32>
        %after = qview.mma_wait %pending : vector<2x2xf32>
        qview.barrier_release %free[%step of 2]
        scf.yield %after : vector<2x2xf32>
      }
      qview.fragment_write %sums, %y[%c0, %row] : vector<2x2xf32>, !y
    }
    gpu.return
  }
}"""


@pytest.mark.skipif(not Target("sm_90a").runs, reason="this GPU has no wgmma")
def test_one_role_copies_and_another_multiplies():
    tensor = random_weights(TUNED_FORMATS["mxfp6"], (64, 448), whole=True)
    x = random_activations((8, 448), "float16", whole=True)
    w, y = as_weights(tensor), unwritten((8, 64), "float32")
    kernel = assemble(Target("sm_90a").compile(ROLES.replace("WEIGHTS", w.mlir_type("float16"))))
    kernel.launch(qview.TensorMap.tiled(x, box=(8, 64), swizzle=128), w, y, grid=1)
    np.testing.assert_array_equal(y, exact_product(x, tensor))
