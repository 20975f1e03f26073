"""`qview.save`."""

import os
from collections.abc import Mapping
from typing import Any

from .entries import Tensors
from .writer import Writer


def save(
    path: str | os.PathLike[str],
    tensors: Tensors,
    *,
    format: str = "qview",
    config: Mapping[str, Any] | None = None,
    metadata: Mapping[str, str] | None = None,
    shard_bytes: int = 5_000_000_000,
) -> None:
    """Writes quantized tensors and arrays so that `qview.load` reads them back.

    A `path` that ends in ".safetensors" is one file. Any other is a model folder, with shards of
    about `shard_bytes` and `config` as its config.json. `tensors` is a mapping, or gives pairs of
    a name and a tensor, of which only one at a time is kept in memory. `format` may also be
    "compressed-tensors". If the write fails or is interrupted, what was at `path` stays.
    """
    Writer(path, format, shard_bytes).write(tensors, config, metadata)
