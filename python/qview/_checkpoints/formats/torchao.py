"""torchao's MXTensor. The file's metadata describes each one, or else the config must."""

import dataclasses
from typing import Any

from ..._packing import Packing
from ..._scheme import Scheme
from ..._text import parse_json
from ..refusals import Unsupported
from ..settings import Settings, positive
from .layer import Layer, Reading, strides
from .rows import E8M0, FP4, FP8, high_nibble_first, in_rows, unpacked_shape

PARTS = ("qdata", "scale", "zero_point", "per_tensor_scale")
#: torchao's name of an element, with ours and that of the format.
_ELEMENTS = {
    "float4_e2m1fn_x2": (FP4, "mxfp4"),
    "fp6_e2m3": ("float6_e2m3fn", "mxfp6_e2m3"),
    "fp6_e3m2": ("float6_e3m2fn", "mxfp6_e3m2"),
    "float8_e4m3fn": ("float8_e4m3fn", "mxfp8_e4m3"),
    "float8_e5m2": ("float8_e5m2", "mxfp8_e5m2"),
}


def read(layer: Layer) -> Reading:
    settings = Settings({**layer.settings.values, **_read_note(layer.note)})
    layer = dataclasses.replace(layer, settings=settings)
    element, name = _ELEMENTS[settings.choice("elem_dtype", among=_ELEMENTS)]
    scheme = Scheme(element, positive("block_size", settings.need("block_size")), E8M0)
    settings.choice("is_swizzled_scales", among=(False, True))
    codes = layer.take_matrix("qdata", [element if element in FP8 else "uint8"], stacked=True)
    shape, packing = codes.shape, None
    if element == FP4:
        shape = unpacked_shape(codes, 4)
        if settings.choice("nibble_order", among=("low_first", "high_first")) == "high_first":
            packing = high_nibble_first(shape)
    elif element not in FP8:
        packing = Packing(*strides(shape, 8))
    return in_rows(layer, codes, scheme, "scale", shape, packing), f"torchao {name}"


def _read_note(note: str | None) -> dict[str, Any]:
    if note is None:
        return {}
    match parse_json(note):
        case {"_type": "MXTensor", "_data": dict(fields)}:
            if isinstance(dtype := fields.get("elem_dtype"), dict):
                fields["elem_dtype"] = dtype.get("_data")
            # The releases that put the high nibble first wrote no such metadata.
            return fields | {"nibble_order": "low_first"}
        case {"_type": str(kind)} if kind != "MXTensor":
            raise Unsupported(f"torchao's {kind:.60} is not supported, only its MXTensor")
    raise Unsupported("its description in the file's metadata is damaged")
