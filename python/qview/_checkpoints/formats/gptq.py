"""GPTQ and AWQ, which use the same names for words that are packed along different axes."""

import numpy as np

from ..._packing import Digit, Packing
from ..._scheme import Scheme
from ..._tensor import QuantizedTensor
from ..refusals import Unsupported
from ..settings import Settings, matches
from .layer import FLOATS, Array, Layer, Reading, words
from .rows import in_act_order, take_groups

_WORDS = ("int32", "uint32")
PARTS = ("qweight", "qzeros", "scales", "g_idx")


def read(layer: Layer) -> Reading:
    return _read_gptq(layer) if layer.method("gptq", "awq") == "gptq" else _read_awq(layer)


def _read_gptq(layer: Layer) -> Reading:
    settings = _with_overrides(layer)
    version = settings.choice("checkpoint_format", among=("gptq", "gptq_v2"))
    bits = settings.choice("bits", among=(2, 4, 8))
    size = settings.group_size("group_size")
    codes = layer.take_matrix("qweight", _WORDS)
    rows, columns, groups = codes.shape[1], len(codes) * 32 // bits, None
    if "g_idx" in layer.parts or settings.get("desc_act") is True:
        if words(count := layer.take("g_idx", None).size, bits) == len(codes):
            columns = count
        groups = take_groups(layer, "g_idx", columns, size)
    scales, zeros = _take_scales_and_zeros(layer, rows, columns, size, bits)
    zero_bias = 0
    if version == "gptq":
        zeros, zero_bias = _undo_decrement(zeros, bits)
    scheme = Scheme(f"uint{bits}", (1, size), scales.dtype, stores_zeros=True, zero_bias=zero_bias)
    packing = {
        "values": Packing(32, [(32 // bits, bits), 32 * rows]),
        "scales": Packing(8 * scales.itemsize, 8 * scales.itemsize * rows),
        "zeros": Packing(bits, 32 * zeros.shape[1]),
    }
    w = QuantizedTensor(codes, scales, scheme, (rows, columns), zeros=zeros, packing=packing)
    return in_act_order(w, groups), f"gptq-v{1 if version == 'gptq' else 2} int{bits}"


def _with_overrides(layer: Layer) -> Settings:
    """GPTQModel's `dynamic` gives the layers that match a pattern settings of their own."""
    for pattern, overrides in layer.settings.section("dynamic", default={}).values.items():
        if matches(pattern.removeprefix("+:").removeprefix("-:"), layer.module):
            return Settings({**layer.settings.values, **Settings(overrides, pattern).values})
    return layer.settings


def _undo_decrement(zeros: Array, bits: int) -> tuple[Array, int]:
    """Version 1 subtracts 1 from each zero point, in one subtraction for the whole word.

    A zero point of 0 then borrows from its neighbour, which only adding to the word undoes.
    """
    ones = np.uint32(0xFFFFFFFF // (2**bits - 1))
    stored = zeros.view(np.uint32)
    restored = stored + ones
    carries = (restored ^ stored ^ ones) & ones
    return (restored, 0) if carries.any() or (restored < stored).any() else (zeros, 1)


def _read_awq(layer: Layer) -> Reading:
    settings = layer.settings
    settings.choice("version", "checkpoint_format", "format", among=["gemm"], default="gemm")
    settings.choice("bits", "w_bit", among=[4])
    size = settings.group_size("group_size", "q_group_size")
    codes = layer.take_matrix("qweight", _WORDS)
    rows, columns = 8 * codes.shape[1], len(codes)
    scales, zeros = _take_scales_and_zeros(layer, rows, columns, size, 4)
    # A word holds the outputs 0, 2, 4, 6, 1, 3, 5, 7.
    outputs: list[Digit] = [(2, 16), (4, 4), 32]
    packing = {
        "values": Packing(outputs, 4 * rows),
        "scales": Packing(8 * scales.itemsize, 8 * scales.itemsize * rows),
        "zeros": Packing(outputs, 4 * rows),
    }
    scheme = Scheme("uint4", (1, size), scales.dtype, stores_zeros=True)
    w = QuantizedTensor(codes, scales, scheme, (rows, columns), zeros=zeros, packing=packing)
    return w, "awq int4"


def _take_scales_and_zeros(
    layer: Layer, rows: int, columns: int, size: int | None, bits: int
) -> tuple[Array, Array]:
    if not rows * columns:
        raise Unsupported(f"{layer.stem}qweight is empty")
    count = -(-columns // size) if size else 1
    scales = layer.take("scales", FLOATS, (count, rows))
    return scales, layer.take("qzeros", _WORDS, (count, words(rows, bits)))
