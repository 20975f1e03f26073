"""What has been read from a checkpoint so far, and what every container's reader needs."""

import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy.typing as npt

from .._errors import CheckpointError
from .checkpoint import Tensor

_LFS_POINTER = b"version https://git-lfs"
#: A zip archive, as `torch.save` writes, and pickle protocols 2 to 5.
_PICKLES = (b"PK\x03\x04", *(bytes([0x80, protocol]) for protocol in range(2, 6)))
NO_PICKLES = "is a pickle, which can run code and is never loaded; convert it to safetensors"


def describe(file: Path | str, cause: str, tensor: str | None = None) -> str:
    """One line. Names come from the file, so their control characters are spelled out."""
    line = f"{file}: {cause}" if tensor is None else f"{file}: {tensor}: {cause}"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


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


@dataclass
class Contents:
    tensors: dict[str, Tensor] = field(default_factory=dict)
    #: The file that holds each tensor, the unsupported ones included.
    files: dict[str, Path] = field(default_factory=dict)
    formats: dict[str, str] = field(default_factory=dict)
    unsupported: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    #: The arrays that may yet turn out to be parts of a quantized weight.
    loose: dict[str, npt.NDArray[Any]] = field(default_factory=dict)

    def add(self, file: Path, name: str, tensor: Tensor, format: str | None = None) -> None:
        self._claim(file, name)
        self.tensors[name] = tensor
        if format:
            self.formats[name] = format

    def refuse(self, file: Path, name: str, cause: str) -> None:
        self._claim(file, name)
        self.unsupported[name] = describe(file, cause, name)

    def remove(self, name: str) -> None:
        for table in self.tensors, self.files, self.formats, self.unsupported, self.loose:
            table.pop(name, None)

    def _claim(self, file: Path, name: str) -> None:
        if name in self.files:
            cause = f"is also in {self.files[name].name}; name the one file to load"
            raise refusal(file, cause, name)
        self.files[name] = file
