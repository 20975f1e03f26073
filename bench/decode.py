"""SASS instructions for each element of the `@read` kernel, beside tuned Triton and CUDA C++.

Every kernel first runs on the simulator and must match the oracle, so all do the same work.
"""

from dataclasses import dataclass

import numpy as np
import oracle
import qview
from oracle import FORMATS, Format
from support import sass, toolkit_decode, triton_decode

CHIP = "sm_90a"
OTHER_CHIPS = ("sm_80", "sm_89", "sm_100a", "sm_120a")
RESULTS = {"float16": "f16", "bfloat16": "bf16"}
LANES = 32
MAX_REGISTERS = 32
BLOCKS = 4
THREADS = triton_decode.THREADS

READ = """
!view = !qview.quantized_view<?xRESULT, SCHEME, #qview.known_scale<none>>
gpu.module @kernels {
  gpu.func @read(%w: !view, %out: memref<?xRESULT>) kernel {
    %c32 = arith.constant 32 : index
    %t = gpu.global_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !view -> vector<32xRESULT>
    vector.store %x, %out[%i] {alignment = 16} : memref<?xRESULT>, vector<32xRESULT>
    gpu.return
  }
}
"""
# Each format, and the most instructions for each element that it should take.
CASES = {
    "MXFP6 e2m3": (FORMATS["mxfp6_e2m3"], 4.4),
    "MXFP6 e3m2": (FORMATS["mxfp6_e3m2"], 4.4),
    "MXFP4": (FORMATS["mxfp4"], 3.9),
    "NVFP4": (FORMATS["nvfp4"], 3.9),
    "MXFP8 e4m3": (FORMATS["mxfp8_e4m3"], 3.6),
    "MXFP8 e5m2": (FORMATS["mxfp8_e5m2"], 3.6),
    "e4m3, one f32": (Format("float8_e4m3fn", "float32"), 3.6),
    "e4m3, f32 per 128": (Format("float8_e4m3fn", "float32", (128,)), 3.6),
    "int4, f16 per 128": (Format("int4", "float16", (128,)), 3.0),
}


@dataclass
class Sample:
    """Random bits as the codes and scales of a format, and what they decode to."""

    tensor: oracle.Tensor
    result: str

    @staticmethod
    def of(fmt: Format, result: str) -> "Sample":
        random = np.random.default_rng(0)
        shape = (BLOCKS * THREADS * LANES,)
        codes = random.integers(2**fmt.bits, size=shape, dtype=np.uint8)
        scale_type = oracle.dtype_of(fmt.scale)
        (count,) = fmt.scale_shape(shape)
        scales = np.frombuffer(random.bytes(count * scale_type.itemsize), scale_type).copy()
        return Sample(oracle.Tensor(fmt, codes, scales, 0.37 if fmt.global_op else None), result)

    def measure_qview(self, chip: str, portable: bool = False) -> sass.Counts:
        tensor, fmt = self.tensor, self.tensor.format
        scheme = qview.Scheme(fmt.element, fmt.block, fmt.scale, global_op=fmt.global_op)
        source = READ.replace("RESULT", RESULTS[self.result]).replace("SCHEME", scheme.mlir)
        kernel = qview.compile(source, chip, portable=portable)
        weights = qview.QuantizedTensor(
            tensor.packed(), tensor.scales, scheme, tensor.shape, tensor.global_scale
        )
        out = np.zeros(tensor.shape, oracle.dtype_of(self.result))
        kernel.launch(weights, out, device="sim", grid=BLOCKS, block=THREADS)
        oracle.assert_same_bits(out, tensor.dequantize(self.result))
        return sass.count(kernel.ptx, "read", chip)

    def measure_peer(self, ptx: str, name: str, scratch_pointers: int = 0) -> sass.Counts:
        tensor = self.tensor
        out = np.zeros(tensor.shape, oracle.dtype_of(self.result))
        global_scale = np.array([tensor.global_scale or 1], np.float32)
        arguments = [tensor.packed(), tensor.scales, global_scale, out, *[None] * scratch_pointers]
        qview.simulate(ptx, name, arguments, grid=BLOCKS, block=THREADS)
        oracle.assert_same_bits(out, tensor.dequantize(self.result))
        return sass.count(ptx, name, CHIP)


def per_element(counts: sass.Counts) -> str:
    return f"{counts.instructions / LANES:.2f}"


def verdict(counts: sass.Counts, target: float) -> str:
    fits = counts.registers <= MAX_REGISTERS and counts.spilled_bytes == 0
    return f"{target}, {'met' if fits and counts.instructions <= target * LANES else 'missed'}"


def print_beside_peers() -> None:
    print(f"SASS instructions for each element on {CHIP}: a static count of the whole kernel, over")
    print(f"the {LANES} elements of a thread. A target also allows {MAX_REGISTERS} registers")
    print("at most, and no spills.\n")
    print(
        "| Format | Result | QView | Registers | Spilled bytes | Target | Tuned Triton"
        " | CUDA Toolkit | QView, portable |"
    )
    print("|---|---|--:|--:|--:|---|--:|--:|--:|")
    rows = [(title, result) for title in CASES for result in RESULTS]
    toolkit = toolkit_decode.compile_kernels(
        {f"read{i}": (CASES[title][0], result) for i, (title, result) in enumerate(rows)}, CHIP
    )
    for i, (title, result) in enumerate(rows):
        fmt, target = CASES[title]
        sample = Sample.of(fmt, result)
        ours = sample.measure_qview(CHIP)
        triton = "-"
        if fmt in triton_decode.RECIPES:
            ptx = triton_decode.compile_kernel(fmt, result)
            triton = per_element(sample.measure_peer(ptx, triton_decode.KERNEL, scratch_pointers=2))
        print(
            f"| {title} | {RESULTS[result]} | {per_element(ours)} | {ours.registers}"
            f" | {ours.spilled_bytes} | {verdict(ours, target)} | {triton}"
            f" | {per_element(sample.measure_peer(toolkit, f'read{i}'))}"
            f" | {per_element(sample.measure_qview(CHIP, portable=True))} |"
        )


def print_other_chips() -> None:
    print(f"\nQView on the other chips, for {' / '.join(RESULTS.values())} results.\n")
    print(f"| Format | {' | '.join(OTHER_CHIPS)} |")
    print("|---|" + "--:|" * len(OTHER_CHIPS))
    for title, (fmt, _) in CASES.items():
        samples = [Sample.of(fmt, result) for result in RESULTS]
        cells = [
            " / ".join(per_element(sample.measure_qview(chip)) for sample in samples)
            for chip in OTHER_CHIPS
        ]
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    print_beside_peers()
    print_other_chips()
