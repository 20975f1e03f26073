"""`qview.load`."""

import os
from collections.abc import Mapping
from typing import Any

from .._errors import ArgumentError
from .checkpoint import Checkpoint
from .config import read_json
from .contents import NO_PICKLES, Contents, looks_like_pickle, read_start, refusal
from .locating import locate
from .safetensors_file import read_safetensors


def load(
    path: str | os.PathLike[str],
    *,
    quantization: Mapping[str, Any] | None = None,
    revision: str | None = None,
) -> Checkpoint:
    """Maps a safetensors file, a GGUF file, a model folder or a Hugging Face "owner/name"."""
    if not isinstance(path, str | os.PathLike) or path == "":
        raise ArgumentError(f"path: expected a path or a model's name, got {path!r:.60}")
    contents = Contents()
    try:
        folder, files, promised = locate(path, revision)
        config = read_json(folder / "config.json") if (folder / "config.json").is_file() else {}
        for file in files:
            if looks_like_pickle(read_start(file)):
                raise refusal(file, NO_PICKLES)
            read_safetensors(file, contents)
    except OSError as error:
        raise refusal(error.filename or os.fspath(path), error.strerror or str(error)) from None
    return Checkpoint(
        contents.tensors, contents.formats, contents.unsupported, folder, config, contents.metadata
    )
