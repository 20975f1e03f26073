"""Operands for matmuls."""

import numpy as np
import oracle
from oracle import FORMATS, Format, Tensor

from .tensors import argument
from .views import View

TUNED_FORMATS = {
    "mxfp4": FORMATS["mxfp4"],
    "nvfp4": FORMATS["nvfp4"],
    "mxfp6": FORMATS["mxfp6_e2m3"],
    "e3m2": FORMATS["mxfp6_e3m2"],
    "int4": Format("int4", "float16", (128,)),
    "awq": Format("uint4", "float16", (128,), stores_zeros=True),
    "fp8": Format("float8_e4m3fn", "float32", (128, 128)),
    "mxfp8": FORMATS["mxfp8_e4m3"],
}


def random_weights(format, shape, seed=0, whole=False):
    """Finite weights within f16's normal range. With `whole`, they are small integers."""
    random = np.random.default_rng(seed)
    blocks = format.scale_shape(shape)
    codes = np.arange(2**format.bits, dtype=oracle.code_type(format.element))
    values = np.array(format.table) if format.table else oracle.decode(codes, format.element)
    with np.errstate(invalid="ignore"):
        sizes = np.abs(values)
        usable = (sizes <= 8) & (sizes % 1 == 0) if whole else (sizes < 300) & ~(sizes % 2**-5 > 0)
    # A table of quantized scales may hold no small integer.
    codes = codes if format.table and not (whole and usable.any()) else codes[usable]
    factors = 2.0 ** (random.integers(0, 2, blocks) if whole else random.uniform(-5, -1, blocks))
    tensor = Tensor(format, random.choice(codes, shape), oracle.round_to(factors, format.scale))
    if format.scale_format:
        tensor.stored_scales = random_weights(format.scale_format, blocks, seed + 1, whole=True)
        tensor.scales = tensor.stored_scales.dequantize("float32") + 0
    if format.global_op:
        tensor.global_scale = 2.0 ** (1 if format.global_op == "mul" else -1) if whole else 1.375
    if format.stores_zeros:
        tensor.zeros = random.choice(codes, blocks)
    if format.float_zero:
        points = random.uniform(-4, 4, blocks)
        tensor.zeros = oracle.round_to(np.rint(points) if whole else points, format.float_zero)
    if format.offset:
        tensor.offsets = oracle.round_to(random.integers(-3, 4, blocks), format.offset)
    return tensor


def random_activations(shape, dtype, seed=0, whole=False):
    random = np.random.default_rng([seed, 1])
    values = random.integers(-2, 3, shape) if whole else random.normal(size=shape)
    return values.astype(np.float32).astype(oracle.dtype_of(dtype))


def as_weights(tensor, packed_axis=None):
    return argument(tensor, View(tensor.format), packed_axis)


def exact_product(x, tensor):
    return x.astype(np.float64) @ np.swapaxes(tensor.dequantize("float64"), -1, -2)
