"""What has been read from a checkpoint so far."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy.typing as npt

from .checkpoint import Tensor
from .refusals import describe, refusal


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
        if self.files.get(name) == file:
            raise refusal(file, "the file has two tensors of this name", name)
        if name in self.files:
            cause = f"is also in {self.files[name].name}; name the one file to load"
            raise refusal(file, cause, name)
        self.files[name] = file
