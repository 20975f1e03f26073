"""Writes tensors to a safetensors file, or to a model folder."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ... import _checks
from ..._errors import ArgumentError, CheckpointError
from .. import own_format
from ..config import SECTIONS
from ..refusals import refusal
from . import staging
from .compressed_tensors import CompressedTensorsEncoder
from .encoders import Encoder, OwnEncoder
from .entries import Entries, Tensors, pairs

_FORMATS = ("qview", "compressed-tensors")
#: Suffixes that promise a kind of file which is not written here.
_OTHER_FILES = (".gguf", ".bin", ".pt", ".pth", ".ckpt", ".npy", ".npz", ".json", ".safetensor")
_OUR_KEYS = (own_format.KEY, "format")


def is_file_name(path: Path) -> bool:
    return path.suffix.lower() == ".safetensors"


class Writer:
    def __init__(self, path: str | os.PathLike[str], format: str, shard_bytes: int) -> None:
        self._format = _checks.one_of("format", format, _FORMATS)
        self._shard_bytes = _checks.integer("shard_bytes", shard_bytes, 1)
        if not isinstance(path, str | os.PathLike) or path == "":
            raise ArgumentError(
                f"path: expected the name of a file or folder first, got {path!r:.80}"
            )
        self._target = target = Path(os.path.expanduser(path))
        self.is_file = is_file_name(target)
        self._folder = target.parent if self.is_file else target
        if not self.is_file and (os.path.isfile(target) or target.suffix.lower() in _OTHER_FILES):
            raise ArgumentError(f"path: expected a .safetensors file or a folder, got {target}")
        if format != "qview":
            self._require_folder(f"the config that {format} needs")

    def _require_folder(self, what: str) -> None:
        if self.is_file:
            raise ArgumentError(
                f"path: expected a folder, to hold {what}; got the file {self._target}"
            )

    def write(
        self,
        tensors: Tensors,
        config: Mapping[str, Any] | None,
        metadata: Mapping[str, str] | None = None,
        copies: Iterable[Path] = (),
    ) -> list[Path]:
        """Also puts `copies` of other files into a folder. Gives the files of weights."""
        if config is not None:
            self._require_folder("a config")
        metadata = _callers_metadata(metadata or {})
        if unsupported := getattr(tensors, "unsupported", None):
            raise CheckpointError(
                f"{self._target}: {len(unsupported)} unsupported tensors, such as"
                f" {min(unsupported)!r}, would be lost; pass dict(tensors) to leave them out"
            )
        try:
            from safetensors import SafetensorError, TensorSpec  # noqa: F401
        except ImportError as error:
            cause = "saving needs safetensors 0.8 or later: pip install 'qview[checkpoints]'"
            raise refusal(self._target, cause) from error

        encoder: Encoder = CompressedTensorsEncoder()
        if self._format == "qview":
            encoder = OwnEncoder(getattr(tensors, "formats", {}))
        entries = Entries(self._target, encoder)
        try:
            config = {} if self.is_file else _base_config(config, tensors, self._folder)
            with staging.staged(self._folder, replaces_model=not self.is_file) as stage:
                names = self._write_weights(stage, tensors, entries, encoder, metadata)
                config |= encoder.model_config(entries.plain_matrices)
                if not self.is_file and (config or (self._folder / "config.json").exists()):
                    _write_json(stage / "config.json", config)
                for file in copies:
                    shutil.copyfile(file, stage / file.name)
        except (OSError, SafetensorError) as error:
            raise refusal(self._target, f"cannot be written: {error}") from error
        return [self._folder / name for name in names]

    def _write_weights(
        self,
        stage: Path,
        tensors: Tensors,
        entries: Entries,
        encoder: Encoder,
        metadata: Mapping[str, str],
    ) -> list[str]:
        """Writes the shards and their index, and gives the shards' names."""
        from .shard import Shard

        # The arrays of a dictionary are in memory already, unless the format makes new ones.
        spools = not (isinstance(tensors, dict) and self._format == "qview")
        shards = [Shard(stage / "0", spools)]
        for name, tensor in pairs(tensors):
            if shards[-1].nbytes >= self._shard_bytes and not self.is_file:
                shards[-1].write({**metadata, **encoder.file_metadata()})
                shards.append(Shard(stage / str(len(shards)), spools))
            with _checks.allocating("tensors"):
                shards[-1].add(entries.arrays_of(name, tensor))
            # Before the next one is made.
            del tensor
        shards[-1].write({**metadata, **encoder.file_metadata()})

        names = [staging.shard_name(place, len(shards)) for place in range(len(shards))]
        named = dict(zip([self._target.name] if self.is_file else names, shards, strict=True))
        for name, shard in named.items():
            shard.path.rename(stage / name)
        if len(shards) > 1:
            places = {array: name for name, shard in named.items() for array in shard.names}
            total = {"total_size": sum(shard.nbytes for shard in shards)}
            _write_json(stage / staging.INDEX, {"metadata": total, "weight_map": places})
        return list(named)


def _callers_metadata(metadata: object) -> dict[str, str]:
    if not isinstance(metadata, Mapping) or not all(
        isinstance(text, str) for pair in metadata.items() for text in pair
    ):
        raise ArgumentError(f"metadata: expected a mapping of strings, got {metadata!r:.200}")
    return {key: text for key, text in metadata.items() if key not in _OUR_KEYS}


def _base_config(
    config: Mapping[str, Any] | None, tensors: Tensors, folder: Path
) -> dict[str, Any]:
    """Without the description of how earlier weights were quantized."""
    file = folder / "config.json"
    try:
        if config is None:
            config = getattr(tensors, "config", None) or (
                json.loads(file.read_bytes()) if file.exists() else {}
            )
        copy: dict[str, Any] = json.loads(json.dumps({**config}))
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"config: expected a JSON object for {file}: {error}") from None
    for section in copy, copy.get("text_config"):
        if isinstance(section, dict):
            for key in SECTIONS:
                section.pop(key, None)
    return copy


def _write_json(path: Path, contents: object) -> None:
    path.write_text(json.dumps(contents, indent=2) + "\n", encoding="utf-8")
