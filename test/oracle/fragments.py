"""The repacked layout, as docs/matmul.md describes it. Saved tensors rely on every number here."""

import numpy as np

from .scalars import BITS, Array
from .tensor import Format

LINES = {
    ("float4_e2m1fn", "float16"): "1 2 3 7 4 5 6 8",
    ("float4_e2m1fn", "bfloat16"): "6 7 8 15 3 4 5 12 0 1 2 9 30 26 27 29",
    ("float6_e2m3fn", "float16"): "0 1 2 3 4 7 32 33 34 35 36 39 64 65 66 67 68 71 5 6 37 38 69 70",
    ("float6_e3m2fn", "float16"): "1 2 3 4 5 7 33 34 35 36 37 39 65 66 67 68 69 71 6 38 8 40 70 72",
    ("float6_e2m3fn", "bfloat16"): "4 5 6 7 8 15 36 37 38 39 40 47 68 69 70 71 72 79 9 10 11 12 13"
    " 14 41 42 43 44 45 46 0 1 2 3 76 83 32 33 34 35 75 82 77 78 73 74 64 65",
    ("float6_e3m2fn", "bfloat16"): "5 6 7 8 9 15 37 38 39 40 41 47 69 70 71 72 73 79 10 11 12 13 14"
    " 4 42 43 44 45 46 36 74 75 76 77 78 68 0 1 2 3 64 65 32 33 34 35 66 67",
}


def pack_fragments(codes: Array, format: Format, half: str) -> Array:
    bits = BITS[format.element]
    width = 256 if bits in (2, 6) else 128
    *leading, rows, columns = codes.shape
    padded = np.pad(codes, [(0, 0)] * len(leading) + [(0, -rows % 16), (0, -columns % width)])
    tiles = padded.reshape(-1, 16, padded.shape[-1] // width, width).swapaxes(1, 2)
    stream = tiles[..., None].astype(np.int64) >> np.arange(bits) & 1
    if bits < 8 and not format.table:
        unit = int(np.lcm(bits, 32))
        units = stream.reshape(-1, unit // bits // 2, 4, 2 * bits).swapaxes(1, 2).reshape(-1, unit)
        text = LINES.get((format.element, half))
        lines = np.array(text.split() if text else range(16), int).reshape(-1, 1, bits)
        shifts = np.arange(0, 32, 32 * lines.size // unit)[:, None]
        stream = np.zeros_like(units)
        stream[:, (lines // 32 * 32 + (lines + shifts) % 32).ravel()] = units
    return np.packbits(stream.ravel().astype(np.uint8), bitorder="little")
