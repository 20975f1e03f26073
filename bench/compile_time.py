"""The time from MLIR text to PTX, with the caches off."""

import re
import statistics
import time
import timeit

import qview
from support.schemes import SCHEMES
from support.timing import time_qview_opt

TARGET_SECONDS = 0.15
CHIP = "sm_90a"

READ = """
!view = !qview.quantized_view<?xf16, SCHEME, #qview.known_scale<none>>
gpu.module @kernels {
  gpu.func @read(%w: !view, %out: memref<?xf16>) kernel {
    %c32 = arith.constant 32 : index
    %t = gpu.global_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !view -> vector<32xf16>
    vector.store %x, %out[%i] {alignment = 16} : memref<?xf16>, vector<32xf16>
    gpu.return
  }
}
"""
DEQUANTIZE = """
!view = !qview.quantized_view<?x?xf16, SCHEME, #qview.known_scale<none>>
func.func @expand(%w: !view, %out: memref<?x?xf16>) {
  qview.dequantize %w into %out : !view into memref<?x?xf16>
  return
}
"""


def seconds_in_process(source: str) -> float:
    times = timeit.repeat(lambda: qview.compile(source, CHIP, cache=False), number=1, repeat=5)
    return statistics.median(times)


def print_growth() -> None:
    print("\nMany in one module, each with another block size: CPU time of `qview.compile`.\n")
    print("| Source | 10, ms for each | 100, ms for each | Ratio |\n|---|--:|--:|--:|")
    for title, template in (("`@read`", READ), ("`dequantize`", DEQUANTIZE)):
        each = []
        for count in 10, 100:
            source = "".join(
                re.sub(r"(!view|@\w+)", rf"\1_{n}", template).replace(
                    "SCHEME", qview.Scheme("int4", (32 * (n + 1),), "float16").mlir
                )
                for n in range(count)
            )
            start = time.process_time()
            qview.compile(source, CHIP, cache=False)
            each.append(1000 * (time.process_time() - start) / count)
        print(f"| {title} | {each[0]:.0f} | {each[1]:.0f} | {each[1] / each[0]:.2f} |")


def main() -> None:
    print(f"Text to PTX for {CHIP}, with f16 results: wall-clock time, the median of 5.")
    print("`qview-opt` includes starting the process. The target is")
    print(f"{1000 * TARGET_SECONDS:.0f} ms for each kernel, in both columns.\n")
    print("| Format | Source | Kernels | `qview.compile`, ms | `qview-opt`, ms | Target |")
    print("|---|---|--:|--:|--:|---|")
    for name, scheme in SCHEMES.items():
        for title, template in (("`@read`", READ), ("`dequantize`", DEQUANTIZE)):
            source = template.replace("SCHEME", scheme.mlir)
            kernels = len(qview.compile(source, CHIP, cache=False).manifest["kernels"])
            inside, outside = (
                seconds_in_process(source),
                time_qview_opt(source, CHIP, "ptx", repeat=5),
            )
            verdict = "met" if max(inside, outside) <= kernels * TARGET_SECONDS else "missed"
            print(
                f"| {name} | {title} | {kernels} | {1000 * inside:.0f} | {1000 * outside:.0f}"
                f" | {verdict} |"
            )
    print_growth()


if __name__ == "__main__":
    main()
