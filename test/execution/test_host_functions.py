"""Host functions that a user writes: what their launch plans compute and pass."""

import itertools

import numpy as np
import pytest
import qview
from harness import COPIERS, DEFAULT, Target, aligned_copy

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


def compile_fill(arguments, body, type):
    """`body` makes %m, a matrix of that type, which a kernel fills with ones."""
    return DEFAULT.compile(f"""
      !m = {type}
      module attributes {{gpu.container_module}} {{
        gpu.module @kernels {{
          gpu.func @fill(%m: !m) kernel {{
            %row = gpu.block_id x
            %column = gpu.block_id y
            %one = arith.constant 1 : i32
            memref.store %one, %m[%row, %column] : !m
            gpu.return
          }}
        }}
        func.func @run({arguments}) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          {body}
          %rows = memref.dim %m, %c0 : !m
          %columns = memref.dim %m, %c1 : !m
          gpu.launch_func @kernels::@fill blocks in (%rows, %columns, %c1)
              threads in (%c1, %c1, %c1) args(%m : !m)
          return
        }}
      }}""")


STRIDED = "memref<?x?xi32, strided<[?, ?]>>"


def test_a_view_lies_within_its_source():
    kernel = compile_fill(
        "%bytes: memref<?xi8>, %a: index, %b: index",
        "%m = memref.view %bytes[%c0][%a, %b] : memref<?xi8> to !m",
        "memref<?x?xi32>",
    )
    data = np.zeros(24, np.int8)
    kernel.call(data, 2, 3)
    assert data.view(np.int32).tolist() == [1] * 6
    with pytest.raises(qview.ArgumentError, match=r"of argument 0 lies within it.*shape \[23\]"):
        kernel.call(data[:23], 2, 3)
    with pytest.raises(qview.ArgumentError, match="extent that the host computes is not negative"):
        kernel.call(data, -2, -3)


def test_a_view_lies_within_its_workspace():
    kernel = compile_fill(
        "%size: index",
        """%bytes = memref.alloc(%size) : memref<?xi8>
           %m = memref.view %bytes[%c0][] : memref<?xi8> to !m""",
        "memref<2x3xi32>",
    )
    kernel.call(24)
    with pytest.raises(qview.ArgumentError, match="of a workspace lies within it"):
        kernel.call(23)


def test_a_view_is_checked_on_its_way_to_a_generated_kernel():
    kernel = DEFAULT.compile("""
      !w = !qview.quantized_view<32xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
      func.func @run(%w: !w, %bytes: memref<?xi8>) {
        %c0 = arith.constant 0 : index
        %out = memref.view %bytes[%c0][] : memref<?xi8> to memref<32xf32>
        qview.dequantize %w into %out : !w into memref<32xf32>
        return
      }""")
    scheme = qview.Scheme(element="int8", block=None, scale="float32")
    w = qview.QuantizedTensor(np.ones(32, np.uint8), np.full(1, 2, np.float32), scheme, (32,))
    data = np.zeros(128, np.int8)
    kernel.call(w, data)
    assert data.view(np.float32).tolist() == [2] * 32
    with pytest.raises(qview.ArgumentError, match="of argument 1 lies within it"):
        kernel.call(w, data[:127])


def test_the_views_of_generated_plans_cost_no_check():
    kernel = Target("sm_90a").compile("""
      #mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
      !w = !qview.quantized_view<?xf16, #mxfp4, #qview.known_scale<none>>
      func.func @run(%w: !w, %out: memref<?xf16>) {
        qview.dequantize %w into %out : !w into memref<?xf16>
        return
      }""")
    (function,) = kernel.manifest["functions"]
    assert function["steps"][0]["variants"][0]["tensor_maps"]
    assert "the host makes" not in str(function)


