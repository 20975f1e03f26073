"""What `qview.load` returns."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy.typing as npt

from .._errors import CheckpointError
from .._tensor import QuantizedTensor

Tensor = QuantizedTensor | npt.NDArray[Any]


class Checkpoint(Mapping[str, Tensor]):
    """A model's tensors by name, read-only and mapped from its files.

    Iteration leaves out the names in `unsupported`, and looking one up raises its reason.
    """

    __module__ = "qview"

    def __init__(
        self,
        tensors: Mapping[str, Tensor],
        formats: Mapping[str, str],
        unsupported: Mapping[str, str],
        folder: Path,
        config: Mapping[str, Any],
        metadata: Mapping[str, str],
    ) -> None:
        self._tensors = tensors
        #: The name of each quantized tensor's format.
        self.formats: Mapping[str, str] = MappingProxyType(formats)
        #: Why each of these tensors cannot be read.
        self.unsupported: Mapping[str, str] = MappingProxyType(unsupported)
        self.folder: Path = folder
        #: The folder's config.json, or nothing.
        self.config: Mapping[str, Any] = config
        #: The text that the files themselves carry.
        self.metadata: Mapping[str, str] = MappingProxyType(metadata)

    def __getitem__(self, name: str) -> Tensor:
        if name in self.unsupported:
            raise CheckpointError(self.unsupported[name])
        return self._tensors[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tensors

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return (
            f"<qview.Checkpoint of {len(self)} tensors, {len(self.formats)} of them quantized,"
            f" and {len(self.unsupported)} unsupported>"
        )
