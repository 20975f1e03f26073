"""Plain views as values, the questions that views answer, and hoisted scales."""

import numpy as np
import oracle
import pytest
from harness import DEFAULT, View, argument, random_tensor, unwritten
from harness.ptxas import assemble
from oracle import FORMATS

MATRIX = np.arange(6 * 64, dtype=np.float32).reshape(6, 64)


@pytest.mark.parametrize(
    ("layout", "answers"),
    [
        ("", [2, 384, 4]),
        ("to #qview.permute<1, 0>", [2, 384, 1]),
        ("to #qview.slice<at [0, 0] size [3, 6]> to #qview.reshape<18>", [1, 18, 2]),
        ("to #qview.tile<4, 8>", [4, 512, 4]),
    ],
)
def test_rank_len_and_vector_size(layout, answers):
    kernel = DEFAULT.compile(f"""
      !array = !qview.view<memref<?x64xf32>>
      !view = !qview.view<memref<?x64xf32> {layout}>
      gpu.module @kernels {{
        gpu.func @ask(%array: !array, %out: memref<3xindex>) kernel {{
          %v = qview.with_layout %array : !array to !view
          %rank = qview.rank %v : !view
          %len = qview.len %v : !view
          %width = qview.vector_size %v : !view
          %all = vector.from_elements %rank, %len, %width : vector<3xindex>
          %c0 = arith.constant 0 : index
          vector.store %all, %out[%c0] : memref<3xindex>, vector<3xindex>
          gpu.return
        }}
      }}""")
    out = np.zeros(3, np.int64)
    kernel.launch(MATRIX, out, grid=1, block=1)
    assert out.tolist() == answers


@pytest.mark.parametrize(
    ("extent", "layout", "picked"),
    [
        ("600", "", range(600)),
        ("600", "to #qview.slice<at [593] size [8]>", range(593, 600)),
        ("?", "to #qview.broadcast<608>", range(600)),
        (
            "600",
            "to #qview.affine<size [16] affine_map<(i)[n] -> ((i - 7) floordiv n + 3)>>",
            (np.arange(16) - 7) // 3 + 3,
        ),
    ],
    ids=["late threads", "one past the end", "a broadcast past its source", "negative dividends"],
)
def test_checked_reads_in_the_largest_block(extent, layout, picked):
    """Each invites the compiler to drop a test or a sign that is needed."""
    kernel = DEFAULT.compile(f"""
      !array = !qview.view<memref<{extent}xf32>>
      !view = !qview.view<memref<{extent}xf32> {layout}>
      gpu.module @kernels {{
        gpu.func @read(%array: !array, %n: index, %out: memref<1024xf32>) kernel {{
          %v = qview.with_layout %array{"(%n)" * ("[n]" in layout)} : !array to !view
          %t = gpu.thread_id x
          %x = qview.read %v[%t] checked : !view -> f32
          memref.store %x, %out[%t] : memref<1024xf32>
          gpu.return
        }}
      }}""")
    array, out = np.arange(1, 601, dtype=np.float32), unwritten(1024, "float32")
    kernel.launch(array, 3, out, grid=1, block=1024)
    np.testing.assert_array_equal(out, np.pad(array[picked], (0, 1024 - len(picked))))


def test_a_linear_slice_spans_the_first_position_to_the_last():
    kernel = DEFAULT.compile("""
      !array = !qview.view<memref<?x64xf32>>
      !window = !qview.view<memref<?x64xf32> to #qview.slice<at [?, 8] size [2, 16]>>
      !span = memref<?xf32, strided<[1], offset: ?>>
      gpu.module @kernels {
        gpu.func @copy(%array: !array, %row: index, %out: memref<96xf32>) kernel {
          %window = qview.with_layout %array(%row) : !array to !window
          %span = qview.linear_slice %window : !window -> !span
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %count = memref.dim %span, %c0 : !span
          scf.for %i = %c0 to %count step %c1 {
            %x = memref.load %span[%i] : !span
            memref.store %x, %out[%i] : memref<96xf32>
          }
          gpu.return
        }
      }""")
    out = np.zeros(96, np.float32)
    assemble(kernel).launch(MATRIX, 3, out, grid=1, block=1)
    assert out.tolist() == [*range(3 * 64 + 8, 4 * 64 + 24), *[0] * 16]


def test_views_pass_through_loops_branches_and_calls():
    """Each step picks a window, the next step reads it, and shared memory transposes the result."""
    kernel = DEFAULT.compile("""
      !array = !qview.view<memref<?x64xf32>>
      !row = !qview.view<memref<?x64xf32> to #qview.slice<at [?, ?] size [1, 8]>>
      !tile = memref<4x8xf32, #gpu.address_space<workgroup>>
      !rows = !qview.view<!tile, writable>
      !flat = !qview.view<!tile to #qview.permute<1, 0> to #qview.reshape<32>, writable>
      gpu.module @kernels {
        func.func private @window(%array: !array, %i: index, %j: index) -> !row {
          %row = qview.with_layout %array(%i, %j) : !array to !row
          return %row : !row
        }
        gpu.func @walk(%array: !array, %out: memref<32xf32>) workgroup(%tile: !tile) kernel {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c4 = arith.constant 4 : index
          %c60 = arith.constant 60 : index
          %t = gpu.thread_id x
          %rows = qview.make_view %tile : !rows
          %first = func.call @window(%array, %c4, %c1) : (!array, index, index) -> !row
          scf.for %i = %c0 to %c4 step %c1 iter_args(%row = %first) -> !row {
            %x = qview.read %row[%c0, %t] checked : !row -> f32
            qview.write %x, %rows[%i, %t] checked : f32, !rows
            %is_second = arith.cmpi eq, %i, %c1 : index
            %next = scf.if %is_second -> !row {
              scf.yield %first : !row
            } else {
              %edge = func.call @window(%array, %i, %c60) : (!array, index, index) -> !row
              scf.yield %edge : !row
            }
            scf.yield %next : !row
          }
          gpu.barrier
          %flat = qview.with_layout %rows : !rows to !flat
          %y = qview.read %flat[%t] : !flat -> f32
          memref.store %y, %out[%t] : memref<32xf32>
          gpu.return
        }
      }""")
    out, padded = unwritten(32, "float32"), np.pad(MATRIX, [(0, 0), (0, 4)])
    assemble(kernel).launch(MATRIX, out, grid=1, block=32)
    rows = [padded[4, 1:9], padded[0, 60:], padded[4, 1:9], padded[2, 60:]]
    np.testing.assert_array_equal(out, np.transpose(rows).ravel())


