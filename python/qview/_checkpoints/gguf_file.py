"""Maps the tensors of a GGUF file, whose header the gguf library reads."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import numpy_dtype
from .._errors import ArgumentError
from .contents import Contents
from .formats.gguf import RECORDS, read
from .refusals import import_extra, read_start, refusal

_DTYPES = {
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
}
#: The `general.quantization_version` whose records are in `RECORDS`.
_RECORDS_VERSION = 2


def read_gguf(file: Path, contents: Contents) -> None:
    library = import_extra("gguf", file)
    _check_version(library, file)
    try:
        header = _read_header(library, file)
        contents.metadata |= {
            key: str(field.contents())
            for key, field in header.fields.items()
            if field.data and not key.startswith("GGUF.")
        }
    except (ValueError, LookupError, OverflowError, RecursionError, struct.error) as error:
        cause = f"its GGUF header is truncated or damaged: {error!s:.200}"
        raise refusal(file, cause) from None
    data = np.asarray(header.data)
    kinds = {kind.value: kind for kind in library.GGMLQuantizationType}
    # Of a model in parts, only the first has it.
    version = contents.metadata.get("general.quantization_version", "")
    has_newer_records = version.isdecimal() and float(version) > _RECORDS_VERSION
    for field in header.tensor_fields:
        name, (extents, (number,), (offset,)) = field.name, (p.tolist() for p in field.parts[3:])
        if number not in kinds:
            contents.refuse(file, name, f"the GGUF type {number} is not supported")
            continue
        kind, shape = kinds[number].name, tuple(extents[::-1])
        block, size = library.GGML_QUANT_SIZES[kinds[number]]
        start = int(header.data_offset) + offset
        end = start + math.prod(shape) // block * size
        if end > data.size:
            cause = f"the file is truncated: it has {data.size} bytes, and this ends at {end}"
            raise refusal(file, cause, name)
        if offset % int(header.alignment):
            cause = f"the file is damaged: the offset {offset} is not aligned to {header.alignment}"
            raise refusal(file, cause, name)
        try:
            if kind in _DTYPES:
                array = data[start:end].view(numpy_dtype(_DTYPES[kind])).reshape(shape)
                contents.add(file, name, array)
            elif kind not in RECORDS:
                raise ArgumentError(f"the type {kind} is not supported, only {', '.join(RECORDS)}")
            elif has_newer_records:
                raise ArgumentError(
                    f"has quantization version {version:.20}, and this QView reads up to"
                    f" version {_RECORDS_VERSION}; upgrade QView"
                )
            elif not shape or shape[-1] % block:
                raise ArgumentError(f"the rows of shape {shape} are not whole blocks of {block}")
            else:
                contents.add(
                    file, name, read(data[start:end], RECORDS[kind], shape), f"gguf {kind}"
                )
        except ValueError as error:
            contents.refuse(file, name, str(error))


def _check_version(library: Any, file: Path) -> None:
    start = read_start(file)
    version = int.from_bytes(start[4:8], "little")
    # The header's reader explains a file that is cut here or is big-endian.
    if len(start) < 8 or not 0 < version < 1 << 16:
        return
    if version > library.GGUF_VERSION:
        raise refusal(
            file,
            f"has version {version} of GGUF, and the gguf library reads up to version"
            f" {library.GGUF_VERSION}; upgrade it and QView",
        )
    if version == 1:
        raise refusal(
            file, "has version 1 of GGUF, which is no longer read; convert the model anew"
        )


def _read_header(library: Any, file: Path) -> Any:
    kinds = library.GGUFValueType

    class Header(library.GGUFReader):  # type: ignore[misc]
        def _get_field_parts(self, start: int, kind: int) -> Any:
            """Steps over arrays. The library takes many seconds to list a vocabulary."""
            if self.byte_order != "I":
                raise refusal(file, "is big-endian, which is not supported")
            if kind != kinds.ARRAY:
                return super()._get_field_parts(start, kind)
            return self._skip_array(start) - start, [], [], [kinds.ARRAY]

        def _skip_array(self, start: int) -> int:
            data = memoryview(self.data)
            kind, count = struct.unpack_from("<IQ", data, start)
            end: int = start + 12
            if kind == kinds.STRING:
                read_length = struct.Struct("<Q").unpack_from
                for _ in range(count):
                    end += 8 + read_length(data, end)[0]
            elif kind == kinds.ARRAY:
                for _ in range(count):
                    end = self._skip_array(end)
            else:
                end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
            return end

        def _build_tensors(self, start: int, fields: list[Any]) -> None:
            """The library gives up on the whole file at one type that it does not know."""
            if self.byte_order != "I":
                raise refusal(file, "is big-endian, which is not supported")
            self.tensor_fields = fields

    return Header(file)
