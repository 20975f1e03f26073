"""Maps the tensors of a GGUF file."""

import math
from pathlib import Path

import numpy as np

from .._arrays import numpy_dtype
from .._errors import ArgumentError
from .contents import Contents
from .formats.gguf import RECORDS, read
from .gguf_header import read_header
from .refusals import import_extra, refusal

_DTYPES = {
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "BF16": "bfloat16",
}
#: The `general.quantization_version` whose records are in `RECORDS`.
_RECORDS_VERSION = 2


def read_gguf(file: Path, contents: Contents) -> None:
    library = import_extra("gguf", file)
    header = read_header(library, file)
    contents.metadata |= header.metadata
    data = np.asarray(np.memmap(file, mode="r"))
    kinds = {kind.value: kind for kind in library.GGMLQuantizationType}
    # Of a model in parts, only the first has it.
    version = contents.metadata.get("general.quantization_version", "")
    has_newer_records = version.isdecimal() and float(version) > _RECORDS_VERSION
    for name, shape, number, offset in header.tensors:
        if number not in kinds:
            contents.refuse(file, name, f"the GGUF type {number} is not supported")
            continue
        kind = kinds[number].name
        block, size = library.GGML_QUANT_SIZES[kinds[number]]
        start = header.data_offset + offset
        end = start + math.prod(shape) // block * size
        if end > data.size:
            cause = f"the file is truncated: it has {data.size} bytes, and this ends at {end}"
            raise refusal(file, cause, name)
        if offset % header.alignment:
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
