"""Host functions that a user writes: what their launch plans compute and pass."""

import numpy as np
import pytest
import qview
from harness import COPIERS, DEFAULT, aligned_copy

MAPS = """
  !map = !qview.tensor_map<tiled, box = 2x8xf32>
  !from = !qview.view<!map>
  !to = !qview.view<!map, writable>
  !tile = memref<2x8xf32, #gpu.address_space<workgroup>>
  module attributes {gpu.container_module} {
    gpu.module @kernels {
      gpu.func @copy(%from: !from, %to: !to) workgroup(%tile: !tile) kernel {
        %c0 = arith.constant 0 : index
        %full = qview.barrier_create : !qview.barrier
        qview.tensor_map_load %from[%c0, %c0] into %tile signal %full : !from, !tile
        qview.barrier_commit %full
        qview.barrier_wait %full
        qview.tensor_map_store %tile into %to[%c0, %c0] : !tile, !to
        gpu.return
      }
    }
    func.func @run(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {
      %c1 = arith.constant 1 : index
      %x_map = qview.tensor_map_create %x : memref<?x?xf32> -> !map
      %y_map = qview.tensor_map_create %y : memref<?x?xf32> -> !map
      %from = qview.make_view %x_map : !from
      %to = qview.make_view %y_map : !to
      gpu.launch_func @kernels::@copy blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%from : !from, %to : !to)
      return
    }
  }"""


@pytest.mark.parametrize("target", COPIERS)
def test_each_view_over_a_map_gets_its_own_descriptor(target):
    x = aligned_copy(np.arange(16, dtype=np.float32).reshape(2, 8))
    y = np.zeros_like(x)
    target.compile(MAPS).call(x, y)
    np.testing.assert_array_equal(y, np.arange(16).reshape(2, 8))


def test_a_narrowed_index_is_used_again_only_if_it_fits():
    kernel = DEFAULT.compile("""
      module attributes {gpu.container_module} {
        gpu.module @kernels {
          gpu.func @put(%x: i64, %out: memref<i64>) kernel {
            memref.store %x, %out[] : memref<i64>
            gpu.return
          }
        }
        func.func @run(%x: index, %out: memref<i64>) {
          %c1 = arith.constant 1 : index
          %byte = arith.index_cast %x : index to i8
          %again = arith.index_cast %byte : i8 to index
          %long = arith.index_cast %again : index to i64
          gpu.launch_func @kernels::@put blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
              args(%long : i64, %out : memref<i64>)
          return
        }
      }""")
    out = np.zeros((), np.int64)
    for x in (-128, 127):
        kernel.call(x, out)
        assert out == x
    for x in (-129, 128):
        with pytest.raises(qview.ArgumentError, match=f"casts to i8 fits it.* is {x}"):
            kernel.call(x, out)


@pytest.mark.parametrize(("type", "dtype"), [("f16", "f2"), ("f32", "f4"), ("f64", "f8")])
def test_a_negative_constant_reaches_the_kernel(type, dtype):
    kernel = DEFAULT.compile(f"""
      module attributes {{gpu.container_module}} {{
        gpu.module @kernels {{
          gpu.func @put(%x: {type}, %out: memref<{type}>) kernel {{
            memref.store %x, %out[] : memref<{type}>
            gpu.return
          }}
        }}
        func.func @run(%out: memref<{type}>) {{
          %c1 = arith.constant 1 : index
          %x = arith.constant -0.1 : {type}
          gpu.launch_func @kernels::@put blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
              args(%x : {type}, %out : memref<{type}>)
          return
        }}
      }}""")
    out = np.zeros((), dtype)
    kernel.call(out)
    assert out == np.array(-0.1, dtype)


def test_a_view_may_take_its_codes_from_another_view():
    """The scales lie in an argument of their own, which is written too."""
    kernel = DEFAULT.compile("""
      !w = !qview.quantized_view<32xf32, #qview.scheme<si8, block = [32], scale = f32>,
                                 #qview.known_scale<none>, writable = true>
      func.func @run(%x: memref<32xf32>, %lender: !w, %scales: memref<1xf32>) {
        %codes = qview.bytes values of %lender : !w -> memref<?xi8>
        %w = qview.make_quantized_view values(%codes : memref<?xi8>)
               scales(%scales : memref<1xf32>) : !w
        qview.quantize %x into %w : memref<32xf32> into !w
        return
      }""")
    scheme = qview.Scheme(element="int8", block=(32,), scale="float32")
    lender = qview.QuantizedTensor(np.zeros(32, np.uint8), np.ones(1, np.float32), scheme, (32,))
    scales = np.zeros(1, np.float32)
    kernel.call(np.full(32, 254, np.float32), lender, scales)
    assert (scales.tolist(), lender.values.tolist()) == ([2], [127] * 32)
