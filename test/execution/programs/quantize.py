"""A host function that quantizes, with given scales or by each rule that the oracle has."""

import copy
from dataclasses import replace

import numpy as np
import oracle
from harness import View
from harness.formats import choose, random_format
from oracle import FORMATS, Format

from .operands import Memory, Quantized, any_shape, any_target, any_tensor, chance, hide
from .program import Program


def _by_a_rule(random, shape):
    """Values, the oracle's tensor for them, and another to overwrite."""
    result, rule = choose(random, oracle.RESULTS), choose(random, ["mx", "nvfp4", "min-max"])
    values = oracle.round_to(
        random.normal(size=shape) * 2.0 ** random.integers(-6, 6, shape), result
    )
    if rule == "mx":
        format = choose(random, [FORMATS[name] for name in FORMATS if name.startswith("mx")])
        expected = oracle.quantize_mx(values, format)
    elif rule == "nvfp4":
        expected = oracle.quantize_nvfp4(values)
    else:
        element = choose(random, [name for name in oracle.BITS if "int" in name])
        offset = choose(random, [None, None, None, *oracle.RESULTS])
        block, scale = random_format(random, len(shape)).block, choose(random, oracle.RESULTS)
        format = Format(element, scale, block, stores_zeros=not offset, offset=offset)
        expected = oracle.quantize_min_max(values, format)
    view = View(expected.format, result, hide(random, shape), writable=True)
    before = any_tensor(random, view, shape)
    if expected.format.global_op:
        # In memory, where the kernels can store their choice.
        before.global_scale = np.array(before.global_scale, np.float32)
    return values, expected, Quantized(before, view, None)


def draw(random):
    shape, keeps_scales = any_shape(random), chance(random, 0.5)
    if keeps_scales:
        w = Quantized.draw(random, shape, writable=True)
        values = w.values_near_codes(random)
        expected = replace(w.tensor, codes=w.tensor.encode(values))
    else:
        values, expected, w = _by_a_rule(random, shape)
    memory = Memory.draw(random, shape)
    source = f"""
    !x = {memory.type(w.view.type)}
    !w = {w.type}
    func.func @quantize(%x: !x, %w: !w) {{
      qview.quantize %x into %w {"keep_scales" * keeps_scales} : !x into !w
      return
    }}"""

    def check(kernel):
        found, bits = copy.deepcopy(w).argument(), expected.format.bits
        kernel.call(memory.holding(values), found)
        padding = ~w.pack(np.full_like(expected.codes, 2**bits - 1))
        np.testing.assert_array_equal(found.values | padding, w.pack(expected.codes) | padding)
        if keeps_scales:
            return
        oracle.assert_same_bits(found.scales, expected.scales, "the scales")
        if expected.format.global_op:
            np.testing.assert_equal(float(found.global_scale), expected.global_scale)
        if expected.format.offset:
            oracle.assert_same_bits(found.offsets, expected.offsets, "the offsets")
        if expected.format.stores_zeros:
            zeros = oracle.unpack(found.zeros, bits, expected.zeros.shape[-1])
            np.testing.assert_array_equal(zeros, expected.zeros)

    return Program(source, any_target(random), check)