def test_a_host_function_adds_layouts():
    view = View(FORMATS["mxfp6_e2m3"], shape=(None, None))
    chain = "?x? to #qview.permute<1, 0> to #qview.slice<at [?, -1] size [40, 6]>"
    window = str(view).replace("?x?", "40x6")[:-1] + f", layout = <{chain}>>"
    kernel = DEFAULT.compile(f"""
      func.func @expand(%w: {view}, %start: index, %out: memref<40x6xf16>) {{
        %window = qview.with_layout %w(%start) : {view} to {window}
        qview.dequantize %window into %out : {window} into memref<40x6xf16>
        return
      }}""")
    tensor, out = random_tensor(view, (5, 70)), unwritten((40, 6), "float16")
    kernel.call(argument(tensor, view), 33, out)
    oracle.assert_same_bits(out, np.pad(tensor.dequantize("float16").T[33:], [(0, 3), (1, 0)]))


@pytest.mark.parametrize("count", [8, 16, 24, 32])
def test_loops_within_a_block_and_across_blocks(count):
    """`--qview-specialize` may hoist the scale of only the first two."""
    view = View(FORMATS["nvfp4"], known="global")
    kernel = DEFAULT.compile_kernels(f"""
      gpu.func @read(%w: {view}, %out: memref<?xf16>) kernel {{
        %c0 = arith.constant 0 : index
        %c2 = arith.constant 2 : index
        %count = arith.constant {count} : index
        %t = gpu.global_id x
        %start = arith.muli %t, %count : index
        scf.for %j = %c0 to %count step %c2 {{
          %i = arith.addi %start, %j : index
          %x = qview.quantized_read %w[%i] : {view} -> vector<2xf16>
          vector.store %x, %out[%i] : memref<?xf16>, vector<2xf16>
        }}
        gpu.return
      }}""")
    tensor, out = random_tensor(view, (32 * count,)), unwritten(32 * count, "float16")
    kernel.launch(argument(tensor, view), out, grid=1, block=32)
    oracle.assert_same_bits(out, tensor.dequantize("float16"))


@pytest.mark.parametrize("bounds", ["", "checked"])
@pytest.mark.parametrize("start", ["arith.constant 0 : index", "arith.muli %n, %c16 : index"])
def test_a_carried_position_is_not_the_loops_counter(start, bounds):
    """The counter stays within a block, and within the tensor. The position does not."""
    view = View(FORMATS["nvfp4"], shape=(64,))
    stride = 5 if bounds else 3
    kernel = DEFAULT.compile_kernels(f"""
      gpu.func @read(%w: {view}, %n: index, %out: memref<16xf16>) kernel {{
        %c1 = arith.constant 1 : index
        %c16 = arith.constant 16 : index
        %stride = arith.constant {stride} : index
        %start = {start}
        %end = {"arith.addi %start, %c16" if "%n" in start else "arith.constant 16"} : index
        scf.for %i = %start to %end step %c1 iter_args(%p = %start) -> index {{
          %x = qview.quantized_read %w[%p] {bounds} : {view} -> f16
          memref.store %x, %out[%i] : memref<16xf16>
          %next = arith.addi %p, %stride : index
          scf.yield %next : index
        }}
        gpu.return
      }}""")
    tensor, out = random_tensor(view, (64,)), unwritten(16, "float16")
    kernel.launch(argument(tensor, view), 0, out, grid=1, block=1)
    oracle.assert_same_bits(out, np.pad(tensor.dequantize("float16"), (0, 16))[::stride][:16])


@pytest.mark.parametrize("size", [3, 0, -1, -(2**62)])
@pytest.mark.parametrize("then", ["", "to #qview.reshape<32>", "to #qview.broadcast<?>"])
def test_a_negative_size_is_empty(size, then):
    kernel = DEFAULT.compile(f"""
      !array = !qview.view<memref<16xf32>, writable>
      !window = !qview.view<memref<16xf32> to #qview.slice<at [4] size [?]> {then}, writable>
      gpu.module @kernels {{
        gpu.func @fill(%array: !array, %n: index) kernel {{
          %window = qview.with_layout %array(%n{", %n" * ("?" in then)}) : !array to !window
          %t = gpu.thread_id x
          %one = arith.constant 1.0 : f32
          qview.write %one, %window[%t] checked : f32, !window
          gpu.return
        }}
      }}""")
    out = np.zeros(16, np.float32)
    kernel.launch(out, size, grid=1, block=32)
    assert np.flatnonzero(out).tolist() == list(range(4, 4 + size))
