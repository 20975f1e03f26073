"""The formats that keep `weight_scale` and the like beside `weight`."""

import fnmatch

from ..._scheme import Scheme
from ..refusals import Unsupported
from ..settings import Settings, positive
from . import compressed_tensors
from .layer import FLOATS, Layer, Reading
from .rows import E4M3, E8M0, FP4, FP8, in_rows

PARTS = (
    *("", "_packed", "_shape", "_g_idx", "_zero_point"),
    *("_scale", "_scale_2", "_scale_inv", "_global_scale"),
)
_QUARK_ELEMENTS = {"fp4": "mxfp4", "fp6_e2m3": "mxfp6_e2m3", "fp6_e3m2": "mxfp6_e3m2"}


def read(layer: Layer) -> Reading:
    readers = {
        "compressed-tensors": compressed_tensors.read,
        "fp8": _read_fp8,
        "modelopt": _read_modelopt,
        "quark": _read_quark,
    }
    # No other maker uses these names.
    signs = {"_packed": "compressed-tensors", "_scale_inv": "fp8", "_scale_2": "modelopt"}
    implied = next((method for part, method in signs.items() if part in layer.parts), None)
    return readers[layer.method(*readers, default=implied)](layer)


def _read_fp8(layer: Layer) -> Reading:
    """DeepSeek's `weight_scale_inv` multiplies, despite its name."""
    codes = layer.take_matrix("", FP8, stacked=True)
    part = "_scale" if "_scale" in layer.parts else "_scale_inv"
    scales = layer.take(part, [*FLOATS, E8M0])
    if scales.shape in ((), (1,)) and layer.settings.get("weight_block_size") is None:
        return in_rows(layer, codes, Scheme(codes.dtype, None, scales.dtype), part), "fp8"
    scheme = Scheme(codes.dtype, layer.settings.block("weight_block_size"), scales.dtype)
    return in_rows(layer, codes, scheme, part), "fp8 block"


def _read_modelopt(layer: Layer) -> Reading:
    settings = layer.settings
    if layer.module in (mixed := settings.section("quantized_layers", default={})).values:
        settings = mixed.section(layer.module)
    algorithm = settings.choice(
        "quant_algo", among=("nvfp4", "nvfp4_awq", "w4a16_nvfp4", "fp8"), default="nvfp4"
    )
    if algorithm == "fp8":
        scheme = Scheme(E4M3, None, layer.take("_scale", FLOATS).dtype)
        return in_rows(layer, layer.take_matrix("", [E4M3]), scheme, "_scale"), "modelopt fp8"
    codes = layer.take_matrix("", ["uint8"], stacked=True)
    size = positive("group_size", settings.get("group_size", default=16))
    scheme = Scheme(FP4, size, E4M3, global_op="mul")
    factor = layer.take("_scale_2", ["float32"], ())
    return in_rows(layer, codes, scheme, "_scale", global_scale=factor), "modelopt nvfp4"


def _read_quark(layer: Layer) -> Reading:
    weight = _find_quark_settings(layer).section("weight")
    name = _QUARK_ELEMENTS[weight.choice("dtype", among=_QUARK_ELEMENTS)]
    weight.choice("scale_format", among=["e8m0"], default="e8m0")
    weight.choice("ch_axis", among=(-1, 1), default=-1)
    size = positive("group_size", weight.need("group_size"))
    codes = layer.take_matrix("", ["uint8"], stacked=True)
    scheme = Scheme(Scheme.named(name).element, size, E8M0)
    return in_rows(layer, codes, scheme, "_scale"), f"quark {name}"


def _find_quark_settings(layer: Layer) -> Settings:
    by_name = layer.settings.section("layer_quant_config", default={})
    for pattern in (layer.module, *by_name.values):
        if pattern in by_name.values and fnmatch.fnmatchcase(layer.module, pattern):
            return by_name.section(pattern)
    general = layer.settings.section("global_quant_config")
    by_class = layer.settings.section("layer_type_quant_config", default={})
    for name in by_class.values:
        if by_class.section(name).get("weight") not in (None, general.get("weight")):
            raise Unsupported(
                f"the file does not say whether this layer is a {name}, which has settings of its"
                " own; name the layer in layer_quant_config"
            )
    return general
