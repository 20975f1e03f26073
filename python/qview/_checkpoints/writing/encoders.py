"""What `save` asks of a format, and the answers for QView's own."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Protocol

from ..._tensor import QuantizedTensor
from .. import own_format


class Encoder(Protocol):
    def encode(self, name: str, w: QuantizedTensor) -> own_format.Arrays:
        """The arrays to store. Raises ArgumentError for a tensor that the format cannot hold."""

    def reserved_names(self, name: str) -> Iterable[str]:
        """Those that a reader would take for parts of the quantized tensor `name`."""

    def file_metadata(self) -> dict[str, str]:
        """For a file of the tensors that were encoded since the last call."""

    def model_config(self, plain_matrices: Collection[str]) -> dict[str, Any]:
        """What to add to config.json."""


class OwnEncoder:
    def __init__(self, formats: Mapping[str, str]) -> None:
        """`formats` are those of a loaded checkpoint."""
        self._formats = formats
        self._descriptions: dict[str, dict[str, Any]] = {}

    def encode(self, name: str, w: QuantizedTensor) -> own_format.Arrays:
        self._descriptions[name], arrays = own_format.take_apart(name, w)
        if (origin := self._formats.get(name, own_format.KEY)) != own_format.KEY:
            self._descriptions[name]["origin"] = origin.removeprefix(own_format.FROM)
        return arrays

    def reserved_names(self, name: str) -> Iterable[str]:
        return ()

    def file_metadata(self) -> dict[str, str]:
        descriptions, self._descriptions = self._descriptions, {}
        # transformers refuses a file without "format". Better that than making up the weights.
        return own_format.metadata_for(descriptions) | ({} if descriptions else {"format": "pt"})

    def model_config(self, plain_matrices: Collection[str]) -> dict[str, Any]:
        return {}
