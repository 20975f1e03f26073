"""`gpu.launch_func` with views: in a launch plan, and in host code that upstream compiles."""

import re

import hosts
import numpy as np
import oracle
import pytest
import qview

EXAMPLE = (hosts.ROOT / "examples/launch_func.mlir").read_text()
MANUAL = (hosts.ROOT / "docs/mlir.md").read_text().replace("\\\n", " ")
UPSTREAM_PASSES = re.search(r"mlir-opt-22 host.mlir (.*?) -o ", MANUAL)[1].split()
ELEMENTS = {"uint8": "i8", "int32": "i32", "float16": "f16", "float32": "f32"}


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    library = tmp_path_factory.mktemp("runtime") / "runtime.so"
    hosts.build_on_stand_in("mlir_runtime.c", library)
    return library


def with_main(source, name, arrays):
    """Adds a `main` that copies the arrays to the device, calls `name`, and writes the last."""
    text, body, types = "", "", []
    for i, array in enumerate(arrays):
        element = ELEMENTS[array.dtype.name]
        fixed = f"memref<{'x'.join(map(str, array.shape))}x{element}>"
        types.append(f"memref<{'?x' * array.ndim}{element}>")
        text += f'memref.global @g{i} : {fixed} = dense<"0x{array.tobytes().hex()}">\n'
        body += f"""
        %host{i} = memref.get_global @g{i} : {fixed}
        %device{i} = gpu.alloc () : {fixed}
        gpu.memcpy %device{i}, %host{i} : {fixed}, {fixed}
        %a{i} = memref.cast %device{i} : {fixed} to {types[-1]}"""
    text += f"""
    func.func private @writeBytes(index, index)
    func.func @main() {{
      {body}
      call @{name}({", ".join(f"%a{i}" for i in range(len(arrays)))}) : ({", ".join(types)}) -> ()
      gpu.memcpy %host{i}, %device{i} : {fixed}, {fixed}
      %address = memref.extract_aligned_pointer_as_index %host{i} : {fixed} -> index
      %size = arith.constant {arrays[-1].nbytes} : index
      call @writeBytes(%address, %size) : (index, index) -> ()
      return
    }}"""
    end = source.rindex("}")
    return source[:end] + text + "}"


def run_kept(runtime, source, name, *arrays, options="chip=sm_90a", before=()):
    """The last array afterwards, and the kernels that ran. Only the first step knows QView."""
    source = with_main(
        hosts.run(hosts.ROOT / "build/bin/qview-opt", *before, input=source).stdout, name, arrays
    )
    kept = hosts.run(
        hosts.ROOT / "build/bin/qview-opt", f"--qview-pipeline={options} keep-host", input=source
    ).stdout
    lowered = hosts.run("mlir-opt-22", *UPSTREAM_PASSES, input=kept).stdout
    flags = "--entry-point-result=void", f"--shared-libs={runtime}"
    done = hosts.run("mlir-runner-22", *flags, input=lowered.encode(), text=False)
    result = np.frombuffer(done.stdout, arrays[-1].dtype).reshape(arrays[-1].shape)
    return result, re.findall(r"launch (\w+)", done.stderr.decode())


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def mxfp6(*shape):
    w = oracle.quantize_mx(normal(*shape), oracle.FORMATS["mxfp6_e2m3"])
    return w, (w.packed(), w.scales.view(np.uint8))


def test_the_example_in_a_kept_host(runtime):
    w, parts = mxfp6(96)
    y, _ = run_kept(runtime, EXAMPLE, "expand", *parts, np.zeros(96, np.float32))
    oracle.assert_same_bits(y, w.dequantize("float32"))


def test_the_manuals_commands(tmp_path):
    hosts.run_manual("mlir.md", "launch_func.mlir", tmp_path)
    lowered = (tmp_path / "llvm.mlir").read_text()
    assert "llvm.func @expand" in lowered and ".entry read" in lowered
    assert "unrealized_conversion_cast" not in lowered


def test_the_example_in_a_plan():
    (w, parts), y = mxfp6(96), np.zeros(96, np.float32)
    qview.compile(EXAMPLE).launch(*parts, y, name="expand")
    oracle.assert_same_bits(y, w.dequantize("float32"))


