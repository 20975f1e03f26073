"""Checkpoint formats from their descriptions: random weights, as stored and as float32."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .packing import pack, pack_along
from .scalars import BITS, Array, decode, dtype_of

FP4, E4M3, E8M0 = "float4_e2m1fn", "float8_e4m3fn", "float8_e8m0fnu"
Shape = tuple[int, ...]


class Sample(NamedTuple):
    """One weight, `layer.weight` unless `name` says otherwise."""

    arrays: dict[str, Array]
    quantization_config: dict[str, Any] | None
    values: Array
    metadata: dict[str, str] | None = None
    name: str = "layer.weight"


def _random(shape: Shape, low: int, high: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, high, *shape]).integers(low, high, shape).astype(np.uint8)


def _codes(element: str, shape: Shape) -> Array:
    codes = _random(shape, 0, 2 ** BITS[element])
    return np.where(np.isfinite(decode(codes, element)), codes, 0).astype(np.uint8)


def _floats(shape: Shape, dtype: str, seed: int = 0) -> Array:
    return np.random.default_rng(seed).uniform(2**-6, 2**-2, shape).astype(dtype_of(dtype))


def _spread(blocks: Array, shape: Shape, rows: int, columns: int) -> Array:
    wide = blocks.astype(np.float32).repeat(rows, -2).repeat(columns, -1)
    return wide[..., : shape[-2], : shape[-1]]


def _in_layer(**arrays: Array) -> dict[str, Array]:
    return {f"layer.{part}": array for part, array in arrays.items()}


def _mx(element: str, shape: Shape) -> tuple[Array, Array, Array]:
    codes = _codes(element, shape)
    scales = _random((*shape[:-1], shape[-1] // 32), 118, 126)
    return codes, scales, decode(codes, element) * _spread(decode(scales, E8M0), shape, 1, 32)


def swizzle(scales: Array) -> Array:
    """cuBLAS's order, flat."""
    r, c = np.indices(scales.shape)
    across = -(-scales.shape[1] // 4)
    result = np.zeros(512 * -(-len(scales) // 128) * across, scales.dtype)
    result[512 * (r // 128 * across + c // 4) + 16 * (r % 32) + 4 * (r % 128 // 32) + c % 4] = (
        scales
    )
    return result


def gpt_oss(name: str = "experts.down_proj", joint: str = "_") -> Sample:
    codes, scales, values = _mx(FP4, (2, 24, 96))
    arrays = {f"{name}{joint}blocks": pack(codes, 4).reshape(2, 24, 3, 16)}
    config = {"quant_method": "mxfp4"} if joint == "_" else None
    return Sample(arrays | {f"{name}{joint}scales": scales}, config, values, name=name)


def torchao(element: str, called: Any, swizzled: bool = False, old: bool = False) -> Sample:
    codes, scales, values = _mx(element, (136, 160))
    if element == FP4:
        codes = codes[:, ::2] << 4 | codes[:, 1::2] if old else pack(codes, 4)
    elif BITS[element] == 8:
        codes = codes.view(dtype_of(element))
    scales = (swizzle(scales).reshape(64, 32) if swizzled else scales).view(dtype_of(E8M0))
    fields = {"elem_dtype": called, "block_size": 32, "is_swizzled_scales": swizzled}
    if old:
        arrays = {"layer.weight.qdata": codes, "layer.weight.scale": scales}
        return Sample(arrays, fields | {"nibble_order": "high_first"}, values)
    if BITS[element] != 6:
        fields["elem_dtype"] = {"_type": "torch.dtype", "_data": called}
    note = json.dumps({"_type": "MXTensor", "_data": fields})
    arrays = _in_layer(_weight_qdata=codes, _weight_scale=scales)
    return Sample(arrays, None, values, {"layer.weight": note})


def quark(element: str, called: str) -> Sample:
    codes, scales, values = _mx(element, (24, 96))
    weight = {"dtype": called, "group_size": 32, "scale_format": "e8m0", "ch_axis": -1}
    config = {"quant_method": "quark", "global_quant_config": {"weight": weight}}
    return Sample(_in_layer(weight=pack(codes, BITS[element]), weight_scale=scales), config, values)


def compressed(**weights: Any) -> dict[str, Any]:
    groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
    return {"quant_method": "compressed-tensors", "config_groups": groups}


def nvfp4(divides: bool, swizzled: bool = False) -> Sample:
    codes, scales = _codes(FP4, (24, 96)), _floats((24, 6), E4M3)
    level, wide = np.float32(0.37), _spread(scales, codes.shape, 1, 16)
    values = decode(codes, FP4) * (wide / level if divides else wide * level)
    arrays = _in_layer(weight_scale=swizzle(scales) if swizzled else scales)
    if divides:
        arrays |= _in_layer(weight_packed=pack(codes, 4), weight_global_scale=np.array([level]))
        config = compressed(type="float", num_bits=4, strategy="tensor_group", group_size=16)
    else:
        arrays |= _in_layer(weight=pack(codes, 4), weight_scale_2=np.array(level))
        config = {"quant_method": "modelopt", "quant_algo": "NVFP4"}
    return Sample(arrays, config | ({"is_swizzled_scales": True} if swizzled else {}), values)


def compressed_mx(element: str) -> Sample:
    (codes, scales, values), bits = _mx(element, (24, 96)), BITS[element]
    if bits == 8:
        arrays = _in_layer(weight=codes.view(dtype_of(element)), weight_scale=scales)
    else:
        arrays = _in_layer(weight_packed=pack(codes, bits), weight_scale=scales)
    return Sample(arrays, compressed(type="float", num_bits=bits, group_size=32), values)


def fp8(strategy: str, block: tuple[int, int], deepseek: bool = False) -> Sample:
    """A block of 100 rows would have as many scales as one of 128."""
    codes = _codes(E4M3, (136, 160))
    scales = _floats(
        (-(-136 // block[0]), -(-160 // block[1])), "float32" if deepseek else "bfloat16"
    )
    values = decode(codes, E4M3) * _spread(scales, codes.shape, *block)
    arrays = _in_layer(weight=codes.view(dtype_of(E4M3)))
    if deepseek:
        config = {"quant_method": "fp8", "weight_block_size": list(block)}
        return Sample(arrays | _in_layer(weight_scale_inv=scales), config, values)
    arrays |= _in_layer(weight_scale=scales.ravel() if strategy == "tensor" else scales)
    structure = list(block) if strategy == "block" else None
    config = compressed(type="float", num_bits=8, strategy=strategy, block_structure=structure)
    return Sample(arrays, config, values)


def _integers(
    bits: int, shape: Shape, size: int, shuffled: bool, least_zero: int | None
) -> tuple[Array, Array, Array, Array, Array]:
    """Unsigned codes, zero points, scales, each column's group, and the values."""
    groups = np.arange(shape[1], dtype=np.int32) // size
    blocks = (shape[0], int(groups[-1]) + 1)
    if shuffled:
        groups = np.random.default_rng(0).permutation(groups)
    codes, scales = _random(shape, 0, 2**bits), _floats(blocks, "float16")
    zeros = np.full(blocks, 2 ** (bits - 1), np.uint8)
    if least_zero is not None:
        zeros = _random(blocks, least_zero, 2**bits)
    values = (codes.astype(np.float32) - zeros[:, groups]) * scales[:, groups].astype(np.float32)
    return codes, zeros, scales, groups, values


def compressed_packed(
    bits: int, symmetric: bool, shuffled: bool = False, shape: Shape = (20, 96)
) -> Sample:
    codes, zeros, scales, groups, values = _integers(
        bits, shape, 32, shuffled, None if symmetric else 0
    )
    arrays = _in_layer(
        weight_packed=pack_along(codes, bits, 1).view(np.int32),
        weight_scale=scales,
        weight_shape=np.array(shape),
    )
    if not symmetric:
        arrays |= _in_layer(weight_zero_point=pack_along(zeros, bits, 0).view(np.int32))
    if shuffled:
        arrays |= _in_layer(weight_g_idx=groups)
    order = "group" if shuffled else None
    config = compressed(
        type="int", num_bits=bits, group_size=32, symmetric=symmetric, actorder=order
    )
    return Sample(arrays, config, values)


def compressed_bytes() -> Sample:
    codes, zeros, scales, _, values = _integers(8, (20, 96), 96, False, 0)
    codes, zeros = ((array ^ 0x80).view(np.int8) for array in (codes, zeros))
    arrays = _in_layer(weight=codes, weight_scale=scales, weight_zero_point=zeros)
    config = compressed(type="int", num_bits=8, strategy="channel", symmetric=False)
    return Sample(arrays, config, values)


def gptq(bits: int, version: int, shuffled: bool = False, size: int = 32, least: int = 1) -> Sample:
    """The last group is partial."""
    codes, zeros, scales, groups, values = _integers(bits, (32, 112), size % 113, shuffled, least)
    ones = pack_along(np.full(zeros.T.shape, version == 1), bits, 1)
    arrays = _in_layer(
        qweight=pack_along(codes.T, bits, 0).view(np.int32),
        qzeros=(pack_along(zeros.T, bits, 1) - ones).view(np.int32),
        scales=scales.T.copy(),
        g_idx=groups,
    )
    config = {"quant_method": "gptq", "bits": bits, "group_size": size, "desc_act": shuffled}
    return Sample(arrays, config | {"checkpoint_format": ["gptq", "gptq_v2"][version - 1]}, values)


def awq() -> Sample:
    codes, zeros, scales, _, values = _integers(4, (24, 96), 32, False, 0)
    order = np.arange(24).reshape(-1, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
    qweight, qzeros = (pack_along(part[order].T, 4, 1).view(np.int32) for part in (codes, zeros))
    arrays = _in_layer(qweight=qweight, qzeros=qzeros, scales=scales.T.copy())
    config = {"quant_method": "awq", "bits": 4, "group_size": 32, "version": "gemm"}
    return Sample(arrays, config, values)


def bitsandbytes(shape: Shape, nested: bool) -> Sample:
    """The tables are in the file, so any will do."""
    count = shape[0] * shape[1]
    codes, table = _random((count + count % 2,), 0, 16), np.linspace(-1, 1, 16, dtype="f") ** 3
    scales = _floats((-(-count // 64),), "float32")
    state: dict[str, Any] = {"quant_type": "nf4", "blocksize": 64, "shape": shape}
    parts = {"": (codes[::2] << 4 | codes[1::2])[:, None], ".quant_map": table, ".absmax": scales}
    if nested:
        inner, outer = _random(scales.shape, 0, 256), _floats((-(-len(scales) // 256),), "float32")
        entries = np.linspace(-1, 1, 256, dtype="f") ** 3
        scales = entries[inner] * outer.repeat(256)[: len(inner)] + np.float32(0.3)
        parts |= {".absmax": inner, ".nested_absmax": outer, ".nested_quant_map": entries}
        state |= {"nested_blocksize": 256, "nested_offset": 0.3}
    parts[".quant_state.bitsandbytes__nf4"] = np.frombuffer(json.dumps(state).encode(), np.uint8)
    values = (table[codes[:count]] * scales.repeat(64)[:count]).reshape(shape)
    arrays = {f"layer.weight{part}": array for part, array in parts.items()}
    return Sample(arrays, {"quant_method": "bitsandbytes"}, values)


#: By the format's name, and after a comma what is special about the sample.
SAMPLES: dict[str, Callable[[], Sample]] = {
    "gpt-oss mxfp4": gpt_oss,
    "gpt-oss mxfp4, original": partial(gpt_oss, "mlp.mlp1_weight", "."),
    "torchao mxfp4": partial(torchao, FP4, "float4_e2m1fn_x2"),
    "torchao mxfp4, swizzled": partial(torchao, FP4, "float4_e2m1fn_x2", swizzled=True),
    "torchao mxfp4, old": partial(torchao, FP4, "float4_e2m1fn_x2", old=True),
    "torchao mxfp6_e3m2": partial(torchao, "float6_e3m2fn", "fp6_e3m2"),
    "torchao mxfp8_e4m3": partial(torchao, E4M3, E4M3),
    "quark mxfp4": partial(quark, FP4, "fp4"),
    "quark mxfp6_e2m3": partial(quark, "float6_e2m3fn", "fp6_e2m3"),
    "modelopt nvfp4": partial(nvfp4, divides=False),
    "modelopt nvfp4, swizzled": partial(nvfp4, divides=False, swizzled=True),
    "compressed-tensors nvfp4": partial(nvfp4, divides=True),
    "compressed-tensors mxfp4": partial(compressed_mx, FP4),
    "compressed-tensors mxfp6_e2m3": partial(compressed_mx, "float6_e2m3fn"),
    "compressed-tensors mxfp8": partial(compressed_mx, E4M3),
    "compressed-tensors fp8, tensor": partial(fp8, "tensor", (136, 160)),
    "compressed-tensors fp8, channel": partial(fp8, "channel", (1, 160)),
    "compressed-tensors fp8, block": partial(fp8, "block", (128, 128)),
    "compressed-tensors int4": partial(compressed_packed, 4, symmetric=True),
    "compressed-tensors int4, act-order": partial(compressed_packed, 4, True, shuffled=True),
    "compressed-tensors int4, ragged": partial(compressed_packed, 4, False, True, (13, 75)),
    "compressed-tensors int8": partial(compressed_packed, 8, symmetric=False),
    "compressed-tensors int8, bytes": compressed_bytes,
    "fp8 block": partial(fp8, "block", (100, 128), deepseek=True),
    "gptq-v1 int4": partial(gptq, 4, 1),
    "gptq-v1 int4, borrows": partial(gptq, 4, 1, least=0),
    "gptq-v1 int4, act-order": partial(gptq, 4, 1, shuffled=True),
    "gptq-v2 int2": partial(gptq, 2, 2, least=0),
    "gptq-v2 int8, rows": partial(gptq, 8, 2, size=-1, least=0),
    "awq int4": awq,
    "bitsandbytes nf4": partial(bitsandbytes, (24, 128), nested=False),
    "bitsandbytes nf4, flat": partial(bitsandbytes, (13, 75), nested=False),
    "bitsandbytes nf4 nested": partial(bitsandbytes, (136, 128), nested=True),
    "bitsandbytes nf4 nested, flat": partial(bitsandbytes, (100, 192), nested=True),
}
