"""Tensors for the decodes that stand in other compilers' kernels."""

import numpy as np
import oracle
from execution.harness import View, random_tensor
from execution.harness.formats import random_format
from execution.harness.scales import edge_scales
from execution.harness.tensors import random_scales
from oracle import FORMATS, Format
from peers import aligned


def table(count):
    return tuple(np.random.default_rng(count).normal(size=count).astype(np.float32).tolist())


NESTED = Format("uint8", "float32", (4,), offset="float32", table=table(256))
#: Between them: every element, every scale type and every field of a scheme.
CASES = {
    **FORMATS,
    "e4m3_one_scale": Format("float8_e4m3fn", "float32"),
    "e5m2_rows": Format("float8_e5m2", "bfloat16", (1, None), stores_zeros=True),
    "e2m3_block_of_24": Format("float6_e2m3fn", "float16", (24,), stores_zeros=True),
    "int2_div": Format("int2", "float8_e4m3fn", (16,), "div"),
    "int4": Format("int4", "float16", (128,)),
    "int8_tiles": Format("int8", "float32", (4, 64)),
    "int16": Format("int16", "float32", (8,), stores_zeros=True),
    "uint16": Format("uint16", "float8_e8m0fnu", (32,), zero_bias=32768),
    "awq": Format("uint4", "float16", (64,), stores_zeros=True),
    "gptq_block_of_5": Format("uint4", "float16", (5,), stores_zeros=True, zero_bias=1),
    "q4_0": Format("uint4", "float16", (32,), zero_bias=8),
    "q4_1": Format("uint4", "float16", (32,), offset="float16"),
    "uint8_offsets": Format("uint8", "bfloat16", (32,), offset="float32"),
    "table2": Format("uint2", "float16", (32,), table=table(4)),
    "table8": Format("uint8", "float32", (64,), table=table(256)),
    "nf4_nested": Format("uint4", "float32", (32,), table=table(16), scale_format=NESTED),
    "nested_zeros": Format(
        "int4",
        "float32",
        (8,),
        "mul",
        scale_format=Format("uint4", "bfloat16", (2,), stores_zeros=True),
    ),
    **{f"random{seed}": random_format(np.random.default_rng(seed), 2) for seed in range(10)},
}

#: Cases with zero points, and a type of floats for those.
FLOAT_ZEROS = {"awq": "float16", "e2m3_block_of_24": "bfloat16", "int16": "float32"}


def sample(format, shape):
    """Random codes. As many blocks as there are edge scales have those."""
    tensor = random_tensor(View(format), shape)
    if not format.scale_format and tensor.scales.size > 1:
        edges = np.random.default_rng(0).permutation(edge_scales(format.scale))
        count = min(edges.size, tensor.scales.size // 2)
        tensor.scales.flat[:count] = edges[:count]
    return tensor


class WithFloatZeros(oracle.Tensor):
    """Its `zeros` are numbers, as with `zero = f16` in a scheme."""

    def zero_points(self):
        return self.zeros.astype(np.float32)[self.format.block_index(self.shape)]

    @classmethod
    def sample(cls, name, zero_type, shape=(128, 128)):
        tensor = cls(**vars(sample(CASES[name], shape)))
        tensor.zeros = random_scales(np.random.default_rng(1), tensor.scales.shape, zero_type)
        return tensor


def operands_of(tensor, run):
    """By name, in the order of a header's parameters, with one entry for each `run` codes."""

    def spread(array, *levels):
        for level in levels:
            array = array[level.format.block_index(level.shape)]
        return aligned(array[:, ::run])

    def with_noise(codes, level):
        """The bits above a code mean nothing."""
        spare = np.iinfo(codes.dtype).max >> level.format.bits << level.format.bits
        return codes | codes.dtype.type(spare)

    def block_terms(prefix, level, *outer):
        terms = {}
        if level.zeros is not None:
            zeros = with_noise(level.zeros, level) if level.zeros.dtype.kind == "u" else level.zeros
            terms[f"{prefix}zeros"] = spread(zeros, level, *outer)
        if level.offsets is not None:
            terms[f"{prefix}offsets"] = spread(level.offsets, level, *outer)
        return terms

    if inner := tensor.stored_scales:
        operands = {
            "scales": spread(with_noise(inner.codes, inner), tensor),
            "scale_scales": spread(inner.scales, inner, tensor),
            **block_terms("scale_", inner, tensor),
        }
    else:
        operands = {"scales": spread(tensor.scales, tensor)}
    if tensor.format.global_op:
        operands["global_scale"] = aligned(np.full((1, 1), tensor.global_scale, np.float32))
    operands |= block_terms("", tensor)
    return {
        name: array.view(np.uint8) if array.itemsize == 1 else array
        for name, array in operands.items()
    }


def longest_run(format, limit):
    """The most codes, up to a power of two, that always share a scale."""
    return np.gcd(format.extents(2)[-1] or limit, limit).item()


def unwritten(shape, result):
    return aligned(np.full(shape, 77, oracle.dtype_of(result)))
