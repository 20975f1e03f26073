"""How much of each 32-byte sector `dequantize` uses, from the simulator's counters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import qview
from numpy.typing import NDArray
from support.schemes import SCHEMES

TARGET = 0.95
SHAPES = ((64, 4096), (256, 768), (40, 2944))
RESULTS = ("float16", "float32")


def on_sector_boundary(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a sector, as a GPU allocation does."""
    storage = np.empty(array.nbytes + 32, np.uint8)
    start = -storage.ctypes.data % 32
    copy = storage[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def traffic_of(scheme: qview.Scheme, result: str, schedule: str) -> list[qview.Traffic]:
    random = np.random.default_rng(0)
    sources = [qview.quantize(random.standard_normal(s, np.float32), scheme) for s in SHAPES]
    with qview.simulating(counters=True, hazards=False) as runs:
        for shape, source in zip(SHAPES, sources, strict=True):
            values, scales, out = (
                on_sector_boundary(np.asarray(array))
                for array in (source.values, source.scales, np.zeros(shape, result))
            )
            weights = qview.QuantizedTensor(values, scales, scheme, shape, source.global_scale)
            weights.dequantize(out=out, chip="sm_90a", schedule=schedule)
    return [line for run in runs if run.counters for line in run.counters.global_traffic]


def worst_use(traffic: Sequence[qview.Traffic]) -> float:
    return min(line.worst_used_bytes / (32 * line.worst_sectors) for line in traffic)


def overall_use(traffic: Sequence[qview.Traffic]) -> float:
    return sum(line.used_bytes for line in traffic) / (32 * sum(line.sectors for line in traffic))


def main() -> None:
    shapes = ", ".join(f"{rows} x {columns}" for rows, columns in SHAPES)
    print(f"Sector use of `dequantize` on sm_90a, from the simulator, over {shapes}.")
    print("For codes and results it is that of the worst warp-wide access or TMA copy;")
    print(f"the target is {TARGET:.0%}. For scales, which have none, it is the average.\n")
    print("| Format | Result | Schedule | Codes | Results | Scales | Target |")
    print("|---|---|---|--:|--:|--:|---|")
    for name, scheme in SCHEMES.items():
        for result in RESULTS:
            for schedule in ("direct", "tma"):
                traffic = traffic_of(scheme, result, schedule)
                codes = worst_use([line for line in traffic if "(values)" in line.buffer])
                results = worst_use([line for line in traffic if line.is_store])
                scales = overall_use([line for line in traffic if "(scales)" in line.buffer])
                verdict = "met" if min(codes, results) >= TARGET else "missed"
                print(
                    f"| {name} | {result} | {schedule} | {codes:.0%} | {results:.0%}"
                    f" | {scales:.0%} | {verdict} |"
                )


if __name__ == "__main__":
    main()