def test_a_reinterpreted_array_lies_within_its_source():
    kernel = compile_fill(
        "%x: memref<?xi32>, %n: index, %pitch: index",
        """%m = memref.reinterpret_cast %x to offset: [0], sizes: [%n, 2], strides: [%pitch, 1]
             : memref<?xi32> to !m""",
        "memref<?x2xi32, strided<[?, 1]>>",
    )
    x = np.zeros(5, np.int32)
    kernel.call(x, 2, 3)
    assert x.tolist() == [1, 1, 0, 1, 1]
    kernel.call(x[:0], 0, 3)
    kernel.call(x, 1, 0)
    for rows, pitch in ((2, 4), (3, 2), (2, -1)):
        with pytest.raises(qview.ArgumentError, match="of argument 0 lies within it"):
            kernel.call(x, rows, pitch)
    with pytest.raises(qview.ArgumentError, match="no zero stride to a written array"):
        kernel.call(x, 2, 0)


def test_a_reinterpreted_array_without_a_layout_is_dense():
    kernel = compile_fill(
        "%x: memref<?xi32>, %n: index, %pitch: index",
        """%m = memref.reinterpret_cast %x to offset: [0], sizes: [2, %n], strides: [%pitch, 1]
             : memref<?xi32> to !m""",
        "memref<2x?xi32>",
    )
    x = np.zeros(5, np.int32)
    kernel.call(x, 2, 2)
    assert x.tolist() == [1, 1, 1, 1, 0]
    with pytest.raises(qview.ArgumentError, match="has dense strides"):
        kernel.call(x, 2, 3)


def test_only_a_workspace_is_deallocated():
    body = """%unused = memref.alloc() : !m
              memref.dealloc %{} : !m"""
    out = np.zeros((2, 3), np.int32)
    compile_fill("%m: !m", body.format("unused"), "memref<2x3xi32>").call(out)
    assert out.all()
    with pytest.raises(qview.CompileError, match="the caller owns argument 0; remove the op"):
        compile_fill("%m: !m", body.format("m"), "memref<2x3xi32>")


@pytest.mark.parametrize(
    ("op", "advice"),
    [
        ("memref.alloca() : !m", "use memref.alloc for a workspace"),
        ("memref.load %m[%c1, %c1] : !m", "the host touches no memory"),
        ("arith.shli %c1, %c1 : index", "pass the value as an argument, or compute it in a kernel"),
    ],
)
def test_a_refused_op_comes_with_advice(op, advice):
    with pytest.raises(qview.CompileError, match=advice):
        compile_fill("%m: !m", f"%refused = {op}", "memref<2x3xi32>")


def strided_array(shape, strides):
    """Along with whether two of its elements have one address."""
    memory = aligned_copy(np.zeros(256, np.int32))
    array = np.lib.stride_tricks.as_strided(memory[128:], shape, [4 * s for s in strides])
    return array, len({np.dot(at, strides) for at in np.ndindex(*shape)}) < array.size


def test_a_written_matrix_is_refused_exactly_if_it_overlaps_itself():
    kernel = compile_fill("%m: !m", "", STRIDED)
    for shape in ((1, 3), (2, 2), (2, 3), (4, 3), (0, 3)):
        for strides in itertools.product((-3, -1, 0, 1, 2, 3, 4, 6), repeat=2):
            array, overlaps = strided_array(shape, strides)
            if overlaps:
                with pytest.raises(qview.ArgumentError, match=r"a result in each element.*overlap"):
                    kernel.call(array)
            else:
                kernel.call(array)
                assert array.all()


def test_a_written_array_of_rank_3_is_refused_only_if_it_overlaps_itself():
    kernel = DEFAULT.compile_kernels("""
      gpu.func @first(%m: memref<?x?x?xi32, strided<[?, ?, ?]>>) kernel {
        %c0 = arith.constant 0 : index
        %one = arith.constant 1 : i32
        memref.store %one, %m[%c0, %c0, %c0] : memref<?x?x?xi32, strided<[?, ?, ?]>>
        gpu.return
      }""")
    sizes = {"grid": (1, 1, 1), "block": (1, 1, 1)}
    for strides in itertools.combinations(range(1, 10), 3):
        array, overlaps = strided_array((2, 3, 2), strides)
        if not overlaps:
            kernel.launch(array, **sizes)
    # No two of these axes meet, but the span has too few places.
    with pytest.raises(qview.ArgumentError, match="overlap"):
        kernel.launch(strided_array((2, 2, 2), (6, 4, 2))[0], **sizes)
