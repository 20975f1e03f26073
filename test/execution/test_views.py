"""Views as values: through calls and control flow, and built inside a kernel."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from harness import DEFAULT, View, aligned_copy, argument, random_tensor, unwritten
from oracle import FORMATS, Format, Tensor

VIEWS = {
    "loaded": View(FORMATS["mxfp6_e2m3"], shape=(None, None)),
    "two levels": View(FORMATS["nvfp4"], shape=(None, None)),
    "global": View(FORMATS["nvfp4"], shape=(None, None), known="global"),
    "whole": View(FORMATS["mxfp4"], shape=(None, None), known="whole"),
    "constant": View(FORMATS["mxfp4"], shape=(None, None), known="whole", constant=0.3),
}
FUNCTIONS = """
func.func private @pick(%c: i1, %a: !view, %b: !view) -> !view {
  %w = arith.select %c, %a, %b : !view
  return %w : !view
}
func.func @branch(%c: i1, %a: !view, %b: !view) -> !view {
  cf.cond_br %c, ^done(%a : !view), ^done(%b : !view)
^done(%w: !view):
  return %w : !view
}
"""
# Each defines %w as %a in even rows and as %b in odd ones.
CHOICES = {
    "select": "%w = arith.select %even, %a, %b : !view",
    "call": "%w = func.call @pick(%even, %a, %b) : (i1, !view, !view) -> !view",
    "branch": "%w = func.call @branch(%even, %a, %b) : (i1, !view, !view) -> !view",
    "if": "%w = scf.if %even -> !view { scf.yield %a : !view } else { scf.yield %b : !view }",
    "switch": """
      %w = scf.index_switch %parity -> !view
      case 0 { scf.yield %a : !view }
      default { scf.yield %b : !view }""",
    "jump table": """
      %w = scf.execute_region -> !view {
        %n = arith.index_cast %parity : index to i32
        cf.switch %n : i32, [default: ^done(%b : !view), 0: ^done(%a : !view)]
      ^done(%chosen: !view):
        scf.yield %chosen : !view
      }""",
    "for": """
      %w, %other = scf.for %i = %c0 to %row step %c1 iter_args(%x = %a, %y = %b) -> (!view, !view) {
        scf.yield %y, %x : !view, !view
      }""",
    "while": """
      %count, %w, %other = scf.while (%i = %c0, %x = %a, %y = %b)
          : (index, !view, !view) -> (index, !view, !view) {
        %more = arith.cmpi ult, %i, %row : index
        scf.condition(%more) %i, %x, %y : index, !view, !view
      } do {
      ^body(%i: index, %x: !view, %y: !view):
        %next = arith.addi %i, %c1 : index
        scf.yield %next, %y, %x : index, !view, !view
      }""",
}


def compile_with(aliases, *functions):
    header = "".join(f"!{name} = {type}\n" for name, type in aliases.items())
    return DEFAULT.compile(header + "gpu.module @kernels {" + "\n".join(functions) + "}")


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_keeps_its_parts_together(view, choice):
    """The two tensors differ in buffers, shape and known scale, and threads of a warp diverge."""
    kernel = compile_with(
        {"view": view, "out": "memref<6x?xf16>"},
        FUNCTIONS,
        f"""
        gpu.func @read(%a: !view, %b: !view, %out: !out) kernel {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c4 = arith.constant 4 : index
          %row = gpu.thread_id x
          %run = gpu.thread_id y
          %column = arith.muli %run, %c4 : index
          %parity = arith.andi %row, %c1 : index
          %even = arith.cmpi eq, %parity, %c0 : index
          {CHOICES[choice]}
          %values = qview.quantized_read %w[%row, %column] checked : !view -> vector<4xf16>
          vector.store %values, %out[%row, %column] : !out, vector<4xf16>
          gpu.return
        }}""",
    )
    a, b = random_tensor(view, (6, 70), seed=1), random_tensor(view, (4, 45), seed=2)
    out = unwritten((6, 80), "float16")
    kernel.launch(argument(a, view), argument(b, view), out, grid=1, block=(6, 20))
    expected = [(a, b)[row % 2].read([[row, 0]], 80, "float16")[0] for row in range(6)]
    oracle.assert_same_bits(out, np.array(expected))


@pytest.mark.parametrize("visibility", ["", "private"])
def test_a_function_is_called_at_aligned_and_unaligned_positions(visibility):
    view = View(FORMATS["mxfp6_e2m3"])
    kernel = compile_with(
        {"view": view, "out": "memref<2x32x8xf16>"},
        f"""
        func.func {visibility} @load(%w: !view, %i: index) -> vector<8xf16> {{
          %x = qview.quantized_read %w[%i] : !view -> vector<8xf16>
          return %x : vector<8xf16>
        }}
        gpu.func @read(%w: !view, %out: !out) kernel {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c8 = arith.constant 8 : index
          %t = gpu.thread_id x
          %i = arith.muli %t, %c8 : index
          %x = func.call @load(%w, %i) : (!view, index) -> vector<8xf16>
          %y = func.call @load(%w, %t) : (!view, index) -> vector<8xf16>
          vector.store %x, %out[%c0, %t, %c0] : !out, vector<8xf16>
          vector.store %y, %out[%c1, %t, %c0] : !out, vector<8xf16>
          gpu.return
        }}""",
    )
    tensor, out = random_tensor(view, (256,)), unwritten((2, 32, 8), "float16")
    kernel.launch(argument(tensor, view), out, grid=1, block=32)
    expected = [tensor.read(step * np.arange(32)[:, None], 8, "float16") for step in (8, 1)]
    oracle.assert_same_bits(out, np.array(expected))


COPY_OUT = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = qview.shape %w[0] : !view
  %columns = qview.shape %w[1] : !view
  %t = gpu.thread_id x
  %threads = gpu.block_dim x
  scf.for %row = %c0 to %rows step %c1 {
    scf.for %column = %t to %columns step %threads {
      %x = qview.quantized_read %w[%row, %column] : !view -> f16
      memref.store %x, %out[%row, %column] : memref<?x?xf16>
    }
  }
  gpu.return
"""


