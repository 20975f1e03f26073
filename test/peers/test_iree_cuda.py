"""`--emit=iree`, compiled by iree-compile and run by IREE's own CUDA runtime.

Only the driver is not real: it runs each launch on the simulator. So the order of a kernel's
parameters, its grid and its shared memory are whatever IREE makes of the output.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import hosts
import numpy as np
import oracle
import pytest

TOOLS = Path(sys.executable).parent
EXAMPLE = hosts.ROOT / "examples/iree"
STAND_IN_FLAGS = "--cuda_use_streams=true --cuda_async_allocations=false"
MXFP6 = "#mxfp6 = #qview.scheme<f6E2M3FN, block = [32], scale = f8E8M0FNU>\n"


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    hosts.build_on_stand_in("iree_driver.c", folder / "libcuda.so")
    return folder


class Program:
    def __init__(self, driver, folder, source, main=None, options="chip=sm_90a"):
        self.driver, self.folder = driver, folder
        command = "qview-opt", f"--qview-pipeline={options}", "--emit=iree"
        self.text = hosts.run(*command, input=source).stdout
        whole = self.text + main if main else self.text.replace("func private", "func public")
        flags = "--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"
        hosts.run(TOOLS / "iree-compile", "-", *flags, "-o", folder / "m.vmfb", input=whole)

    def run(self, name, *arguments, results=1):
        """Each argument is an array, or a number's text."""
        flags = [f"--output=@{self.folder}/out{i}.npy" for i in range(results)]
        for i, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                np.save(self.folder / f"in{i}.npy", argument)
                argument = f"@{self.folder}/in{i}.npy"
            flags.append(f"--input={argument}")
        flags += ["--device=cuda", *STAND_IN_FLAGS.split()]
        log = self.folder / "log"
        log.write_text("")
        done = subprocess.run(
            [
                TOOLS / "iree-run-module",
                f"--module={self.folder}/m.vmfb",
                f"--function={name}",
                *flags,
            ],
            env=os.environ | {"LD_LIBRARY_PATH": self.driver, "STAND_IN_LOG": log},
            capture_output=True,
            text=True,
            timeout=120,
        )
        self.events = [entry.split(" ", 1) for entry in log.read_text().split("\0")[:-1]]
        if done.returncode:
            raise RuntimeError(done.stdout + done.stderr)
        return [np.load(self.folder / f"out{i}.npy") for i in range(results)]

    def logged(self, kind):
        return [text for what, text in self.events if what == kind]


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def mxfp6(*shape):
    return oracle.quantize_mx(normal(*shape), oracle.FORMATS["mxfp6_e2m3"])


def parts(tensor):
    return tensor.packed().view(np.int8), tensor.scales.view(np.int8)


@pytest.fixture(scope="module")
def example(driver, tmp_path_factory):
    source, main = ((EXAMPLE / name).read_text() for name in ("linear.mlir", "main.mlir"))
    # The same program without the ReLU, which would hide half of the product.
    plain = main.replace("@main", "@plain").replace("return %relu", "return %y")
    return Program(driver, tmp_path_factory.mktemp("example"), source, main + plain)


@pytest.mark.parametrize(
    ("m", "k", "kernels"),
    [
        (3, 1024, ["linear_mma16", "linear_sum"]),
        (64, 256, ["linear_mma64"]),
        (5, 72, ["linear_general"]),
    ],
)
def test_matmul_picks_its_kernels(example, m, k, kernels):
    x, w = normal(m, k, dtype=np.float16), mxfp6(128, k)
    (y,) = example.run("plain", x, *parts(w))
    oracle.assert_product(y, x, w.dequantize("float16"))
    assert example.logged("launch") == kernels


def test_the_example_runs_beside_a_kernel_of_irees(example):
    x, w = normal(2, 256, dtype=np.float16), mxfp6(128, 256)
    (y,) = example.run("plain", x, *parts(w))
    oracle.assert_product(y, x, w.dequantize("float16"))
    np.testing.assert_array_equal(example.run("main", x, *parts(w))[0], np.maximum(y, 0))


