"""MXFP4, NVFP4 and int4 weights, as the compressed-tensors library stores them."""

import dataclasses
import json
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from ... import _arrays
from ..._errors import ArgumentError
from ..._packed_buffers import as_bytes, dense_copy
from ..._packing import Fragments
from ..._parts import parts_of, to_float32
from ..._scheme import Scheme, block_extents
from ..._tensor import QuantizedTensor
from ..own_format import Arrays

_SUFFIXES = ("packed", "scale", "global_scale", "shape", "zero_point", "g_idx")
_NVFP4 = Scheme.named("nvfp4")
#: The library adds this to signed codes and zero points.
_BIAS = 8


class CompressedTensorsEncoder:
    def __init__(self) -> None:
        #: The layers of each group, by its JSON.
        self._targets: dict[str, list[str]] = {}

    def encode(self, name: str, w: QuantizedTensor) -> Arrays:
        if not name.endswith(".weight"):
            raise ArgumentError('compressed-tensors needs a name that ends in ".weight"')
        if len(w.shape) != 2 or w._chain or w.whole_scale is not None:
            raise ArgumentError(
                "compressed-tensors needs a matrix with stored scales that is no transpose, slice"
                f" or reordering of another; got {w}"
            )
        group = describe_group(w.scheme)
        size = group["weights"]["group_size"]
        if size and w.shape[1] % size:
            raise ArgumentError(
                f"compressed-tensors needs whole blocks of {size}, got shape {w.shape}"
            )
        codes = _arrays.to_numpy("values", (w.to_dense() if "values" in w._packings else w).values)
        parts = _float_parts(w, codes) if "float" in w.scheme.element else _integer_parts(w, codes)
        self._targets.setdefault(json.dumps(group), []).append(name.removesuffix(".weight"))
        return {f"{name}_{suffix}": array for suffix, array in parts.items()}

    def reserved_names(self, name: str) -> Iterable[str]:
        return (f"{name}_{suffix}" for suffix in _SUFFIXES)

    def file_metadata(self) -> dict[str, str]:
        return {"format": "pt"}

    def model_config(self, plain_matrices: Collection[str]) -> dict[str, Any]:
        if not self._targets:
            return {}
        groups = [json.loads(group) | {"targets": names} for group, names in self._targets.items()]
        formats = {group["format"] for group in groups}
        ignored = {name.removesuffix(".weight") for name in plain_matrices}
        # A head that is tied to the embedding has no tensor of its own.
        ignored |= {"lm_head"}.difference(*self._targets.values())
        return {
            "quantization_config": {
                "quant_method": "compressed-tensors",
                "format": formats.pop() if len(formats) == 1 else "mixed-precision",
                "quantization_status": "compressed",
                "config_groups": {f"group_{place}": group for place, group in enumerate(groups)},
                "ignore": sorted(ignored),
            }
        }


def describe_group(scheme: Scheme) -> dict[str, Any]:
    """An entry of `config_groups`. Refuses a scheme that the library lacks."""
    rows, size = block_extents(scheme, (1, 1))
    flat = dataclasses.replace(scheme, block=(size,))
    weights = {"num_bits": 4, "type": "float", "symmetric": True, "group_size": size}
    if rows == 1 and flat == Scheme.named("mxfp4"):
        weights |= {"strategy": "group", "scale_dtype": "torch.uint8"}
        return {"format": "mxfp4-pack-quantized", "weights": weights}
    if rows == 1 and flat in (_NVFP4, dataclasses.replace(_NVFP4, global_op="div")):
        weights |= {"strategy": "tensor_group", "scale_dtype": "torch.float8_e4m3fn"}
        return {"format": "nvfp4-pack-quantized", "weights": weights}
    if (
        rows == 1
        and scheme.element in ("int4", "uint4")
        and scheme.scale in ("float16", "bfloat16", "float32")
        and not (scheme.global_op or scheme.offset or scheme.table)
    ):
        weights |= {"type": "int", "symmetric": _is_symmetric(scheme)}
        weights |= {"strategy": "group" if size else "channel"}
        return {"format": "pack-quantized", "weights": weights}
    raise ArgumentError(
        "compressed-tensors takes MXFP4, NVFP4, or 4-bit integers with a float scale for each row"
        f" or for blocks within a row; got {scheme}"
    )


def _float_parts(w: QuantizedTensor, codes: npt.NDArray[Any]) -> Arrays:
    scales = _dense(w, "scales")
    if w.global_scale is None:
        return {"packed": codes, "scale": scales}
    factor = to_float32("global_scale", w.global_scale)
    level = np.array([factor], np.float32)
    if w.scheme.global_op == "mul":
        with np.errstate(divide="ignore", over="ignore"):
            level = np.reciprocal(level)
        if not np.isfinite(level).all():
            raise ArgumentError(
                f"compressed-tensors divides by the global scale, and {factor} has no reciprocal"
            )
    scales = scales.view(_arrays.numpy_dtype("float8_e4m3fn"))
    return {"packed": codes, "scale": scales, "global_scale": level}


def _is_symmetric(scheme: Scheme) -> bool:
    return not scheme.stores_zeros and scheme.zero_bias == _BIAS * (scheme.element == "uint4")


def _integer_parts(w: QuantizedTensor, codes: npt.NDArray[Any]) -> Arrays:
    # Flipping the top bit of a two's complement code adds the bias.
    flip = _BIAS * (w.scheme.element == "int4")
    scales = _dense(w, "scales").view(_arrays.numpy_dtype(str(w.scheme.scale)))
    parts = {"packed": _as_words(codes ^ np.uint8(0x11 * flip)), "scale": scales}
    parts["shape"] = np.array(w.shape, np.int64)
    if not _is_symmetric(w.scheme):
        stored, place = np.zeros(scales.shape, int), np.arange(scales.shape[1])
        if w.scheme.stores_zeros:
            stored = _dense(w, "zeros")[:, place // 2] >> place % 2 * 4 & 15
        zeros = (stored ^ flip) + w.scheme.zero_bias
        if ((zeros < 0) | (zeros > 15)).any():
            raise ArgumentError("compressed-tensors needs zero points that fit in 4 bits")
        # These are packed down the columns.
        columns = np.pad(zeros.T, ((0, 0), (0, len(zeros) % 2))).astype(np.uint8)
        parts["zero_point"] = _as_words(columns[:, ::2] | columns[:, 1::2] << 4).T
    return parts


def _as_words(rows: npt.NDArray[Any]) -> npt.NDArray[Any]:
    return np.ascontiguousarray(np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))).view(np.int32)


def _dense(w: QuantizedTensor, name: str) -> npt.NDArray[np.uint8]:
    """The bytes of the scales or zero points, wherever the tensor's packing puts them."""
    part, packing = parts_of(w.scheme, w.shape)[name], w._packings.get(name)
    assert not isinstance(packing, Fragments)
    return dense_copy(as_bytes(name, getattr(w, name)), packing, part.shape, part.bits)
