"""compressed-tensors, as llm-compressor writes it: integers, FP8, MX and NVFP4."""

from ..._packing import Packing
from ..._scheme import Scheme, scales_shape
from ..._tensor import QuantizedTensor
from ..refusals import Unsupported
from ..settings import Settings, matches, positive
from .layer import FLOATS, Array, Layer, Reading, words
from .rows import E4M3, E8M0, FP4, FP8, in_act_order, in_rows, take_groups

Block = tuple[int | None, ...] | None
_FORMATS = (
    *("dense", "mixed-precision", "int-quantized", "float-quantized", "naive-quantized"),
    *("pack-quantized", "nvfp4-pack-quantized", "mxfp4-pack-quantized", "mxfp6-pack-quantized"),
    "mxfp8-quantized",
)
_NVFP4 = {"type": "float", "num_bits": 4, "strategy": "tensor_group", "group_size": 16}


def read(layer: Layer) -> Reading:
    layer.settings.choice("format", among=_FORMATS, default="dense")
    weights = _find_weights(layer)
    block = _find_block(weights)
    is_symmetric = weights.choice("symmetric", among=(True, False), default=True)
    if is_symmetric and "_zero_point" in layer.parts and layer.take("_zero_point", None).any():
        raise Unsupported(f"the config says symmetric, but {layer.stem}_zero_point is not 0")
    if weights.choice("type", among=("int", "float"), default="int") == "float":
        weights.choice("symmetric", among=[True], default=True)
        w, name = _read_floats(layer, weights.choice("num_bits", among=(4, 6, 8)), block)
        return w, f"compressed-tensors {name}"

    bits = weights.choice("num_bits", among=(2, 4, 8))
    if "" in layer.parts:
        w = _read_bytes(layer, block, is_symmetric)
    else:
        w = _read_packed(layer, bits, block, is_symmetric)
    has_order = "_g_idx" in layer.parts or weights.get("actorder") in (True, "group")
    # A layer whose order was never set has -1 throughout.
    if (
        has_order
        and block
        and block[0] == 1
        and (layer.take("_g_idx", None, w.shape[1:]) != -1).any()
    ):
        w = in_act_order(w, take_groups(layer, "_g_idx", w.shape[1], block[1]))
    return w, f"compressed-tensors int{bits}"


def _find_weights(layer: Layer) -> Settings:
    """A group targets layers by name, else by pattern, else by a class that no file records."""
    if "_global_scale" in layer.parts and layer.settings.get("config_groups") is None:
        return Settings(_NVFP4)
    groups = layer.settings.section("config_groups")
    found: dict[tuple[int, str], Settings] = {}
    for name in groups.values:
        group = groups.section(name)
        if group.get("weights") is None:
            continue
        targets = group.values.get("targets") or ["Linear"]
        for entry in targets if isinstance(targets, list) else [targets]:
            target = str(entry).strip()
            if target == layer.module:
                found[0, ""] = group
            elif target.startswith("re:") and matches(target[3:], layer.module):
                found[1, target] = group
            elif target.isidentifier() and target[0].isupper():
                found[2, f"{target} ({name})"] = group
    if not found:
        raise Unsupported("none of the config_groups has it among its targets")
    best = min(found)
    for key, group in found.items():
        if best[0] == 2 and group.get("weights") != found[best].get("weights"):
            raise Unsupported(
                f"the file does not say whether this layer is of class {best[1]} or {key[1]};"
                " add its name to the targets of one of these config_groups"
            )
    found[best].choice("format", among=_FORMATS, default="dense")
    return found[best].section("weights")


def _find_block(weights: Settings) -> Block:
    size = weights.get("group_size")
    implied = "tensor" if size is None else "channel" if size == -1 else "group"
    strategies = ("tensor", "channel", "group", "tensor_group", "block")
    match weights.choice("strategy", among=strategies, default=implied):
        case "tensor":
            return None
        case "channel":
            return 1, None
        case "block":
            return weights.block("block_structure")
    return 1, positive("group_size", weights.need("group_size"))


def _read_floats(layer: Layer, bits: int, block: Block) -> Reading:
    scale = layer.take("_scale", [*FLOATS, E4M3, E8M0, "uint8"]).dtype.name
    scale = E8M0 if scale == "uint8" else scale
    if bits == 8:
        codes = layer.take_matrix("", FP8, stacked=True)
        w = in_rows(layer, codes, Scheme(codes.dtype, block, scale), "_scale")
        return w, "mxfp8" if scale == E8M0 else "fp8"
    codes = layer.take_matrix("_packed", ["uint8"], stacked=True)
    if bits == 6:
        return in_rows(layer, codes, Scheme("float6_e2m3fn", block, E8M0), "_scale"), "mxfp6_e2m3"
    if block == (1, 32) and "_global_scale" not in layer.parts:
        return in_rows(layer, codes, Scheme.named("mxfp4"), "_scale"), "mxfp4"
    divisor = layer.take("_global_scale", ["float32"], ())
    scheme = Scheme(FP4, block, E4M3, global_op="div")
    return in_rows(layer, codes, scheme, "_scale", global_scale=divisor), "nvfp4"


def _read_bytes(layer: Layer, block: Block, is_symmetric: bool) -> QuantizedTensor:
    """One signed code in each byte, whatever its width."""
    codes = layer.take_matrix("", ["int8"])
    scheme = Scheme("int8", block, layer.take("_scale", FLOATS).dtype)
    zeros: Array | None = None
    if not is_symmetric:
        zeros = layer.take("_zero_point", ["int8"], scales_shape(scheme, codes.shape))
    return in_rows(layer, codes, scheme, "_scale", zeros=zeros)


def _read_packed(layer: Layer, bits: int, block: Block, is_symmetric: bool) -> QuantizedTensor:
    """Codes and zero points are stored plus half their range, which cancels between them."""
    extents = layer.take("_shape", ["int32", "int64"], (2,)).tolist()
    shape = rows, columns = tuple(positive(f"{layer.stem}_shape", extent) for extent in extents)
    codes = layer.take("_packed", ["int32"], (rows, words(columns, bits))).view("uint8")
    packing = {"values": Packing(8 * codes.shape[1], bits)} if columns * bits % 32 else {}
    scale = layer.take("_scale", FLOATS).dtype
    scheme = Scheme(f"uint{bits}", block, scale, zero_bias=is_symmetric * 2 ** (bits - 1))
    blocks, zeros = scales_shape(scheme, shape), None
    if not is_symmetric:
        zeros = layer.take("_zero_point", ["int32"], (words(blocks[0], bits), blocks[1]))
        packing["zeros"] = Packing.along(0, blocks, bits)
    scales = layer.take("_scale", None, blocks)
    return QuantizedTensor(codes, scales, scheme, shape, zeros=zeros, packing=packing)