def test_the_manuals_commands(driver, tmp_path):
    printed = hosts.run_manual(
        "iree.md",
        "--emit=iree",
        tmp_path,
        prelude=f'iree-run-module() {{ command iree-run-module {STAND_IN_FLAGS} "$@"; }}\n',
        PATH=f"{TOOLS}:{os.environ['PATH']}",
        LD_LIBRARY_PATH=driver,
        STAND_IN_LOG=tmp_path / "log",
    )
    codes = oracle.unpack(np.full(192, 8, np.uint8), 6, 256)
    expected = oracle.decode(codes, "float6_e2m3fn").sum()
    values = re.findall(r"[^][\s]+", printed.split("2x128xf16=")[1])
    assert list(map(float, values)) == [expected] * 256


def test_a_static_output_shares_its_branch_with_a_dynamic_workspace(driver, tmp_path):
    source, main = ((EXAMPLE / name).read_text() for name in ("linear.mlir", "main.mlir"))
    for old, new in ("?x?xf16", "2x?xf16"), ("?x128", "2x128"), ("empty(%m)", "empty()"):
        source, main = source.replace(old, new), main.replace(old, new)
    program = Program(driver, tmp_path, source, main.replace("maximumf", "addf"))
    x, w = normal(2, 1024, dtype=np.float16), mxfp6(128, 1024)
    oracle.assert_product(program.run("main", x, *parts(w))[0], x, w.dequantize("float16"))
    assert program.logged("launch")[:2] == ["linear_mma8", "linear_sum"]


def test_iree_loads_our_ptx(example):
    example.run("plain", normal(1, 32, dtype=np.float16), *parts(mxfp6(128, 32)))
    quoted = re.search(r'data = "(.*)"', example.text)[1]
    ours = re.sub(r"\\(\\|..)", lambda m: "\\" if m[1] == "\\" else chr(int(m[1], 16)), quoted)
    assert ours in example.logged("load")
    assert ours.encode() in (example.folder / "m.vmfb").read_bytes()
    hosts.run("ptxas", "-arch=sm_90a", "-", "-o", example.folder / "m.cubin", input=ours)


def test_shapes_are_checked_before_any_launch(example):
    with pytest.raises(RuntimeError, match="QView requires that axis 1 of arg1_values has the"):
        example.run("plain", normal(2, 128, dtype=np.float16), *parts(mxfp6(128, 64)))
    assert example.logged("launch") == []


