"""Times QView's kernels, the peers' and a device copy, on the same random data."""

import argparse
import functools
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import oracle
import qview

from .formats import PEER_CHIP, TIMED
from .log import Item, Log
from .memory import Array, GpuMemory, HostMemory

THREADS, LANES = 128, 32
GLOBAL_SCALE = 0.37
BATCHES = 7
#: Long enough to hide the first launch and the closing synchronization.
BATCH_SECONDS = 0.02
READ = """
  gpu.module @kernels {{
    gpu.func @read(%w: {view}, %out: memref<?xf16>) kernel {{
      %c32 = arith.constant 32 : index
      %t = gpu.global_id x
      %i = arith.muli %t, %c32 : index
      %x = qview.quantized_read %w[%i] : {view} -> vector<32xf16>
      vector.store %x, %out[%i] {{alignment = 16}} : memref<?xf16>, vector<32xf16>
      gpu.return
    }}
  }}"""


def measure(memory: HostMemory, launch: Callable[[], object], moved_bytes: int) -> Item:
    def batch(count: int) -> float:
        memory.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            launch()
        memory.synchronize()
        return (time.perf_counter() - start) / count

    batch(1)
    count = max(1, round(BATCH_SECONDS / batch(1)))
    seconds = [batch(count) for _ in range(BATCHES)]
    median = statistics.median(seconds)
    return {
        "status": "passed",
        "microseconds": median * 1e6,
        "spread": (max(seconds) - min(seconds)) / median,
        "bytes": moved_bytes,
        "gb_per_s": moved_bytes / median / 1e9,
    }


class Workload:
    """A square matrix of one format, on the device."""

    def __init__(self, memory: HostMemory, format: oracle.Format, side: int) -> None:
        self.memory, self.format, self.side = memory, format, side
        random = np.random.default_rng(0)
        self.packed = random.integers(0, 256, (side, side * format.bits // 8), np.uint8)
        magnitudes = random.uniform(0.25, 4, format.scale_shape((side, side)))
        self.scales = oracle.round_to(magnitudes, format.scale)
        self.global_scale = GLOBAL_SCALE if format.global_op else None
        # DLPack has no 8-bit floats that NumPy can export.
        scales = self.scales.view(np.uint8) if self.scales.itemsize == 1 else self.scales
        arrays: list[Array] = [self.packed, scales, np.array([GLOBAL_SCALE], np.float32)]
        self.inputs = [memory.put(array) for array in arrays]
        self.grid = side * side // (THREADS * LANES)

    def tensor(self, flat: bool) -> qview.QuantizedTensor:
        values, scales, global_scale = self.inputs
        if flat:
            values = self.memory.view(values, (self.packed.size,))
            scales = self.memory.view(scales, (self.scales.size,))
        format = self.format
        return qview.QuantizedTensor(
            values,
            scales,
            qview.Scheme(format.element, format.block, format.scale, global_op=format.global_op),
            (self.side**2,) if flat else (self.side, self.side),
            global_scale if format.global_op else None,
        )

    def is_right(self, out: Any) -> bool:
        for row in np.linspace(0, self.side - 1, 17, dtype=int):
            codes = oracle.unpack(self.packed[row], self.format.bits, self.side)
            tensor = oracle.Tensor(self.format, codes, self.scales[row], self.global_scale)
            found = self.memory.get(out, int(row) * self.side, self.side)
            if oracle.differing(found, tensor.dequantize("float16")).any():
                return False
        return True

    def time(self, prepare: Callable[[Any], Callable[[], object]]) -> Item:
        """`prepare` gets a poisoned output, and gives the launch."""
        out = self.memory.put(np.full((self.side, self.side), -12345, np.float16))
        moved = self.packed.nbytes + self.scales.nbytes + 2 * self.side**2
        item = measure(self.memory, prepare(out), moved)
        if not self.is_right(out):
            item = {"status": "failed", "output": "the result differs from the reference"}
        self.memory.free(out)
        return item

    def time_dequantize(self, schedule: str) -> Item:
        if schedule == "tma" and qview.device().chip in ("sm_80", "sm_89"):
            return {"status": "skipped", "reason": "this GPU has no TMA"}
        weights = self.tensor(flat=False)
        return self.time(
            lambda out: lambda: weights.dequantize("float16", out=out, schedule=schedule)
        )

    def time_read(self) -> Item:
        weights = self.tensor(flat=True)
        kernel = qview.compile(READ.format(view=weights.mlir_type("float16")))

        def prepare(out: Any) -> Callable[[], object]:
            flat = self.memory.view(out, (self.side**2,))
            return lambda: kernel.launch(weights, flat, grid=self.grid, block=THREADS)

        return self.time(prepare)

    def time_peer(self, peer: Item | None) -> Item:
        device = qview.device()
        if peer is None or device.chip != PEER_CHIP:
            return {"status": "skipped", "reason": f"it needs --peers, and an {PEER_CHIP} GPU"}

        def prepare(out: Any) -> Callable[[], object]:
            arguments = [*self.inputs, out, *[None] * peer["unused"]]
            return lambda: qview.simulate(
                peer["ptx"], "read", arguments, self.grid, THREADS, device=device.name
            )

        return self.time(prepare)


def time_copy(memory: HostMemory, side: int) -> Item:
    data = np.random.default_rng(0).integers(0, 256, 2 * side * side, np.uint8)
    source, to = memory.put(data), memory.put(np.zeros_like(data))
    item = measure(memory, lambda: memory.copy(to, source), 2 * data.nbytes)
    memory.free(source)
    memory.free(to)
    return item


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--side", type=int, required=True)
    parser.add_argument("--peers", type=Path)
    options = parser.parse_args()
    peers = json.loads(options.peers.read_text()) if options.peers else {}
    device = qview.device().name
    memory = HostMemory() if device == "sim" else GpuMemory(int(device.removeprefix("cuda:")))

    @functools.cache
    def workload(name: str) -> Workload:
        return Workload(memory, TIMED[name], options.side)

    def job(name: str, method: Callable[..., Item], *arguments: object) -> Callable[[], Item]:
        return lambda: method(workload(name), *arguments)

    jobs: dict[str, Callable[[], Item]] = {"device copy": lambda: time_copy(memory, options.side)}
    for name in TIMED:
        for schedule in ("direct", "tma"):
            jobs[f"{name}, dequantize {schedule}"] = job(name, Workload.time_dequantize, schedule)
        jobs[f"{name}, @read"] = job(name, Workload.time_read)
        for peer in ("Triton", "CUDA Toolkit"):
            jobs[f"{name}, {peer}"] = job(name, Workload.time_peer, peers.get(name, {}).get(peer))
    return Log().work_through(jobs)


if __name__ == "__main__":
    sys.exit(main())
