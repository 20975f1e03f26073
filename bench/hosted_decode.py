"""SASS instructions for each element when QView's decode stands in a Triton or a CUDA kernel.

The formats, the kernel and the check against the oracle are those of decode.py.
"""

import tempfile
from pathlib import Path

import qview
import qview.triton
from decode import CASES, CHIP, LANES, RESULTS, Sample, per_element
from oracle import Format
from support import sass, triton_decode

#: The most of pure Triton's instructions that a format may take, by the bits of its codes.
TARGETS = {4: 1.0, 6: 0.85, 8: 1.0}
KERNEL = Path(__file__).parent / "support/header_decode.cu"
SCALES = {"float16": "__half", "float32": "float"}
HALVES = {"float16": "__half", "bfloat16": "__nv_bfloat16"}


def compile_with_header(fmt: Format, scheme: qview.Scheme, result: str) -> str:
    macros = {
        "BITS": fmt.bits,
        "BLOCK": fmt.extents(1)[0] or 0,
        "TWO_LEVELS": int(bool(fmt.global_op)),
        "SCALE": SCALES.get(fmt.scale, "uint8_t"),
        "RESULT": HALVES[result],
    }
    with tempfile.TemporaryDirectory() as scratch:
        source, header, ptx = (Path(scratch, f"weights.{kind}") for kind in ("mlir", "cuh", "ptx"))
        source.write_text(f"#weights = {scheme.mlir}")
        pipeline = f"--qview-pipeline=chip={CHIP}"
        sass.run("qview-opt", source, pipeline, "--emit=cuda-header", "-o", header)
        flags = [f"-D{name}={value}" for name, value in macros.items()]
        sass.run("nvcc", "-ptx", f"-arch={CHIP}", f"-I{scratch}", *flags, KERNEL, "-o", ptx)
        return ptx.read_text()


def main() -> None:
    print(f"SASS instructions for each element on {CHIP}: a static count of the whole kernel, over")
    print(f"the {LANES} elements of a thread. The two Triton kernels differ only in the decode.\n")
    print("| Format | Result | `qview.triton` | Pure Triton | Ratio | Target | CUDA header |")
    print("|---|---|--:|--:|--:|---|--:|")
    for title, (fmt, _) in CASES.items():
        scheme = qview.Scheme(fmt.element, fmt.block, fmt.scale, global_op=fmt.global_op)
        for result, name in RESULTS.items():
            sample = Sample.of(fmt, result)
            ours, pure = (
                sample.measure_peer(
                    triton_decode.compile_kernel(fmt, result, decoder),
                    triton_decode.KERNEL,
                    scratch_pointers=2,
                )
                for decoder in (qview.triton.decoder(scheme, result), None)
            )
            header = sample.measure_peer(compile_with_header(fmt, scheme, result), "decode")
            ratio, target = ours.instructions / pure.instructions, TARGETS[fmt.bits]
            print(
                f"| {title} | {name} | {per_element(ours)} | {per_element(pure)} | {ratio:.2f}"
                f" | {target}, {'met' if ratio <= target else 'missed'} | {per_element(header)} |"
            )


if __name__ == "__main__":
    main()