# Views cross calls both ways and a loop, and take layouts on the way.
LAYOUTS = """
#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<?x?xf32, #mxfp6, #qview.known_scale<none>>
!picked = !qview.quantized_view<3x32xf32, #mxfp6, #qview.known_scale<none>,
    layout = <?x? to #qview.gather<axis 0 size ?> to #qview.slice<at [0, ?] size [3, 32]>>>
!v = !qview.view<memref<?x?xf32>>
!turned = !qview.view<memref<?x?xf32> to #qview.permute<1, 0>
                                      to #qview.slice<at [?, 0] size [3, 32]>>
!part = memref<3x?xf32, strided<[?, 1], offset: ?>>
!room = memref<20000xf32, #gpu.address_space<workgroup>>
!bytes = memref<?x?xi8>
module attributes {gpu.container_module} {
  gpu.module @m {
    gpu.func @k(%w: !picked, %factor: f32, %v: !turned, %out: !part)
        workgroup(%room: !room) kernel {
      %i = gpu.block_id x
      %j = gpu.thread_id x
      %a = qview.quantized_read %w[%i, %j] : !picked -> f32
      %b = qview.read %v[%i, %j] : !turned -> f32
      %c = arith.mulf %b, %factor : f32
      %sum = arith.addf %a, %c : f32
      %last = arith.constant 19999 : index
      %far = arith.subi %last, %j : index
      memref.store %sum, %room[%far] : !room
      gpu.barrier
      %same = memref.load %room[%far] : !room
      memref.store %same, %out[%i, %j] : !part
      gpu.return
    }
  }
  func.func @halves(%w: !w, %rows: memref<?xi32>, %v: !v, %out: memref<?x?xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c32 = arith.constant 32 : index
    %two = arith.constant 2.0 : f32
    %columns = qview.shape %w[1] : !w
    %turned = qview.with_layout %v(%c1) : !v to !turned
    %unused = scf.for %j = %c0 to %columns step %c32 iter_args(%same = %w) -> !w {
      %picked = qview.with_layout %same(%j) indices(%rows : memref<?xi32>) : !w to !picked
      %part = memref.subview %out[1, %j] [3, %c32] [1, 1] : memref<?x?xf32> to !part
      gpu.launch_func @m::@k blocks in (%c3, %c1, %c1) threads in (%c32, %c1, %c1)
          args(%picked : !picked, %two : f32, %turned : !turned, %part : !part)
      scf.yield %same : !w
    }
    return
  }
  func.func @make(%codes: !bytes, %scales: !bytes) -> !w {
    %c5 = arith.constant 5 : index
    %c64 = arith.constant 64 : index
    %w = qview.make_quantized_view values(%codes : !bytes) scales(%scales : !bytes)
                                   sizes(%c5, %c64) : !w
    return %w : !w
  }
  func.func @f(%codes: !bytes, %scales: !bytes, %rows: memref<?xi32>, %x: memref<?x?xf32>,
               %out: memref<?x?xf32>) {
    %w = call @make(%codes, %scales) : (!bytes, !bytes) -> !w
    %v = qview.make_view %x : !v
    call @halves(%w, %rows, %v, %out) : (!w, memref<?xi32>, !v, memref<?x?xf32>) -> ()
    return
  }
}"""


def test_layouts_loops_calls_and_dynamic_shared_memory(runtime):
    (w, parts), rows, x = mxfp6(5, 64), np.int32([4, 0, 2]), normal(32, 4)
    y, _ = run_kept(runtime, LAYOUTS, "f", *parts, rows, x, np.zeros((4, 64), np.float32))
    oracle.assert_same_bits(y[1:], w.dequantize("float32")[rows] + 2 * np.tile(x.T[1:], 2))
    assert not y[0].any()


TENSOR_LEVEL = """
#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<?x?xf16, #mxfp6, #qview.known_scale<none>>
!bytes = memref<?x?xi8>
!floats = memref<?x?xf16>
module {
  func.func @f(%codes: !bytes, %scales: !bytes, %x: !floats, %y: !floats) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %codes, %c0 : !bytes
    %k = memref.dim %x, %c1 : !floats
    %w = qview.make_quantized_view values(%codes : !bytes) scales(%scales : !bytes)
                                   sizes(%n, %k) : !w
    OP
    return
  }
}"""


