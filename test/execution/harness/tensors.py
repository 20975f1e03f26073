"""Random quantized tensors, and the launch arguments that stand for them."""

import numpy as np
import oracle
import qview
from oracle import FORMATS, Format, Tensor

from .arrays import aligned_copy
from .views import View

# Between them: each code width, each scale type, and both kinds of second level.
VARIED_FORMATS = {
    "mxfp6": FORMATS["mxfp6_e2m3"],
    "nvfp4": FORMATS["nvfp4"],
    "fp8-f32": Format("float8_e4m3fn", "float32", (128,)),
    "int4-f16": Format("int4", "float16", (64,)),
    "uint2-bf16-div": Format("uint2", "bfloat16", (32,), "div"),
}


def random_scales(random, shape, scale):
    """Ordinary magnitudes, so that the wrong block's scale shows, and a few of any bits."""
    dtype = oracle.dtype_of(scale)
    signs = 1 if scale == "float8_e8m0fnu" else random.choice([1, 1, 1, -1], shape)
    ordinary = oracle.round_to(signs * 2 ** random.uniform(-6, 6, shape), scale)
    any_bits = random.integers(256**dtype.itemsize, size=shape, dtype=f"u{dtype.itemsize}")
    return np.where(random.random(shape) < 0.03, any_bits.view(dtype), ordinary)


def random_tensor(view, shape, seed=0):
    """A tensor that fits the view's type."""
    random = np.random.default_rng(seed)
    format = view.format
    blocks = format.scale_shape(shape)

    def random_codes(shape):
        return random.integers(2**format.bits, size=shape, dtype=oracle.code_type(format.element))

    tensor = Tensor(format, random_codes(shape), None)
    factor = float(np.float32(random.uniform(0.1, 3) if view.constant is None else view.constant))
    if view.known == "whole":
        tensor.whole_scale = factor
    else:
        tensor.scales = random_scales(random, blocks, format.scale)
        tensor.global_scale = factor if format.global_op else None
        if format.scale_format:
            tensor.stored_scales = random_tensor(View(format.scale_format), blocks, seed + 1)
            tensor.scales = tensor.stored_scales.dequantize("float32")
    if format.stores_zeros:
        tensor.zeros = random_codes(blocks)
    if format.float_zero:
        tensor.zeros = random_scales(random, blocks, format.float_zero)
    if format.offset:
        tensor.offsets = random_scales(random, blocks, format.offset)
    return tensor


def scheme_of(format):
    return qview.Scheme(
        format.element,
        format.block,
        scheme_of(format.scale_format) if format.scale_format else format.scale,
        global_op=format.global_op,
        stores_zeros=format.stores_zeros,
        zero_bias=format.zero_bias,
        offset=format.offset,
        table=format.table,
    )


def argument(tensor, view, packed_axis=None):
    """The tensor as a launch argument, with buffers no better aligned than the view promises."""
    format = tensor.format
    packed = tensor.packed()
    # The bits between a row's last code and the next byte mean nothing, whatever they hold.
    if used := tensor.shape[-1] * format.bits % 8:
        packed[..., -1] |= 0xFF << used & 0xFF
    packing = None
    if packed_axis is not None:
        packed = oracle.pack_along(tensor.codes, format.bits, packed_axis)
        packing = qview.Packing.along(packed_axis, tensor.shape, format.bits)
    scales = None if tensor.scales is None else aligned_copy(tensor.scales, view.scales_align)
    return qview.QuantizedTensor(
        aligned_copy(packed, view.values_align),
        argument(tensor.stored_scales, view) if tensor.stored_scales else scales,
        scheme_of(format),
        tensor.shape,
        global_scale=tensor.global_scale,
        whole_scale=tensor.whole_scale,
        zeros=None if tensor.zeros is None else oracle.pack(tensor.zeros, format.bits),
        offsets=tensor.offsets,
        packing=packing,
    )
