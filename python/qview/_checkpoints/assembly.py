"""Joins the stored parts of each quantized weight, which may lie in different shards."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .._errors import ArgumentError
from .._tensor import QuantizedTensor
from .contents import Contents
from .formats import bitsandbytes, gpt_oss, gptq, scaled, torchao
from .formats.layer import FLOATS, Array, Layer, Reading
from .refusals import Unsupported
from .settings import Settings

#: Takes a layer's arrays and the quantization config, and pops the arrays that it uses.
Reader = Callable[[dict[str, Array], Mapping[str, Any]], QuantizedTensor | None]


class Family(NamedTuple):
    """Formats that name their parts alike."""

    #: Matches the stored names that give a weight away.
    sign: str
    #: Templates over that match: the weight's name, and what the names of its parts start with.
    name: str
    stem: str
    parts: Sequence[str]
    read: Callable[[Layer], Reading]
    #: Whether the parts are what their names suggest.
    applies: Callable[[str, Mapping[str, Array]], bool] = lambda name, parts: True


def _holds_bytes(name: str, parts: Mapping[str, Array]) -> bool:
    return any(array.dtype.name == "uint8" for array in parts.values())


def _holds_mx_scales(name: str, parts: Mapping[str, Array]) -> bool:
    return parts["scale"].itemsize == 1


def _is_scaled(name: str, parts: Mapping[str, Array]) -> bool:
    """A weight that is still in floats may have scales beside it, for a later step."""
    if "" in parts:
        return parts[""].dtype.name not in (*FLOATS, "float64") and (
            name.endswith("weight") or parts[""].itemsize == 1
        )
    return name.endswith("weight")


_FAMILIES = (
    Family(r"(.*\.|)_(\w+)_qdata", r"\1\2", r"\1_\2_", torchao.PARTS, torchao.read),
    Family(r"(.*\.|)_weight_scale", r"\1weight", r"\1_weight_", torchao.PARTS, torchao.read),
    Family(r"(.*)\.qdata", r"\1", r"\1.", torchao.PARTS, torchao.read),
    Family(r"(.*weight)\.scale", r"\1", r"\1.", torchao.PARTS, torchao.read, _holds_mx_scales),
    Family(
        r"(.*)\.(absmax|quant_map|quant_state\.bitsandbytes__\w+)",
        *(r"\1", r"\1", bitsandbytes.PARTS, bitsandbytes.read),
    ),
    Family(r"(.*\.|)(qweight|qzeros)", r"\1weight", r"\1", gptq.PARTS, gptq.read),
    Family(r"(.*)([._])(blocks|scales)", r"\1", r"\1\2", gpt_oss.PARTS, gpt_oss.read, _holds_bytes),
    Family(
        r"(.*?)_(packed|scale|scale_2|scale_inv|global_scale|zero_point)",
        *(r"\1", r"\1", scaled.PARTS, scaled.read, _is_scaled),
    ),
)


def assemble(contents: Contents, quantization: Mapping[str, Any], reader: Reader | None) -> None:
    layers: dict[str, list[str]] = defaultdict(list)
    for name in contents.loose:
        layers[name[: name.rfind(".") + 1]].append(name)
    if reader is not None:
        for prefix, names in layers.items():
            _run_reader(contents, prefix, names, reader, quantization)
    settings = Settings(quantization)
    for family in _FAMILIES:
        for match in filter(None, map(re.compile(family.sign).fullmatch, list(contents.loose))):
            if match[0] in contents.loose:
                _join(
                    contents, family, match.expand(family.name), match.expand(family.stem), settings
                )
    for prefix, names in layers.items():
        for name in names:
            if name in contents.loose and _holds_codes(name, prefix, names, contents, settings):
                _refuse_codes(contents, name, settings)


def _join(contents: Contents, family: Family, name: str, stem: str, settings: Settings) -> None:
    parts = {p: contents.loose[stem + p] for p in family.parts if stem + p in contents.loose}
    if not parts or not family.applies(name, parts):
        return
    layer = Layer(name, stem, parts, settings, contents.metadata.get(name))
    result: Reading | str
    try:
        result = family.read(layer)
        if unused := parts.keys() - layer.taken:
            result = f"{stem}{min(unused)} has no meaning in {result[1]}"
    except (Unsupported, ArgumentError) as error:
        result = str(error)
    _replace(contents, [stem + part for part in parts], name, result)


def _run_reader(
    contents: Contents, prefix: str, names: list[str], reader: Reader, config: Mapping[str, Any]
) -> None:
    arrays = {name.removeprefix(prefix): contents.loose[name] for name in names}
    result: Reading | str
    try:
        if (w := reader(arrays, config)) is None:
            return
        result = w, "custom"
    except KeyError as error:
        result = f"{error} is missing"
    except ValueError as error:
        result = str(error)
    if not isinstance(result, str) and not isinstance(result[0], QuantizedTensor):
        raise ArgumentError(f"reader: expected it to give a QuantizedTensor or None, got {w!r:.60}")
    used = [name for name in names if name.removeprefix(prefix) not in arrays]
    file = contents.files[names[0]]
    _replace(contents, used, f"{prefix}weight", result, file)


def _replace(
    contents: Contents,
    parts: Sequence[str],
    name: str,
    result: Reading | str,
    file: Path | None = None,
) -> None:
    """Puts the weight, or why it cannot be read, in place of its parts."""
    file = file or contents.files[parts[0]]
    for part in parts:
        contents.remove(part)
    if name in contents.unsupported:
        return
    if name in contents.tensors:
        contents.remove(name)
        result = result if isinstance(result, str) else "it is stored both whole and in parts"
    if isinstance(result, str):
        contents.refuse(file, name, result)
    else:
        contents.add(file, name, *result)


def _holds_codes(
    name: str, prefix: str, names: Collection[str], contents: Contents, settings: Settings
) -> bool:
    """Whether an array that no format took would be misread as the weight's values."""
    array, part = contents.loose[name], name.removeprefix(prefix)
    is_fp8 = array.dtype.name.startswith("float8")
    if array.ndim < 2 or not (is_fp8 or array.dtype.kind in "iu"):
        return False
    if settings.get("quant_method") is not None:
        # Masks and positions are integers too.
        return is_fp8 or part == "weight" or (part != "bias" and array.dtype.name != "int64")
    return part == "weight" and any("scale" in n.removeprefix(prefix).lower() for n in names)


def _refuse_codes(contents: Contents, name: str, settings: Settings) -> None:
    cause = f"it holds {contents.loose[name].dtype.name} codes"
    method = settings.get("quant_method")
    if method in ("compressed-tensors", "modelopt", "quark", "fp8", "bitsandbytes"):
        scale = {"fp8": "_scale_inv", "bitsandbytes": ".absmax"}.get(method, "_scale")
        cause += f", but {name}{scale} is missing"
    elif method is None:
        cause += " with scales, in a format that is not supported"
    else:
        cause += f" in a format of quant_method {method!r:.60} that is not supported"
    _replace(contents, [name], name, cause)
