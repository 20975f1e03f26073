"""What Python users wait for, beside Triton: the first kernel, later compiles and each launch.

Both sides compile the same work for sm_90a: FP8 codes times their block scales. A
Triton compile includes ptxas, and QView leaves that step to the driver, so its compile rows are
also given with a run of Triton's own ptxas added. Every row is a median over fresh processes or
repeats. Without a GPU, launches end in a driver that does nothing (test/idle_gpu).
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROUNDS = 5

# Each program compiles its first kernel, prints, then times the others. A case is the element's
# name in MLIR and in Triton, the result's likewise, and the block's length.
CASES = """
import json, subprocess, sys, time
cases = [(*element, *result, block)
         for block in (32, 128)
         for element in (("f8E4M3FN", "fp8e4nv"), ("f8E5M2", "fp8e5"))
         for result in (("f16", "fp16"), ("bf16", "bf16"))]
"""

QVIEW = '''
import qview

def build(element, _, result, __, block):
    return qview.compile(f"""
      #scheme = #qview.scheme<{element}, block = [{block}], scale = f32>
      !view = !qview.quantized_view<?x{result}, #scheme, #qview.known_scale<none>>
      gpu.module @kernels {{
        gpu.func @read(%w: !view, %out: memref<?x{result}>) kernel {{
          %c32 = arith.constant 32 : index
          %t = gpu.global_id x
          %i = arith.muli %t, %c32 : index
          %x = qview.quantized_read %w[%i] : !view -> vector<32x{result}>
          vector.store %x, %out[%i] {{alignment = 16}} : memref<?x{result}>, vector<32x{result}>
          gpu.return
        }}
      }}""", chip="sm_90a")
'''

WITH_PTXAS = """
to_ptx = build

def build(*case):
    with open("kernel.ptx", "w") as file:
        file.write(to_ptx(*case).ptx)
    subprocess.run([sys.argv[1], "--gpu-name=sm_90a", "kernel.ptx", "-o", "kernel.o"], check=True)
"""

TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def read(codes, scales, out, BLOCK: tl.constexpr):
    t = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    i = t * 32 + tl.arange(0, 32)[None, :]
    tl.store(out + i, tl.load(codes + i).to(tl.float32) * tl.load(scales + t * 32 // BLOCK))

def build(_, element, __, result, block):
    types = {"codes": "*" + element, "scales": "*fp32", "out": "*" + result, "BLOCK": "constexpr"}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(3)}
    source = triton.compiler.ASTSource(read, types, {"BLOCK": block}, aligned)
    return triton.compile(source, GPUTarget("cuda", 90, 32))
"""

TIME_COMPILES = """
build(*cases[0])
first, later = time.monotonic(), []
for case in cases[1:]:
    start = time.monotonic()
    build(*case)
    later.append(time.monotonic() - start)
print(json.dumps([first, later]))
"""

TIME_LAUNCHES = """
import statistics, timeit, types
import idle_gpu, torch

def seconds(*calls):
    # In turn, so that a busy moment falls on all of them.
    rounds = [[timeit.timeit(call, number=200) / 200 for call in calls] for _ in range(201)]
    return map(statistics.median, zip(*rounds))

on_gpu = torch.Tensor.cuda
if not torch.cuda.is_available():
    idle_gpu.install()
    on_gpu = lambda tensor: tensor.as_subclass(idle_gpu.CudaTensor)
    # Triton's own launcher needs a GPU, so only its Python dispatch is timed.
    launcher = lambda *args: None
    triton.runtime.driver.set_active(types.SimpleNamespace(
        get_current_device=lambda: 0, get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32), launcher_cls=lambda *args: launcher,
        utils=types.SimpleNamespace(load_binary=lambda *args: (1, 1, 32, 0, 1024),
                                    get_device_properties=lambda _: {"max_shared_mem": 2**17})))

def tensor(shape, dtype):
    return on_gpu(torch.zeros(shape, dtype=dtype))

codes, scales = tensor(4096, torch.float8_e4m3fn), tensor(128, torch.float32)
out = tensor(4096, torch.float16)
w = qview.QuantizedTensor(codes, scales, qview.Scheme("float8_e4m3fn", 32), 4096)
kernel = to_ptx(*cases[0])
matrix = qview.QuantizedTensor(
    tensor((256, 256), torch.uint8), tensor((256, 16), torch.uint8), "mxfp4", (256, 512))
result = tensor((256, 512), torch.float16)
print(json.dumps([
    *seconds(lambda: kernel.launch(w, out, grid=(1, 1, 1), block=(128, 1, 1)),
             lambda: matrix.dequantize("float16", out=result),
             lambda: read[(1, 1, 1)](codes, scales, out, BLOCK=32)),
    qview.device().description,
]))
"""


def run(program: str, folder: str, *args: str) -> str:
    """Runs the program in a new process, with both compilers' caches in `folder`."""
    script = Path(folder, "program.py")
    script.write_text(CASES + program)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "QVIEW_CACHE_DIR": f"{folder}/qview",
        "TRITON_CACHE_DIR": f"{folder}/triton",
    }
    command = [sys.executable, str(script), *args]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def time_compiles(program: str, *args: str) -> tuple[float, float, float]:
    """Seconds to the first kernel, for a later cold compile, and for a hit on disk."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        first, cold = json.loads(run(program + TIME_COMPILES, folder, *args))
        _, warm = json.loads(run(program + TIME_COMPILES, folder, *args))
    return first - start, statistics.median(cold), statistics.median(warm)


def medians(*measures: Callable[[], tuple[float, ...]]) -> list[list[float]]:
    """Takes the measures in turn, so that a busy moment falls on all of them."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [
        [statistics.median(figures) for figures in zip(*samples, strict=True)]
        for samples in zip(*rounds, strict=True)
    ]


def row(what: str, ours: float, triton: float, target: str = "", met: bool = True) -> None:
    def show(seconds: float) -> str:
        return f"{seconds * 1e6:.1f} µs" if seconds < 1e-4 else f"{seconds * 1e3:.1f} ms"

    verdict = f"{target}: {'met' if met else 'missed'}" if target else ""
    print(f"| {what} | {show(ours)} | {show(triton)} | {triton / ours:.1f} | {verdict} |")


def main() -> None:
    import triton

    ptxas = triton.knobs.nvidia.ptxas.path
    ours, assembled, theirs = medians(
        lambda: time_compiles(QVIEW),
        lambda: time_compiles(QVIEW + WITH_PTXAS, ptxas),
        lambda: time_compiles(TRITON),
    )
    with tempfile.TemporaryDirectory() as folder:
        program = QVIEW + "to_ptx = build\n" + TRITON + TIME_LAUNCHES
        launch, dequantize, dispatch, device = json.loads(run(program, folder))

    print(f"Host time, beside Triton {triton.__version__}. Launches go to: {device}.\n")
    print("| | QView | Triton | Triton ÷ QView | Target |\n|---|---|---|---|---|")
    row("First kernel in a new process", ours[0], theirs[0], "5 times", theirs[0] >= 5 * ours[0])
    row("The same, with ptxas", assembled[0], theirs[0])
    row("Later cold compile", ours[1], theirs[1], "2 times", theirs[1] >= 2 * ours[1])
    row("The same, with ptxas", assembled[1], theirs[1])
    row("Hit in the disk cache", ours[2], theirs[2], "5 ms", ours[2] <= 5e-3)
    row("Cached `launch`", launch, dispatch, "10 µs", launch <= 10e-6)
    row("Cached `dequantize(out=)`", dequantize, dispatch, "10 µs", dequantize <= 10e-6)


if __name__ == "__main__":
    main()