def test_every_kind_of_argument(driver, tmp_path):
    scalars = {"i1": 1, "i8": -3, "i16": -300, "i32": -70000, "i64": -(5 << 32) - 7}
    floats = {"f16": np.float16(-1.5), "f32": np.float32(0.1), "f64": np.float64(1 / 3)}
    body = ""
    for place, name in enumerate([*scalars, "index", *floats]):
        cast = {"i1": "extui", "index": "index_cast", "f16": "extf", "f32": "extf"}.get(
            name, "extsi"
        )
        wide, array = ("f64", "%reals") if name in floats else ("i64", "%integers")
        value = f"%{name}" if name == wide else f"%wide{place}"
        if name != wide:
            body += f"{value} = arith.{cast} %{name} : {name} to {wide}\n"
        body += f"%at{place} = arith.constant {place % 6} : index\n"
        body += (
            f"scf.if %first {{ memref.store {value}, {array}[%at{place}] : memref<6x{wide}> }}\n"
        )
    source = f"""
    #nvfp4 = #qview.scheme<f4E2M1FN, block = [16], scale = f8E4M3FN, global = mul>
    !w = !qview.quantized_view<4x32xf32, #nvfp4, #qview.known_scale<global>,
                               layout = <?x? to #qview.slice<at [?, 0] size [4, 32]>>>
    !v = !qview.view<memref<?x?xf32> to #qview.permute<1, 0>>
    !out = memref<?x?xf32, strided<[?, 1], offset: ?>>
    !room = memref<20000xf32, #gpu.address_space<workgroup>>
    gpu.module @m {{
      gpu.func @k(%i1: i1, %w: !w, %i8: i8, %i16: i16, %v: !v, %i32: i32, %i64: i64, %out: !out,
                  %index: index, %f16: f16, %f32: f32, %f64: f64, %integers: memref<6xi64>,
                  %reals: memref<6xf64>)
          workgroup(%room: !room) kernel attributes {{known_block_size = array<i32: 32, 1, 1>}} {{
        %row = gpu.block_id y
        %column = gpu.thread_id x
        %a = qview.quantized_read %w[%row, %column] : !w -> f32
        %b = qview.read %v[%row, %column] : !v -> f32
        %sum = arith.addf %a, %b : f32
        %last = arith.constant 19999 : index
        %far = arith.subi %last, %column : index
        memref.store %sum, %room[%far] : !room
        gpu.barrier
        %same = memref.load %room[%far] : !room
        memref.store %same, %out[%row, %column] : !out
        %zero = arith.constant 0 : index
        %place = arith.addi %row, %column : index
        %first = arith.cmpi eq, %place, %zero : index
        {body}
        gpu.return
      }}
    }}"""
    program = Program(driver, tmp_path, source)
    assert "workgroup_local_memory = 80000" in program.text
    w, v = oracle.quantize_nvfp4(normal(7, 48)), normal(32, 4)
    bits = {name: int(x.view(f"i{x.itemsize}")) for name, x in floats.items()}
    out, integers, reals = program.run(
        "k",
        *(scalars["i1"], *parts(w), repr(w.global_scale), 7, 48, 2, scalars["i8"], scalars["i16"]),
        *(v, scalars["i32"], scalars["i64"], np.zeros((4, 40), np.float32), 3 << 33),
        *(bits["f16"], 0.1, bits["f64"], np.zeros(6, np.int64), np.zeros(6, np.int64), 1, 4, 1),
        results=3,
    )
    oracle.assert_same_bits(out[:, :32], w.dequantize("float32")[2:6, :32] + v.T)
    assert not out[:, 32:].any()
    assert integers.tolist() == [*scalars.values(), 3 << 33]
    assert reals.view(np.float64)[:3].tolist() == list(map(float, floats.values()))


@pytest.fixture(scope="module")
def codec(driver, tmp_path_factory):
    source = """
    !in = !qview.quantized_view<?xf32, #mxfp6, #qview.known_scale<none>>
    !out = !qview.quantized_view<?xf32, #mxfp6, #qview.known_scale<none>, writable = true>
    func.func @shrink(%x: memref<?xf32>, %w: !out) {
      qview.quantize %x into %w : memref<?xf32> into !out
      return
    }
    func.func @expand(%w: !in, %y: memref<?xf32>) {
      qview.dequantize %w into %y : !in into memref<?xf32>
      return
    }
    gpu.module @m {
      gpu.func @reverse(%x: memref<64xf32>, %y: memref<64xf32>) kernel attributes {
          known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
        affine.for %i = 0 to 64 {
          %value = affine.load %x[63 - %i] : memref<64xf32>
          affine.store %value, %y[%i] : memref<64xf32>
        }
        gpu.return
      }
      gpu.func @signs(%x: memref<64xf32>, %plus: memref<64xf32>, %minus: memref<64xf32>) kernel
          attributes {known_block_size = array<i32: 64, 1, 1>,
                      known_grid_size = array<i32: 1, 1, 1>} {
        %i = gpu.thread_id x
        %value = memref.load %x[%i] : memref<64xf32>
        %negated = arith.negf %value : f32
        memref.store %value, %plus[%i] : memref<64xf32>
        memref.store %negated, %minus[%i] : memref<64xf32>
        gpu.return
      }
    }"""
    main = """
    !bytes = tensor<?xi8>
    !floats = tensor<?xf32>
    util.func public @quantize(%x: !floats, %v: !bytes, %s: !bytes, %n: index) -> (!bytes, !bytes) {
      %q:2 = util.call @shrink(%x, %v, %s, %n)
          : (!floats, !bytes, !bytes, index) -> (!bytes, !bytes)
      util.return %q#0, %q#1 : !bytes, !bytes
    }
    util.func public @dequantize(%v: !bytes, %s: !bytes, %n: index) -> !floats {
      %empty = tensor.empty(%n) : !floats
      %y = util.call @expand(%v, %s, %n, %empty) : (!bytes, !bytes, index, !floats) -> !floats
      util.return %y : !floats
    }
    !block = tensor<64xf32>
    util.func public @twice(%x: !block) -> !block {
      %own = arith.negf %x : !block
      %y = util.call @reverse(%own, %own) : (!block, !block) -> !block
      util.return %y : !block
    }
    util.func public @pair(%x: !block) -> (!block, !block) {
      %a = flow.tensor.alloca : !block
      %b = flow.tensor.alloca : !block
      %y:2 = util.call @signs(%x, %a, %b) : (!block, !block, !block) -> (!block, !block)
      util.return %y#0, %y#1 : !block, !block
    }
    util.func public @sliced(%x: !hal.buffer_view, %at: index) -> !block {
      %bytes = arith.constant 256 : index
      %whole = hal.buffer_view.buffer<%x : !hal.buffer_view> : !hal.buffer
      %span = hal.buffer.subspan<%whole : !hal.buffer>[%at, %bytes] : !hal.buffer
      %part = hal.tensor.import %span : !hal.buffer -> !block
      %empty = tensor.empty() : !block
      %y = util.call @reverse(%part, %empty) : (!block, !block) -> !block
      util.return %y : !block
    }"""
    return Program(driver, tmp_path_factory.mktemp("codec"), MXFP6 + source, main)


