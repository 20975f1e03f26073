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
from .contents import Contents
from .refusals import Unsupported, refusal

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


def restore(file: Path, text: str, arrays: Arrays, contents: Contents) -> None:
    """Adds one file's tensors. `text` is what its metadata has under `KEY`."""
    descriptions, used = _read_descriptions(file, text), set[str]()
    for name, description in descriptions.items():
        try:
            stored_as = _stored_names(description)
            used.update(stored_as.values())
            if missing := [stored for stored in stored_as.values() if stored not in arrays]:
                raise Unsupported(f"its array {missing[0]} is missing")
            if name in arrays:
                raise Unsupported("an array has the same name")
            del description["arrays"]
            origin = description.pop("origin", None)
            w = _state.unflatten(description, {p: arrays[n] for p, n in stored_as.items()})
        except (Unsupported, ArgumentError) as error:
            contents.refuse(file, name, str(error))
        else:
            contents.add(file, name, w, f"{FROM}{origin}" if origin else KEY)
    for name, array in arrays.items():
        if name not in used and name not in descriptions:
            contents.add(file, name, array)


def _read_descriptions(file: Path, text: str) -> dict[str, Any]:
    match parse_json(text):
        case {"version": int(version)} if version > VERSION:
            raise refusal(
                file,
                f"has version {version} of QView's format, and this QView reads up to"
                f" version {VERSION}; upgrade QView",
            )
        case {"version": 1, "tensors": dict(found)}:
            return found
    raise refusal(file, f"its {KEY!r} metadata is damaged")


def _stored_names(description: object) -> dict[str, str]:
    match description:
        case {"arrays": dict(names)} if all(isinstance(name, str) for name in names.values()):
            return names
    raise Unsupported("its description is damaged: it does not list its arrays")
