"""The format of `qview.save`: plain safetensors, with descriptions in the metadata.

docs/saving.md specifies it.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy.typing as npt

from .. import _arrays, _state
from .._errors import ArgumentError
from .._tensor import QuantizedTensor
from .._text import parse_json
from .refusals import refusal

KEY = "qview"
#: Raise it whenever an older reader would misread a new file.
VERSION = 1
#: Starts the format of a tensor that was first loaded from another, whose axes it still has.
FROM = "qview, from "

Arrays = Mapping[str, npt.NDArray[Any]]


def take_apart(name: str, w: QuantizedTensor) -> tuple[_state.Description, Arrays]:
    """The tensor's entry in the metadata, and its arrays under their names in the file."""
    description, parts = _state.flatten(w)
    arrays, stored_as, by_memory = {}, {}, dict[object, str]()
    for part, array in parts.items():
        # Where scales lie between the codes, as in GGUF, several parts are one buffer.
        memory = _arrays.describe(part, array)[:-1]
        stored_as[part] = by_memory.setdefault(memory, f"{name}.{part}")
        if stored_as[part] not in arrays:
            arrays[stored_as[part]] = _arrays.to_numpy(part, array)
    return description | {"arrays": stored_as}, arrays


def metadata_for(descriptions: Mapping[str, _state.Description]) -> dict[str, str]:
    return {KEY: json.dumps({"version": VERSION, "tensors": descriptions}, separators=(",", ":"))}


def restore(
    path: Path, metadata: Mapping[str, str], arrays: Arrays
) -> tuple[dict[str, QuantizedTensor | npt.NDArray[Any]], dict[str, str]]:
    """The tensors of one file, over its arrays, and the formats of the quantized ones."""
    quantized, formats, used = {}, {}, set[str]()
    for name, description in _read_descriptions(path, metadata[KEY]).items():
        stored_as = description["arrays"]
        if missing := [stored for stored in stored_as.values() if stored not in arrays]:
            raise refusal(path, f"its array {missing[0]} is missing", name)
        if name in arrays:
            raise refusal(path, "an array has the same name", name)
        origin = description.pop("origin", None)
        formats[name] = f"{FROM}{origin}" if origin else KEY
        parts = {part: arrays[stored] for part, stored in stored_as.items()}
        try:
            quantized[name] = _state.unflatten(description, parts)
        except ArgumentError as error:
            raise refusal(path, str(error), name) from None
        used.update(stored_as.values())
    return {**{name: arrays[name] for name in arrays if name not in used}, **quantized}, formats


def _read_descriptions(path: Path, text: str) -> dict[str, _state.Description]:
    match parse_json(text):
        case {"version": int(version)} if version > VERSION:
            raise refusal(
                path,
                f"has version {version} of QView's format, and this QView reads up to"
                f" version {VERSION}; upgrade QView",
            )
        case {"version": 1, "tensors": dict(found)} if all(map(_names_arrays, found.values())):
            return found
    raise refusal(path, f"its {KEY!r} metadata is damaged")


def _names_arrays(description: object) -> bool:
    match description:
        case {"arrays": dict(stored_as)}:
            return all(isinstance(stored, str) for stored in stored_as.values())
    return False