@pytest.mark.parametrize(("n", "variant"), [(4096, "direct"), (70, "general")])
def test_quantize_and_dequantize(codec, n, variant):
    w = mxfp6(n)
    room = [np.zeros_like(part) for part in parts(w)]
    for got, expected in zip(
        codec.run("quantize", normal(n), *room, n, results=2), parts(w), strict=True
    ):
        assert got.tobytes() == expected.tobytes()
    oracle.assert_same_bits(codec.run("dequantize", *parts(w), n)[0], w.dequantize("float32"))
    assert codec.logged("launch") == [f"expand_{variant}"]


def test_an_empty_grid_is_skipped(codec):
    nothing = np.zeros(0, np.int8)
    assert codec.run("dequantize", nothing, nothing, 0)[0].shape == (0,)
    assert codec.logged("launch") == []


def test_quantize_into_three_tensors(driver, tmp_path):
    source = """
    #int4 = #qview.scheme<ui4, block = [32], scale = f16, zero = stored>
    !w = !qview.quantized_view<?x64xf32, #int4, #qview.known_scale<none>, writable = true>
    func.func @f(%x: memref<?x64xf32>, %w: !w) {
      qview.quantize %x into %w : memref<?x64xf32> into !w
      return
    }"""
    x = normal(5, 64)
    w = oracle.quantize_min_max(x, oracle.Format("uint4", "float16", (32,), stores_zeros=True))
    expected = w.packed().view(np.int8), w.scales, oracle.pack(w.zeros, 4).view(np.int8)
    room = map(np.zeros_like, expected)
    got = Program(driver, tmp_path, source).run("f", x, *room, 5, results=3)
    assert [part.tobytes() for part in got] == [part.tobytes() for part in expected]


def test_an_output_that_is_also_an_input_stops_the_kernel(codec):
    with pytest.raises(RuntimeError):
        codec.run("twice", normal(64))
    assert codec.logged("fault") == ["reverse"]


def test_two_outputs_of_one_type(codec):
    x = normal(64)
    oracle.assert_same_bits(np.stack(codec.run("pair", x, results=2)), np.stack([x, -x]))


