"""The main loops of `qview.matmul`, beside Triton's and CUTLASS's. No figure here is a speed.

Every QView kernel first runs on the simulator, and must be within the bound of float64.
"""

import re

import numpy as np
import oracle
import qview
from oracle import Format
from support import cutlass_matmul, sass, triton_matmul
from support.peer_matmul import CASES, CHIP, Peer
from support.timing import time_qview_opt

HALVES = {"float16": "f16", "bfloat16": "bf16"}
#: The most instructions for each weight, as stored and repacked, by the bits of a code.
TARGETS = {4: (3.0, 2.2), 6: (3.6, 2.9)}
ROWS, COLUMNS = 128, 2048
SOURCE = """
!matrix = memref<{tokens}x?x{half}>
func.func @linear(%x: !matrix, %w: {view}, %y: !matrix) {{
  qview.matmul %x, %w into %y {attributes} : !matrix, {view} into !matrix
  return
}}"""


def make_weights(format: Format) -> tuple[oracle.Tensor, qview.QuantizedTensor]:
    random = np.random.default_rng(0)
    scheme = qview.Scheme(format.element, format.block, format.scale, global_op=format.global_op)
    w = qview.quantize(random.normal(size=(ROWS, COLUMNS)).astype(np.float32), scheme)
    codes, blocks = oracle.unpack(w.values, format.bits, COLUMNS), format.scale_shape(w.shape)
    zeros = None if w.zeros is None else oracle.unpack(w.zeros, format.bits, blocks[1])
    return oracle.Tensor(format, codes, np.asarray(w.scales), w.global_scale, zeros=zeros), w


class Measured:
    """One kernel, run on one tile and assembled."""

    def __init__(
        self, format: Format, dtype: str, repacked: bool, kind: str, tokens: int, chip: str = CHIP
    ) -> None:
        tensor, w = make_weights(format)
        w = w.repack(dtype) if repacked else w
        attributes = f"{{schedule = {qview.Schedule(kind, tokens, splits=1).mlir}}}"
        source = SOURCE.format(
            tokens="?", half=HALVES[dtype], view=w.mlir_type(dtype), attributes=attributes
        )
        kernel = qview.compile(source, chip)
        x = np.random.default_rng(1).normal(size=(1, COLUMNS)).astype(oracle.dtype_of(dtype))
        y = np.zeros((1, ROWS), x.dtype)
        with qview.simulating(counters=True) as runs:
            kernel.call(x, w, y)
        oracle.assert_product(y, x, tensor.dequantize("float32"))

        counters = runs[0].counters
        assert counters
        self.conflicts = counters.bank_conflicts
        traffic = [line for line in counters.global_traffic if "values" in line.buffer]
        self.reads = sum(line.used_bytes for line in traffic) / w.values.nbytes
        (blocks,) = re.findall(r"\.minnctapersm (\d+)", kernel.ptx)
        self.bytes_in_flight = counters.peak_bytes_in_flight * int(blocks)

        self.assembly = sass.assemble(kernel.ptx, runs[0].kernel, chip)
        #: For each main loop, in order. A product takes eight weights from each thread.
        self.counts = [
            loop.total() / (8 * loop["HGMMA"] or 64 * loop["HMMA"] / tokens)
            for loop in self.assembly.tensor_loops()
        ]


def count_peer(peer: Peer) -> str:
    (loop,) = peer.main.assemble().tensor_loops()
    return f"{loop.total() / peer.weights_per_iteration:.2f}"


def count_cutlass(format: Format, dtype: str) -> str:
    kinds = [r for r in (False, True) if (format, r) in cutlass_matmul.VARIANTS]
    if dtype != "float16" or not kinds:
        return "-"
    return ", ".join(count_peer(cutlass_matmul.build(format, r)) for r in kinds)


