"""The simulator's time and memory on a 4096 x 4096 MXFP6 dequantize, beside NumPy's."""

import ctypes
import os
import re
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import oracle
import qview
from oracle.scalars import Array

SHAPE = (4096, 4096)
FORMAT = "mxfp6_e2m3"
REPEATS = 5
MEMORY_TARGET = 200


def reference(values: Array, scales: Array) -> Array:
    """The tests' oracle, from the same packed bytes."""
    codes = oracle.unpack(values, 6, SHAPE[1])
    return oracle.Tensor(oracle.FORMATS[FORMAT], codes, scales).dequantize("float16")


def tuned_numpy(values: Array, scales: Array) -> Array:
    """NumPy written for speed: one look-up in a table of every scale times every code."""
    codes = np.arange(64, dtype=np.uint8).view(ml_dtypes.float6_e2m3fn).astype(np.float32)
    powers = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e8m0fnu).astype(np.float32)
    with np.errstate(all="ignore"):
        table = np.outer(powers, codes).astype(np.float16).ravel()
    a, b, c = values.reshape(-1, 3).T
    fields = np.stack([a, a >> 6 | b << 2, b >> 4 | c << 4, c >> 2], axis=1) & 63
    rows = scales.view(np.uint8).reshape(-1, 1).astype(np.uint16) << 6
    result: Array = table[fields.reshape(-1, 32) | rows].reshape(SHAPE)
    return result


def best_time(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=REPEATS))


def extra_megabytes(work: Callable[[], object]) -> float:
    """How far the process's resident size rises while `work` runs."""

    def status(field: str) -> float:
        found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
        assert found
        return int(found[1]) * 1024 / 1e6

    ctypes.CDLL(None).malloc_trim(0)
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    work()
    return status("VmHWM") - before


def main() -> None:
    rng = np.random.default_rng(0)
    values = rng.integers(0, 256, (SHAPE[0], SHAPE[1] * 6 // 8), np.uint8)
    scales = rng.integers(118, 130, (SHAPE[0], SHAPE[1] // 32), np.uint8)
    scales = scales.view(ml_dtypes.float8_e8m0fnu)
    weights = qview.QuantizedTensor(values, scales, FORMAT, SHAPE)
    expected, out = reference(values, scales), np.ones(SHAPE, np.float16)
    oracle.assert_same_bits(tuned_numpy(values, scales), expected)

    def simulate(schedule: str, hazards: bool, threads: int) -> None:
        with qview.simulating(hazards=hazards, threads=threads):
            weights.dequantize("float16", out=out, chip="sm_90a", schedule=schedule)

    baseline = best_time(partial(reference, values, scales))
    tuned = best_time(partial(tuned_numpy, values, scales))
    print(f"Wall time, best of {REPEATS}, on a host with {os.cpu_count()} cores.\n")
    print("| Run | Seconds | Times the reference | Target | Extra MB | On one core |")
    print("|---|---:|---:|---|---:|---:|")
    print(f"| NumPy reference | {baseline:.3f} | 1.00 | | | |")
    print(f"| NumPy, tuned | {tuned:.3f} | {tuned / baseline:.2f} | | | |")
    for schedule in ("direct", "tma"):
        for hazards, target in ((False, 1), (True, 5)):
            out[...] = 1
            seconds = best_time(partial(simulate, schedule, hazards, 0))
            oracle.assert_same_bits(out, expected)
            memory = extra_megabytes(partial(simulate, schedule, hazards, 0))
            alone = best_time(partial(simulate, schedule, hazards, 1))
            met = seconds <= target * baseline and memory <= MEMORY_TARGET
            print(
                f"| Simulator, {schedule}{', hazard checks' if hazards else ''} | {seconds:.3f}"
                f" | {seconds / baseline:.2f} | {target}, {'met' if met else 'missed'}"
                f" | {memory:.0f} | {alone:.3f} |"
            )


if __name__ == "__main__":
    main()
