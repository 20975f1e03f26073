"""Memory that lasts for one call."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import qview

STAND_IN = Path(__file__).parents[2] / "build/stand-in"
DOUBLE_TWICE = """
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @twice(%from: memref<?xi32>, %to: memref<?xi32>) kernel {
      %i = gpu.block_id x
      %x = memref.load %from[%i] : memref<?xi32>
      %y = arith.addi %x, %x : i32
      memref.store %y, %to[%i] : memref<?xi32>
      gpu.return
    }
  }
  func.func @f(%x: memref<?xi32>, %n: index) {
    %c1 = arith.constant 1 : index
    %between = memref.alloc(%n) : memref<?xi32>
    gpu.launch_func @kernels::@twice blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%x : memref<?xi32>, %between : memref<?xi32>)
    gpu.launch_func @kernels::@twice blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%between : memref<?xi32>, %x : memref<?xi32>)
    return
  }
}"""


def test_launches_share_what_the_function_allocates():
    kernel, x = qview.compile(DOUBLE_TWICE), np.arange(5, dtype=np.int32)
    kernel.call(x, 4)
    assert x.tolist() == [0, 4, 8, 12, 4]
    with pytest.raises(qview.ArgumentError, match="not negative"):
        kernel.call(x, -1)


THROUGH_A_MAP = """
!map = !qview.tensor_map<tiled, box = 8xi32>
!tile = memref<8xi32, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @put(%x: memref<8xi32>, %to: memref<8xi32>) kernel {
      %i = gpu.thread_id x
      %value = memref.load %x[%i] : memref<8xi32>
      %twice = arith.addi %value, %value : i32
      memref.store %twice, %to[%i] : memref<8xi32>
      gpu.return
    }
    gpu.func @fetch(%from: !map, %x: memref<8xi32>) workgroup(%tile: !tile) kernel {
      %c0 = arith.constant 0 : index
      %i = gpu.thread_id x
      %full = qview.barrier_create : !qview.barrier
      qview.tensor_map_load %from[%c0] into %tile signal %full : !map, !tile
      qview.barrier_commit %full
      qview.barrier_wait %full
      %value = memref.load %tile[%i] : !tile
      memref.store %value, %x[%i] : memref<8xi32>
      gpu.return
    }
  }
  func.func @f(%x: memref<8xi32>) {
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %between = memref.alloc() : memref<8xi32>
    gpu.launch_func @kernels::@put blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
        args(%x : memref<8xi32>, %between : memref<8xi32>)
    %map = qview.tensor_map_create %between : memref<8xi32> -> !map
    gpu.launch_func @kernels::@fetch blocks in (%c1, %c1, %c1) threads in (%c8, %c1, %c1)
        args(%map : !map, %x : memref<8xi32>)
    return
  }
}"""


def test_a_tensor_map_describes_a_workspace():
    x = np.arange(8, dtype=np.int32)
    qview.compile(THROUGH_A_MAP, "sm_90a").call(x, device="sim")
    assert x.tolist() == list(range(0, 16, 2))


ON_THE_DRIVER = """
import ctypes, numpy as np, qview
driver = ctypes.CDLL("libcuda.so.1")
w = qview.quantize(np.ones((8, 1024), np.float32), "mxfp4")
allocated = []
for splits in 1, 2:
    before = driver.standInCountCalls(b"cuMemAllocAsync")
    schedule = qview.Schedule("wgmma", 8, splits=splits)
    y = qview.linear(np.ones((3, 1024), np.float16), w, schedule=schedule)
    assert (y == 1024).all()
    allocated.append(driver.standInCountCalls(b"cuMemAllocAsync") - before)
qview._runtime.synchronize("cuda", 0)
assert allocated[1] == allocated[0] + 1 and driver.standInCountAllocations() == 0
"""


def test_partial_sums_are_allocated_on_the_stream_and_released():
    paths = {"LD_LIBRARY_PATH": str(STAND_IN), "PYTHONPATH": os.pathsep.join(sys.path)}
    environment = {**os.environ, **paths, "QVIEW_DEVICE": "cuda"}
    subprocess.run([sys.executable, "-c", ON_THE_DRIVER], env=environment, check=True)


def test_matmuls_chain_through_a_workspace():
    w = qview.quantize(np.eye(256, dtype=np.float32)[::-1] * 2, "mxfp4")
    source = f"""
        !m = memref<128x256xf16>
        !w = {w.mlir_type("float16")}
        func.func @f(%x: !m, %w: !w, %y: !m) {{
          %between = memref.alloc() : !m
          qview.matmul %x, %w into %between : !m, !w into !m
          qview.matmul %between, %w into %y : !m, !w into !m
          return
        }}"""
    x = np.random.default_rng(0).integers(-9, 9, (128, 256)).astype(np.float16)
    y = np.zeros_like(x)
    qview.compile(source, "sm_90a").call(x, w, y)
    np.testing.assert_array_equal(y, 4 * x)