def print_few_tokens() -> list[Measured]:
    print(f"SASS instructions for each weight in the main loop, on {CHIP}, with a tile of 16")
    print("tokens. In brackets is the loop for scales above 1. CUTLASS's second figure is for")
    print("its own repacking.\n")
    print("| Format | Activations | As stored | Repacked | Targets | Triton | CUTLASS |")
    print("|---|---|--:|--:|---|--:|--:|")
    measured = []
    for case, format in CASES.items():
        for dtype, half in HALVES.items():
            both = [Measured(format, dtype, repacked, "mma", 16) for repacked in (False, True)]
            cells = [
                f"{m.counts[0]:.2f}" + "".join(f" ({later:.2f})" for later in m.counts[1:])
                for m in both
            ]
            verdicts = [
                f"{target} {'met' if m.counts[0] <= target else 'missed'}"
                for m, target in zip(both, TARGETS.get(format.bits, ()), strict=False)
            ]
            triton = count_peer(triton_matmul.build(format, dtype, triton_matmul.SMALL[format]))
            cells += [", ".join(verdicts) or "-", triton, count_cutlass(format, dtype)]
            print(f"| {case} | {half} | {' | '.join(cells)} |")
            measured += both
    return measured


def print_other_schedules() -> list[Measured]:
    columns = [("mma", 64, CHIP), ("wgmma", 128, CHIP), ("wgmma", 256, CHIP)]
    columns += [("mma", 16, chip) for chip in ("sm_80", "sm_89", "sm_100a", "sm_120a")]
    print("\nThe same for other tiles and chips, with f16 and weights as stored. For `wgmma` it")
    print("leaves out the warp that copies. Triton's tile has 128 tokens, and a kernel before it")
    print("permutes the activations.\n")
    titles = [f"`{kind}{tokens}`" if chip == CHIP else chip for kind, tokens, chip in columns]
    print(f"| Format | {' | '.join(titles[:3])} | Triton | {' | '.join(titles[3:])} |")
    print("|---|" + "--:|" * (len(columns) + 1))
    measured = []
    for case, format in CASES.items():
        row = [Measured(format, "float16", False, *column) for column in columns]
        cells = [f"{m.counts[0]:.2f}" for m in row]
        cells.insert(3, count_peer(triton_matmul.build(format, "float16", triton_matmul.LARGE)))
        print(f"| {case} | {' | '.join(cells)} |")
        measured += row
    return measured


def print_checks(few: list[Measured], others: list[Measured]) -> None:
    every = few + others
    flight = min(m.bytes_in_flight for m in few) / 1000
    early_writes = max(m.assembly.count_early_writes() for m in every)
    print(f"\nThe worst of those {len(every)} kernels.\n")
    print("| What | Source | Worst | Target |\n|---|---|--:|---|")
    for what, source, worst, target in [
        ("Spilled bytes", "ptxas", max(m.assembly.spilled_bytes for m in every), 0),
        ("Serialized `wgmma`", "ptxas", sum(m.assembly.serializes_wgmma for m in every), 0),
        ("Writes to registers that `wgmma` still reads", "SASS", early_writes, 0),
        ("Bank conflicts", "Simulator", max(m.conflicts for m in every), 0),
        ("Reads of each byte of codes", "Simulator", max(m.reads for m in every), 1),
    ]:
        print(f"| {what} | {source} | {worst:g} | {target}, {verdict(worst <= target)} |")
    print(
        "| KB in flight on a multiprocessor, first table | Simulator's peak, times resident blocks"
        f" | {flight:.0f} | 32, {verdict(flight >= 32)} |"
    )


def verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


def print_compile_times() -> None:
    print("\nSeconds from text to cubin through `qview-opt`, the median of 3. The target is 1.\n")
    print("| Format | `mma16` alone | `wgmma256` alone | M = 16: 3 kernels | Any M: 7 kernels |")
    print("|---|---|---|---|---|")
    for case, format in CASES.items():
        view, cells = make_weights(format)[1].mlir_type("float16"), []
        for tokens, named in ("?", ("mma", 16)), ("?", ("wgmma", 256)), ("16", ()), ("?", ()):
            attributes = f"{{schedule = {qview.Schedule(*named).mlir}}}" if named else ""
            source = SOURCE.format(tokens=tokens, half="f16", view=view, attributes=attributes)
            seconds = time_qview_opt(source, CHIP, "cubin", repeat=3)
            cells.append(f"{seconds:.2f}, {verdict(seconds <= 1)}")
        print(f"| {case} | {' | '.join(cells)} |")


if __name__ == "__main__":
    print_checks(print_few_tokens(), print_other_schedules())
    print_compile_times()
