"""SASS instructions of a read through a chain of layouts, beside the arithmetic written out.

Both kernels first run on the simulator and must match NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import qview
from support import sass

CHIP = "sm_90a"
SIDE = 64

KERNEL = """
!array = memref<64x64xf32>
!stored = !qview.view<!array>
!view = !qview.view<!array LAYOUTS>
gpu.module @kernels {
  gpu.func @read(%array: !array, %n: index, %out: memref<?xf32>) kernel {
    %i = gpu.block_id x
    %j = gpu.thread_id x
    READ
    %t = gpu.global_id x
    memref.store %x, %out[%t] : memref<?xf32>
    gpu.return
  }
}"""
THROUGH_LAYOUTS = """
    %stored = qview.make_view %array : !stored
    %view = qview.with_layout %stored(%n) : !stored to !view
    %x = qview.read %view[%i, %j] : !view -> f32"""
WRITTEN_OUT = """
    %offset = affine.apply affine_map<(i, j)[n] -> (OFFSET)>(%i, %j)[%n]
    %flat = memref.collapse_shape %array [[0, 1]] : !array into memref<4096xf32>
    %x = memref.load %flat[%offset] : memref<4096xf32>"""


@dataclass
class Case:
    layouts: list[str]
    #: Of element (i, j), simplified as far as it goes.
    offset: str
    numpy: Callable[[Any, int], Any]


CASES = {
    "slice": Case(
        ["slice<at [?, 8] size [16, 32]>"], "(i + n) * 64 + j + 8", lambda a, n: a[n : n + 16, 8:40]
    ),
    "slice, transpose, slice": Case(
        [
            "slice<at [?, 8] size [40, 40]>",
            "permute<1, 0>",
            "slice<at [1, 2] size [16, 32] step [2, 1]>",
        ],
        "(j + n) * 64 + i * 2 + 137",
        lambda a, n: a[n : n + 40, 8:48].T[1:33:2, 2:34],
    ),
    "reshape, slice, reshape": Case(
        ["reshape<4096>", "slice<at [?] size [512]>", "reshape<16, 32>"],
        "i * 32 + j + n",
        lambda a, n: a.ravel()[n : n + 512].reshape(16, 32),
    ),
    "tile, slice, reshape": Case(
        ["tile<16, 32>", "slice<at [?, 1, 0, 0] size [1, 1, 16, 32]>", "reshape<16, 32>"],
        "n * 1024 + i * 64 + j + 32",
        lambda a, n: a[16 * n : 16 * n + 16, 32:],
    ),
    "slice, transpose, reshape": Case(
        ["slice<at [?, 0] size [8, 64]>", "permute<1, 0>", "reshape<16, 32>"],
        "(j mod 8 + n) * 64 + i * 4 + j floordiv 8",
        lambda a, n: a[n : n + 8].T.reshape(16, 32),
    ),
}


def count(case: Case, read: str) -> int:
    layouts = "".join(f" to #qview.{layout}" for layout in case.layouts)
    source = KERNEL.replace("LAYOUTS", layouts).replace("READ", read)
    kernel = qview.compile(source.replace("OFFSET", case.offset), CHIP)
    array = np.arange(SIDE * SIDE, dtype=np.float32).reshape(SIDE, SIDE)
    out = np.zeros(16 * 32, np.float32)
    kernel.launch(array, 3, out, grid=16, block=32, device="sim")
    np.testing.assert_array_equal(out.reshape(16, 32), case.numpy(array, 3))
    return sass.count(kernel.ptx, "read", CHIP).instructions


if __name__ == "__main__":
    print(f"SASS instructions on {CHIP} of a kernel that copies one f32 for each thread.\n")
    print("| Chain | Through layouts | Written out | No more |")
    print("|---|--:|--:|---|")
    for title, case in CASES.items():
        ours, written = count(case, THROUGH_LAYOUTS), count(case, WRITTEN_OUT)
        print(f"| {title} | {ours} | {written} | {'met' if ours <= written else 'missed'} |")