@pytest.mark.parametrize("known", ["none", "global", "whole"])
def test_a_view_made_of_memrefs(known):
    view = View(FORMATS["nvfp4"], shape=(None, None), known=known)
    parts = {
        "none": "scales(%scales : memref<?x?xi8>) global(%global : memref<f32>)",
        "global": "scales(%scales : memref<?x?xi8>) known(%known)",
        "whole": "known(%known)",
    }
    kernel = compile_with(
        {"view": view},
        f"""
        gpu.func @read(%values: memref<?xi8>, %scales: memref<?x?xi8>, %global: memref<f32>,
                       %known: f32, %m: index, %n: index, %out: memref<?x?xf16>) kernel {{
          %w = qview.make_quantized_view values(%values : memref<?xi8>) {parts[known]}
                                         sizes(%m, %n) : !view
          {COPY_OUT}
        }}""",
    )
    tensor, out = random_tensor(view, (5, 77)), unwritten((5, 77), "float16")
    scales = np.zeros((1, 1), np.uint8) if known == "whole" else tensor.scales.view(np.uint8)
    factor = tensor.whole_scale or tensor.global_scale
    buffers = (tensor.packed().ravel(), scales, np.array(factor, np.float32))
    kernel.launch(*map(aligned_copy, buffers), factor, 5, 77, out, grid=1, block=32)
    oracle.assert_same_bits(out, tensor.dequantize("float16"))


def test_a_reinterpreted_view():
    flat = View(FORMATS["mxfp6_e2m3"], "float32")
    kernel = compile_with(
        {"flat": flat, "view": replace(flat, result="float16", shape=(None, 96))},
        f"""
        gpu.func @read(%flat: !flat, %m: index, %out: memref<?x?xf16>) kernel {{
          %w = qview.reinterpret %flat sizes(%m) : !flat to !view
          {COPY_OUT}
        }}""",
    )
    tensor, out = random_tensor(flat, (480,)), unwritten((5, 96), "float16")
    kernel.launch(argument(tensor, flat), 5, out, grid=1, block=32)
    oracle.assert_same_bits(out, tensor.dequantize("float16").reshape(5, 96))


