"""Instructions of upstream's ways to dequantize: raised by QView, and lowered by stock MLIR.

Both sides run on the simulator and must match NumPy.
"""

import re
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
import oracle
import qview
from support import sass
from support.upstream_programs import (
    COLUMNS,
    KERNEL,
    ROWS,
    Program,
    dcast,
    grouped,
    grouped_matmul,
    scaling_extf,
)

CHIP = "sm_90a"

# One element for each thread, and 128 neighbours in a block.
TO_KERNELS = """
    strip-func-quant-types, func.func(lower-quant-ops), canonicalize,
    convert-elementwise-to-linalg, linalg-generalize-named-ops, linalg-fuse-elementwise-ops,
    one-shot-bufferize{bufferize-function-boundaries
                       function-boundary-type-conversion=identity-layout-map},
    buffer-results-to-out-params{modify-public-functions hoist-static-allocs},
    convert-linalg-to-parallel-loops, fold-memref-alias-ops,
    func.func(scf-parallel-loop-tiling{parallel-loop-tile-sizes=1,128,1 no-min-max-bounds},
              gpu-map-parallel-loops{mapping-policy=innermost-first}),
    convert-parallel-loops-to-gpu, canonicalize, gpu-launch-sink-index-computations,
    gpu-kernel-outlining, canonicalize"""
TO_PTX = f"""
    arith-expand{{include-f4e2m1 include-f8e8m0}}, expand-strided-metadata, lower-affine,
    convert-scf-to-cf, nvvm-attach-target{{chip={CHIP} features=+ptx80 O=3}},
    gpu.module(convert-gpu-to-nvvm{{use-bare-ptr-memref-call-conv}}, canonicalize,
               reconcile-unrealized-casts),
    gpu-module-to-binary{{format=isa}}"""


def run(*command: str, text: str) -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def mlir_opt(text: str, passes: str) -> str:
    return run(
        "mlir-opt-22", f"--pass-pipeline=builtin.module({' '.join(passes.split())})", text=text
    )


def find_ptx(binaries: str) -> dict[str, str]:
    """By the name of each `gpu.binary`."""
    return {
        name: re.sub(r"\\(\w\w)", lambda code: chr(int(code[1], 16)), text)
        for name, text in re.findall(r'gpu.binary @(\w+).*assembly = "(.*)">', binaries)
    }


def run_raised(program: Program) -> None:
    text = run("qview-opt", "--strip-func-quant-types", "--upstream-to-qview", text=program.text)
    qview.compile(text, CHIP).call(*program.arguments, program.result, device="sim")


def run_stock(program: Program) -> None:
    """Takes the place of the host code, which only launches."""
    host = mlir_opt(program.text, TO_KERNELS)
    ptx = find_ptx(mlir_opt(host, TO_PTX))
    values: dict[str, Any] = {
        f"%arg{number}": array for number, array in enumerate([*program.arguments, program.result])
    }
    values |= {n: int(x) for n, x in re.findall(r"(%\w+) = arith.constant (\d+) : index", host)}
    for name, type in re.findall(r"(%\w+) = memref.get_global.* : (memref<.*>)", host):
        values[name] = program.constants[type]
    launch = r"launch_func +@(\w+)::@(\w+) blocks in \((.*?)\) threads in \((.*?)\) +args\((.*)\)"
    for module, name, *operands in re.findall(launch, host):
        grid, block, args = ([values[x] for x in re.findall(r"%\w+", text)] for text in operands)
        assert np.prod(block) == 128, "idle lanes would count against stock MLIR"
        qview.simulate(ptx[module], name, args, grid=tuple(grid), block=tuple(block))


def count_executed(program: Program, side: Callable[[Program], None]) -> float:
    program.result[...] = -1
    with qview.simulating(counters=True, hazards=False) as runs:
        side(program)
    program.check(program.result)
    warps = sum(sum(run.counters.instructions.values()) for run in runs if run.counters)
    return 32 * warps / (ROWS * COLUMNS)


def count_in_kernel(name: str, element: str, result: str) -> tuple[float, float | None]:
    tensor = oracle.quantize_mx(
        np.random.default_rng(0).standard_normal((128, 32), np.float32), oracle.FORMATS[name]
    )
    text = KERNEL.replace("CODE", element).replace("BYTES", str(4 * tensor.format.bits))
    text = text.replace("RESULT", {"float32": "f32", "bfloat16": "bf16"}[result])

    def count(ptx: str) -> float:
        out = np.zeros(tensor.shape, oracle.dtype_of(result))
        qview.simulate(ptx, "expand", [tensor.packed(), tensor.scales, out], block=128, grid=1)
        oracle.assert_same_bits(out, tensor.dequantize(result))
        return sass.count(ptx, "expand", CHIP).instructions / 32

    ours = count(qview.compile(run("qview-opt", "--upstream-to-qview", text=text), CHIP).ptx)
    try:
        binaries = mlir_opt(text, TO_PTX)
    except subprocess.CalledProcessError:
        return ours, None
    return ours, count(find_ptx(binaries)["kernels"])


def main() -> None:
    print(f"`arith.scaling_extf` on a thread's 32 codes: SASS instructions on {CHIP} for each.\n")
    print("| Codes | Result | Raised | Stock MLIR |\n|---|---|--:|--:|")
    for name, element, result in [
        ("mxfp4", "f4E2M1FN", "float32"),
        ("mxfp4", "f4E2M1FN", "bfloat16"),
        ("mxfp8_e4m3", "f8E4M3FN", "bfloat16"),
    ]:
        ours, stock = count_in_kernel(name, element, result)
        print(f"| {element} | {result} | {ours:.2f} | {f'{stock:.2f}' if stock else 'fails'} |")

    print(
        f"\nOn tensors of {ROWS} x {COLUMNS} weights: PTX instructions that the simulator executes,"
    )
    print("over all threads, for each weight.\n")
    print("| Input | Raised | Stock MLIR |\n|---|--:|--:|")
    for make in scaling_extf, dcast, grouped, grouped_matmul:
        program = make()
        counts = (f"{count_executed(program, side):.1f}" for side in (run_raised, run_stock))
        print(f"| {program.title} | {' | '.join(counts)} |")


if __name__ == "__main__":
    main()
