"""Compiles kernels with other compilers, and runs their PTX on the simulator."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import qview
from hosts import CUDA

HERE = Path(__file__).parent
SCHEDULES = [{}, {"schedule": "eager"}, {"schedule": "random", "seed": 1}, {"hazards": False}]


def nvcc(source, *flags, chip="sm_90a"):
    """The PTX of a CUDA source text."""
    command = [CUDA / "bin/nvcc", "-ptx", "-std=c++17", f"-arch={chip}", *flags]
    # Not to a pipe: for some chips nvcc reads its output back.
    with tempfile.NamedTemporaryFile("r", suffix=".ptx") as ptx:
        command += ["--expt-relaxed-constexpr", "-x", "cu", "-", "-o", ptx.name]
        done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return Path(ptx.name).read_text()


def aligned(array):
    """A copy that is aligned as the CUDA allocator would align it."""
    array = np.asarray(array)
    room = np.empty(array.nbytes + 256, np.uint8)
    start = -room.ctypes.data % 256
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def small_integers(shape, dtype, seed=0):
    """Values whose products and sums are exact in every format, whatever the order."""
    values = np.random.default_rng(seed).integers(-3, 4, shape)
    return aligned(values.astype(np.float32).astype(dtype))


def assert_same(actual, expected):
    """Bit for bit, except that any NaN matches any NaN."""
    with np.errstate(over="ignore"):
        expected = np.asarray(expected).astype(actual.dtype).reshape(actual.shape)
    bits = f"u{actual.itemsize}"
    with np.errstate(invalid="ignore"):
        wrong = (actual.view(bits) != expected.view(bits)) & ~(
            (actual != actual) & (expected != expected)
        )
    where = np.argwhere(wrong)[:5].tolist()
    assert not where, f"at {where}: got {actual[wrong][:5]}, expected {expected[wrong][:5]}"


def simulate(ptx, name, args, *, schedules=SCHEDULES, tolerated=(), **launch):
    """Runs a kernel from the same start on each schedule, and expects no alarm and one result.

    `tolerated` has the words of warnings that the kernel is known to earn.
    """
    arrays = [arg.array if isinstance(arg, qview.TensorMap) else arg for arg in args]
    arrays = [array for array in arrays if isinstance(array, np.ndarray)]
    before = [array.copy() for array in arrays]
    results = []
    for options in schedules:
        for array, start in zip(arrays, before, strict=True):
            array[...] = start
        run = qview.simulate(ptx, name, args, **launch, **options)
        assert [w for w in run.warnings if not any(text in w.message for text in tolerated)] == []
        results.append([array.tobytes() for array in arrays])
    assert all(result == results[0] for result in results), "the schedule changed the result"
