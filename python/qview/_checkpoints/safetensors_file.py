"""Maps the tensors of a safetensors file.

The library checks the file. Its arrays would be copies, and it has none of the 8-bit floats.
"""

import collections
import json
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import numpy_dtype
from . import own_format
from .contents import Contents
from .refusals import import_extra, refusal

_DTYPES = {
    "BOOL": "bool",
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
    "C64": "complex64",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
#: The format's own limit.
_LONGEST_HEADER = 100_000_000


def read_safetensors(file: Path, contents: Contents, promised: Mapping[str, Path]) -> set[str]:
    """Gives the stored names. Of a name in several shards, an index says which counts."""
    library = import_extra("safetensors", file)
    try:
        with library.safe_open(file, "numpy"):
            pass
    except library.SafetensorError as error:
        _explain_size(file)
        raise refusal(file, f"is not a valid safetensors file: {error!s:.200}") from None
    data = _map(file)
    try:
        start, entries, metadata = _read_header(data)
    except ValueError as error:
        raise refusal(file, f"is not a valid safetensors file: {error!s:.200}") from None
    contents.metadata |= metadata
    arrays = {}
    for name, entry in entries.items():
        if promised.get(name, file) != file:
            continue
        if entry["dtype"] in _DTYPES:
            dtype, offset = numpy_dtype(_DTYPES[entry["dtype"]]), entry["data_offsets"][0]
            try:
                arrays[name] = np.ndarray(entry["shape"], dtype, data, start + offset)
            except ValueError as error:
                contents.refuse(file, name, f"NumPy cannot hold its shape: {error}")
        else:
            contents.refuse(file, name, f"the type {entry['dtype']} is not supported")
    if own_format.KEY in metadata:
        own_format.restore(file, metadata[own_format.KEY], arrays, contents)
    else:
        for name, array in arrays.items():
            contents.add(file, name, array)
        contents.loose |= arrays
    return set(arrays)


def _map(file: Path) -> mmap.mmap:
    with file.open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)


def _read_header(data: mmap.mmap) -> tuple[int, dict[str, Any], dict[str, str]]:
    """Also refuses what the format forbids and the library lets pass."""
    start = 8 + int.from_bytes(data[:8], "little")
    entries = json.loads(data[8:start], object_pairs_hook=_without_duplicates)
    metadata = entries.pop("__metadata__", None) or {}
    for name, entry in entries.items():
        if not isinstance(entry, dict) or not isinstance(entry.get("dtype"), str):
            raise ValueError(f"the entry of {name} is not an object that names a dtype")
    return start, entries, metadata


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        ((key, _),) = collections.Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"its header has the key {key!r} twice")
    return result


def _explain_size(file: Path) -> None:
    """The library does not say where a file was cut, or what the limit is."""
    size = file.stat().st_size
    if size <= 8:
        raise refusal(file, f"is truncated: it has {size} bytes")
    data = _map(file)
    length = int.from_bytes(data[:8], "little")
    if data[8:9] != b"{":
        raise refusal(file, "is neither a safetensors file nor a GGUF file")
    if length > _LONGEST_HEADER:
        raise refusal(file, f"its header of {length} bytes is over the limit of {_LONGEST_HEADER}")
    if size < 8 + length:
        raise refusal(file, f"is truncated: its {size} bytes end within the list of tensors")
    try:
        start, entries, _ = _read_header(data)
        ends = sorted((start + entry["data_offsets"][1], name) for name, entry in entries.items())
    except (ValueError, LookupError, TypeError, RecursionError):
        return
    for end, name in ends:
        if end > size:
            raise refusal(
                file, f"the file is truncated: it has {size} of {ends[-1][0]} bytes", name
            )