@pytest.mark.parametrize(("k", "kernels"), [(1024, ["f_mma8", "f_sum"]), (256, ["f_mma8"])])
def test_matmul(runtime, k, kernels):
    op = """%rows = memref.cast %x : !floats to memref<2x?xf16>
    %out = memref.cast %y : !floats to memref<2x?xf16>
    qview.matmul %rows, %w into %out : memref<2x?xf16>, !w into memref<2x?xf16>"""
    (w, parts), x = mxfp6(16, k), normal(2, k, dtype=np.float16)
    source = TENSOR_LEVEL.replace("OP", op)
    y, ran = run_kept(runtime, source, "f", *parts, x, np.zeros((2, 16), np.float16))
    oracle.assert_product(y, x, w.dequantize("float16"))
    assert ran == kernels


@pytest.mark.parametrize(("k", "kernel"), [(64, "f_direct"), (35, "f_general")])
def test_dequantize_takes_the_first_variant_that_fits(runtime, k, kernel):
    (w, parts), y = mxfp6(3, k), np.zeros((3, k), np.float16)
    source = TENSOR_LEVEL.replace("OP", "qview.dequantize %w into %y : !w into !floats")
    y, ran = run_kept(runtime, source, "f", *parts, y, y)
    oracle.assert_same_bits(y, w.dequantize("float16"))
    assert ran == [kernel]


def test_quantize(runtime):
    (_, (codes, scales)), x = mxfp6(3, 70), normal(3, 70)
    source = TENSOR_LEVEL.replace("f16", "f32").replace("<none>>", "<none>, writable = true>")
    source = source.replace("OP", "qview.quantize %x into %w : !floats into !w")
    # The last argument is the one that is read back.
    source = re.sub(r"@f\(.*\)", "@f(%x: !floats, %scales: !bytes, %codes: !bytes)", source)
    got, _ = run_kept(runtime, source, "f", x, np.zeros_like(scales), np.zeros_like(codes))
    np.testing.assert_array_equal(got, codes)


def test_an_empty_grid_is_skipped(runtime):
    (_, parts), y = mxfp6(3, 64), np.ones((3, 64), np.float16)
    op = """%none = memref.reinterpret_cast %y to offset: [0], sizes: [%c0, %k], strides: [%k, 1]
        : !floats to !floats
    qview.dequantize %w into %none : !w into !floats"""
    source = TENSOR_LEVEL.replace("OP", op).replace("sizes(%n,", "sizes(%c0,")
    got, ran = run_kept(runtime, source, "f", *parts, y, y)
    assert ran == [] and (got == 1).all()


def test_an_op_on_tensors_once_it_is_bufferized(runtime):
    source = """
    #mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>
    !bytes = tensor<?x?xi8>
    !floats = tensor<?x?xf16>
    func.func @f(%codes: !bytes, %scales: !bytes, %x: !floats, %out: !floats) -> !floats {
      %y = qview.tensor_matmul %x, #mxfp6 values(%codes : !bytes) scales(%scales : !bytes)
             into %out : !floats into !floats
      return %y : !floats
    }"""
    (w, parts), x = mxfp6(16, 96), normal(3, 96, dtype=np.float16)
    arrays = *parts, x, np.zeros((3, 16), np.float16)
    y, _ = run_kept(runtime, source, "f", *arrays, before=["--qview-bufferize-functions"])
    oracle.assert_product(y, x, w.dequantize("float16"))


def test_a_tensor_map_without_tma(runtime):
    source = """
    !map = !qview.tensor_map<tiled, box = 2x4xf32>
    !tile = memref<2x4xf32, #gpu.address_space<workgroup>>
    module attributes {gpu.container_module} {
      gpu.module @m {
        gpu.func @k(%from: !map, %to: !map) workgroup(%tile: !tile) kernel {
          %c0 = arith.constant 0 : index
          %c4 = arith.constant 4 : index
          %full = qview.barrier_create : !qview.barrier
          qview.tensor_map_load %from[%c4, %c4] into %tile signal %full : !map, !tile
          qview.barrier_commit %full
          qview.barrier_wait %full
          qview.tensor_map_store %tile into %to[%c0, %c0] : !tile, !map
          gpu.return
        }
      }
      func.func @f(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {
        %c1 = arith.constant 1 : index
        %c32 = arith.constant 32 : index
        %from = qview.tensor_map_create %x : memref<?x?xf32> -> !map
        %to = qview.tensor_map_create %y : memref<?x?xf32> -> !map
        gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)
            args(%from : !map, %to : !map)
        return
      }
    }"""
    x = normal(6, 12)
    y, _ = run_kept(runtime, source, "f", x, np.zeros((2, 4), np.float32), options="cp-async")
    oracle.assert_same_bits(y, x[4:, 4:8])
