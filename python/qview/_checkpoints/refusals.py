"""One line for each file that cannot be read, and the checks that every container starts with."""

import importlib
from pathlib import Path
from typing import Any

from .._errors import CheckpointError
from .._text import printable

_LFS_POINTER = b"version https://git-lfs"
#: A zip archive, as `torch.save` writes, and pickle protocols 2 to 5.
_PICKLES = (b"PK\x03\x04", *(bytes([0x80, protocol]) for protocol in range(2, 6)))
NO_PICKLES = "is a pickle, which can run code and is never loaded; convert it to safetensors"


class Unsupported(Exception):
    """One tensor cannot be read. The message is the cause alone."""


def describe(file: Path | str, cause: str, tensor: str | None = None) -> str:
    return printable(f"{file}: {cause}" if tensor is None else f"{file}: {tensor}: {cause}")


def refusal(file: Path | str, cause: str, tensor: str | None = None) -> CheckpointError:
    return CheckpointError(describe(file, cause, tensor))


def import_extra(module: str, file: Path | str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        cause = f"reading it needs the {module} library: pip install 'qview[checkpoints]'"
        raise refusal(file, cause) from None


def read_start(file: Path) -> bytes:
    """The first bytes, of a file that is more than a placeholder."""
    with file.open("rb") as stream:
        start = stream.read(32)
    if start.startswith(_LFS_POINTER):
        raise refusal(file, "is a Git LFS pointer, not the data; run `git lfs pull`")
    return start


def looks_like_pickle(start: bytes) -> bool:
    """A safetensors file can start with the same bytes, but has a brace after its length."""
    return start.startswith(_PICKLES) and start[8:9] != b"{"
