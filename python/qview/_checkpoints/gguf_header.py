"""Reads a GGUF file's header with the gguf library, within bounds on time and memory."""

import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .refusals import read_start, refusal

#: As in safetensors. A large vocabulary takes a sixth of it.
_LONGEST_HEADER = 100_000_000
#: Of tensors, and of keys. The library takes some 50 microseconds for each.
_MOST_ENTRIES = 2**16
#: NumPy's limit. GGUF has 4 today.
_MOST_AXES = 64
#: The library has no public way to skip arrays, or tensors of types that it does not know.
_OVERRIDDEN = ("_get_field_parts", "_build_tensors")


class Entry(NamedTuple):
    name: str
    #: Outermost first.
    shape: tuple[int, ...]
    type: int
    #: From `data_offset`.
    offset: int


class Header(NamedTuple):
    #: Without arrays.
    metadata: dict[str, str]
    tensors: list[Entry]
    data_offset: int
    alignment: int


def read_header(library: Any, file: Path) -> Header:
    if not all(hasattr(library.GGUFReader, method) for method in _OVERRIDDEN):
        cause = "QView cannot use this release of the gguf library: pip install 'gguf==0.19.*'"
        raise refusal(file, cause)
    try:
        _check_start(library, file)
        reader = _define_reader(library)(file)
        metadata = {
            key: str(field.contents())
            for key, field in reader.fields.items()
            if field.data and not key.startswith("GGUF.")
        }
        tensors = list(map(_entry_of, reader.tensor_fields))
    except (ValueError, LookupError, OverflowError, RecursionError, struct.error) as error:
        too_long = f", or over {_LONGEST_HEADER} bytes" * (file.stat().st_size > _LONGEST_HEADER)
        cause = f"its GGUF header is truncated or damaged{too_long}: {error!s:.200}"
        raise refusal(file, cause) from None
    return Header(metadata, tensors, int(reader.data_offset), int(reader.alignment))


def _check_start(library: Any, file: Path) -> None:
    version, *counts = struct.unpack_from("<IQQ", read_start(file), 4)
    if version and version % 2**16 == 0:
        raise refusal(file, "is big-endian, which is not supported")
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
    for count, what in zip(counts, ("tensors", "keys"), strict=True):
        if count > _MOST_ENTRIES:
            raise refusal(file, f"lists {count} {what}, and the limit is {_MOST_ENTRIES}")


def _entry_of(field: Any) -> Entry:
    extents, (number,), (offset,) = field.parts[3:]
    if len(extents) > _MOST_AXES:
        raise ValueError(f"{field.name} has {len(extents)} axes")
    return Entry(field.name, tuple(extents[::-1].tolist()), int(number), int(offset))


def _define_reader(library: Any) -> Any:
    kinds = library.GGUFValueType

    class Reader(library.GGUFReader):  # type: ignore[misc]
        @property
        def data(self) -> Any:
            """Only as much as a header may take, so that no length in it leads further."""
            return self._start

        @data.setter
        def data(self, whole: Any) -> None:
            self._start = np.asarray(whole[:_LONGEST_HEADER])

        def _get_field_parts(self, start: int, kind: int) -> Any:
            """Steps over arrays. The library takes many seconds to list a vocabulary."""
            end = start
            if kind in (kinds.STRING, kinds.ARRAY):
                end = self._skip(start, int(kind), 1)
            if kind == kinds.ARRAY:
                return end - start, [], [], [kinds.ARRAY]
            return super()._get_field_parts(start, kind)

        def _skip(self, end: int, kind: int, count: int) -> int:
            """Gives the end of `count` values."""
            data = memoryview(self.data)
            if count > len(data):
                raise ValueError(f"an array has {count} values")
            if kind == kinds.STRING:
                read_length = struct.Struct("<Q").unpack_from
                for _ in range(count):
                    end += 8 + read_length(data, end)[0]
            elif kind == kinds.ARRAY:
                for _ in range(count):
                    end = self._skip(end + 12, *struct.unpack_from("<IQ", data, end))
            else:
                end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
            if end > len(data):
                raise ValueError(f"a value ends at byte {end}")
            return end

        def _build_tensors(self, start: int, fields: list[Any]) -> None:
            """The library gives up on the whole file at one type that it does not know."""
            self.tensor_fields = fields

    return Reader