@pytest.mark.parametrize("space", ["global", "workgroup"])
def test_a_read_sees_the_kernels_own_stores(space):
    """Equal reads of a view must not be merged, hoisted or cached across a store to its memory."""
    view = View(Format("uint8", "float32"), "float32", (32,), "whole", 1.0, values_space=space)
    shared = "memref<32xi8, #gpu.address_space<workgroup>>"
    memory = "%shared : !shared" if space == "workgroup" else "%global : memref<32xi8>"
    name, type = memory.split(" : ")
    kernel = compile_with(
        {"view": view, "shared": shared},
        f"""
        gpu.func @count(%global: memref<32xi8>, %out: memref<3x32xf32>)
            workgroup(%shared: !shared) kernel {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c3 = arith.constant 3 : index
          %t = gpu.thread_id x
          %neighbour = arith.xori %t, %c1 : index
          %w = qview.make_quantized_view values({memory}) : !view
          scf.for %i = %c0 to %c3 step %c1 {{
            %sum = arith.addi %t, %i : index
            %code = arith.index_cast %sum : index to i8
            memref.store %code, {name}[%t] : {type}
            gpu.barrier
            %x = qview.quantized_read %w[%neighbour] : !view -> f32
            memref.store %x, %out[%i, %t] : memref<3x32xf32>
            gpu.barrier
          }}
          gpu.return
        }}""",
    )
    out = unwritten((3, 32), "float32")
    kernel.launch(aligned_copy(np.zeros(32, np.uint8)), out, grid=1, block=32)
    assert out.tolist() == [[(t ^ 1) + i for t in range(32)] for i in range(3)]
    # The simulator has no caches, so it would not show a stale value from the read-only one.
    assert "ld.global.nc" not in kernel.ptx


@pytest.mark.parametrize(
    "place", ["STORE", "scf.for %i = %c0 to %n step %c1 { STORE }"], ids=["plain", "in a loop"]
)
def test_two_reads_of_a_block_see_a_store_to_its_scale(place):
    view = View(Format("int8", "float32", (32,)), "float32", (32,))
    kernel = compile_with(
        {"view": view, "scales": "memref<1xf32>"},
        f"""
        gpu.func @read(%values: memref<32xi8>, %scales: !scales, %new: f32, %n: index,
                       %out: memref<2xf32>) kernel {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %w = qview.make_quantized_view values(%values : memref<32xi8>) scales(%scales : !scales)
              : !view
          %before = qview.quantized_read %w[%c0] : !view -> f32
          {place.replace("STORE", "memref.store %new, %scales[%c0] : !scales")}
          %after = qview.quantized_read %w[%c1] : !view -> f32
          memref.store %before, %out[%c0] : memref<2xf32>
          memref.store %after, %out[%c1] : memref<2xf32>
          gpu.return
        }}""",
    )
    codes, out = np.full(32, 3, np.uint8), unwritten(2, "float32")
    kernel.launch(*map(aligned_copy, (codes, np.float32([2]))), 5.0, 1, out, grid=1, block=1)
    expected = [Tensor(view.format, codes, np.float32([s])).dequantize("float32") for s in (2, 5)]
    oracle.assert_same_bits(out, np.diagonal(expected))


@pytest.mark.parametrize("result", oracle.RESULTS)
def test_a_read_rounds_before_the_kernels_own_arithmetic(result):
    """The decode's multiply must not fuse with the user's add."""
    view = View(Format("float8_e4m3fn", result, (8,)), result)
    kernel = compile_with(
        {"view": view, "out": f"memref<?x{view.type}>", "vector": f"vector<8x{view.type}>"},
        """
        gpu.func @add(%w: !view, %out: !out) kernel {
          %c8 = arith.constant 8 : index
          %t = gpu.thread_id x
          %i = arith.muli %t, %c8 : index
          %x = qview.quantized_read %w[%i] : !view -> !vector
          %y = vector.load %out[%i] : !out, !vector
          %sum = arith.addf %x, %y : !vector
          vector.store %sum, %out[%i] : !out, !vector
          gpu.return
        }""",
    )
    codes = np.random.default_rng(0).integers(0x30, 0x48, 1024, np.uint8)
    tensor = Tensor(view.format, codes, oracle.round_to(np.linspace(1, 2, 128), result))
    out = aligned_copy(-tensor.dequantize(result))
    kernel.launch(argument(tensor, view), out, grid=1, block=128)
    oracle.assert_same_bits(out, np.zeros_like(out))