def test_a_slice_must_be_aligned(codec):
    x = normal(128)
    oracle.assert_same_bits(codec.run("sliced", x, 16)[0], x[4:68][::-1])
    # The kernel's loads are of single floats, so only its own test can stop it.
    with pytest.raises(RuntimeError):
        codec.run("sliced", x, 4)
    assert codec.logged("fault") == ["reverse"]


def test_a_tensor_map_without_tma(driver, tmp_path):
    page = (hosts.ROOT / "docs/tensor-maps.md").read_text()
    source = re.search(r"```mlir\n(.*?)```", page, re.DOTALL)[1]
    source = source.replace(
        "kernel {", "kernel attributes {known_block_size = array<i32: 64, 1, 1>} {"
    )
    program = Program(driver, tmp_path, source, options="chip=sm_80 cp-async")
    w = mxfp6(64, 128)
    (y,) = program.run("fetch", *parts(w), np.zeros((64, 128), np.float16), 1, 1, 1)
    oracle.assert_same_bits(y, w.dequantize("float16"))


def test_functions_on_tensors(driver, tmp_path):
    source = """
    #int8 = #qview.scheme<si8, block = [32], scale = f32>
    !codes = tensor<?x48xi8>
    !scales = tensor<?x2xi8>
    !floats = tensor<?x64xf32>
    func.func @round(%x: !floats) -> !floats {
      %c0 = arith.constant 0 : index
      %m = tensor.dim %x, %c0 : !floats
      %v = tensor.empty(%m) : !codes
      %s = tensor.empty(%m) : !scales
      %q:2 = qview.tensor_quantize %x into #mxfp6 values(%v : !codes) scales(%s : !scales) : !floats
      %out = tensor.empty(%m) : !floats
      %y = qview.tensor_dequantize #mxfp6 values(%q#0 : !codes) scales(%q#1 : !scales)
             into %out : !floats
      return %y : !floats
    }
    func.func @linear(%x: tensor<2x64xf16>, %codes: !codes, %scales: !scales,
                      %out: tensor<2x?xf16>) -> tensor<2x?xf16> {
      %y = qview.tensor_matmul %x, #mxfp6 values(%codes : !codes) scales(%scales : !scales)
             into %out : tensor<2x64xf16> into tensor<2x?xf16>
      return %y : tensor<2x?xf16>
    }
    func.func @constant(%codes: tensor<64xi8>) -> tensor<64xf32> {
      %scales = arith.constant dense<[0.5, 3.0]> : tensor<2xf32>
      %out = tensor.empty() : tensor<64xf32>
      %y = qview.tensor_dequantize #int8 values(%codes : tensor<64xi8>)
             scales(%scales : tensor<2xf32>) into %out : tensor<64xf32>
      return %y : tensor<64xf32>
    }"""
    program, w = Program(driver, tmp_path, MXFP6 + source), mxfp6(5, 64)
    (y,) = program.run("round", normal(5, 64), np.zeros((5, 64), np.float32))
    oracle.assert_same_bits(y, w.dequantize("float32"))
    with pytest.raises(RuntimeError, match="QView requires that"):
        program.run("round", normal(5, 64), np.zeros((4, 64), np.float32))
    assert program.logged("launch") == []

    x = normal(2, 64, dtype=np.float16)
    (y,) = program.run("linear", x, *parts(w), np.zeros((2, 5), np.float16))
    oracle.assert_product(y, x, w.dequantize("float16"))

    codes = np.arange(-32, 32, dtype=np.int8)
    (y,) = program.run("constant", codes, np.zeros(64, np.float32))
    oracle.assert_same_bits(y, codes * np.float32([0.5, 3]).repeat(32))


def test_a_function_that_makes_its_view(driver, tmp_path):
    program = Program(driver, tmp_path, (hosts.ROOT / "examples/launch_func.mlir").read_text())
    w, room = mxfp6(96), np.zeros(96, np.float32)
    oracle.assert_same_bits(program.run("expand", *parts(w), room)[0], w.dequantize("float32"))
    with pytest.raises(RuntimeError, match="are enough for its shape"):
        program.run("expand", *parts(mxfp6(64)), room)
