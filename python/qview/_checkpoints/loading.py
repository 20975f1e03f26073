"""`qview.load`."""

import os
from collections.abc import Mapping
from typing import Any

from .._errors import ArgumentError
from .assembly import Reader, assemble
from .checkpoint import Checkpoint
from .config import find_quantization, read_json
from .contents import Contents
from .gguf_file import read_gguf
from .locating import Location, locate
from .refusals import NO_PICKLES, looks_like_pickle, read_start, refusal
from .safetensors_file import read_safetensors


def load(
    path: str | os.PathLike[str],
    *,
    quantization: Mapping[str, Any] | None = None,
    reader: Reader | None = None,
    revision: str | None = None,
) -> Checkpoint:
    """Maps a safetensors file, a GGUF file, a model folder or a Hugging Face "owner/name".

    Quantized weights lie over the stored bytes, and have their outputs and inputs on the last two
    axes. `quantization` adds to, and overrides, the `quantization_config` of config.json.
    `reader(arrays, quantization)` adds a format: it pops the arrays that it needs from those of one
    layer, and gives that layer's weight, or `None`. `revision` is a Hugging Face branch or commit.
    """
    if not isinstance(path, str | os.PathLike) or path == "":
        raise ArgumentError(f"path: expected a path or a model's name, got {path!r:.60}")
    if quantization is not None and not isinstance(quantization, Mapping):
        raise ArgumentError(f"quantization: expected a dict, got {quantization!r:.60}")
    if reader is not None and not callable(reader):
        raise ArgumentError(f"reader: expected a function, got {reader!r:.60}")
    try:
        location = locate(path, revision)
        before = _identify(location)
        contents, folder = _read_files(location), location.folder
        config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
        settings = find_quantization(folder, config) if contents.loose else {}
        # Otherwise the shards and the config may be those of two models.
        if _identify(location) != before:
            raise refusal(os.fspath(path), "was replaced while it was being opened; load it again")
    except OSError as error:
        raise refusal(error.filename or os.fspath(path), error.strerror or str(error)) from None
    assemble(contents, {**settings, **(quantization or {})}, reader)
    tensors = dict(sorted(contents.tensors.items()))
    return Checkpoint(
        tensors, contents.formats, contents.unsupported, folder, config, contents.metadata
    )


def _identify(location: Location) -> list[tuple[int, int]]:
    return [(found.st_ino, found.st_mtime_ns) for found in map(os.stat, location.files)]


def _read_files(location: Location) -> Contents:
    contents, stored = Contents(), set[str]()
    for file in location.files:
        start = read_start(file)
        if start.startswith(b"GGUF"):
            read_gguf(file, contents)
        elif looks_like_pickle(start):
            raise refusal(file, NO_PICKLES)
        else:
            stored |= read_safetensors(file, contents, location.promised)
    for name, file in location.promised.items():
        if name not in stored and name not in contents.files:
            contents.refuse(file, name, "the index lists it in this shard, which does not have it")
    return contents
