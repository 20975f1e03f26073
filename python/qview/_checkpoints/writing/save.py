"""Writes tensors to a safetensors file, or to a model folder."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from ... import _arrays, _checks
from ..._arrays import Array
from ..._errors import ArgumentError, CheckpointError
from ..._tensor import QuantizedTensor
from .. import own_format
from ..contents import refusal
from . import staging
from .compressed_tensors import CompressedTensorsEncoder
from .encoders import Encoder, OwnEncoder

Tensors = Mapping[str, QuantizedTensor | Array] | Iterable[tuple[str, QuantizedTensor | Array]]
FORMATS = ("qview", "compressed-tensors")
SHARD_BYTES = 5_000_000_000
#: Suffixes that promise a kind of file which is not written here.
_OTHER_FILES = (".gguf", ".bin", ".pt", ".pth", ".ckpt", ".npy", ".npz", ".json", ".safetensor")
_OUR_KEYS = (own_format.KEY, "format")
#: Where loaders look for the description of quantized weights.
_QUANTIZATION_KEYS = ("quantization_config", "compression_config")


def save(
    path: str | os.PathLike[str],
    tensors: Tensors,
    *,
    format: str = "qview",
    config: Mapping[str, Any] | None = None,
    metadata: Mapping[str, str] | None = None,
    shard_bytes: int = SHARD_BYTES,
) -> None:
    """Writes quantized tensors and arrays so that `qview.load` reads them back.

    A `path` that ends in ".safetensors" is one file. Any other is a model folder, with shards of
    about `shard_bytes` and `config` as its config.json. `tensors` is a mapping, or gives pairs of
    a name and a tensor, of which only one at a time is kept in memory. `format` may also be
    "compressed-tensors". If the write fails or is interrupted, what was at `path` stays.
    """
    write(path, tensors, format, config, metadata, shard_bytes)


def is_file_name(path: Path) -> bool:
    return path.suffix.lower() == ".safetensors"


def write(
    path: str | os.PathLike[str],
    tensors: Tensors,
    format: str = "qview",
    config: Mapping[str, Any] | None = None,
    metadata: Mapping[str, str] | None = None,
    shard_bytes: int = SHARD_BYTES,
    copies: Iterable[Path] = (),
) -> list[Path]:
    """`save`, which also puts `copies` of files into a folder. Gives the files of weights."""
    is_own = _checks.one_of("format", format, FORMATS) == "qview"
    encoder = OwnEncoder(getattr(tensors, "formats", {})) if is_own else CompressedTensorsEncoder()
    target = _check_target(path, format, has_config=config is not None)
    is_file = is_file_name(target)
    limit = _checks.integer("shard_bytes", shard_bytes, 1)
    if not isinstance(metadata := metadata or {}, Mapping) or not all(
        isinstance(text, str) for pair in metadata.items() for text in pair
    ):
        raise ArgumentError(f"metadata: expected a mapping of strings, got {metadata!r:.200}")
    metadata = {key: text for key, text in metadata.items() if key not in _OUR_KEYS}
    if unsupported := getattr(tensors, "unsupported", None):
        raise CheckpointError(
            f"{target}: {len(unsupported)} unsupported tensors, such as {min(unsupported)!r},"
            " would be lost; pass dict(tensors) to leave them out"
        )
    try:
        from safetensors import SafetensorError

        from .shard import Shard
    except ImportError as error:
        raise CheckpointError(
            f"{target}: saving needs safetensors 0.8 or later: pip install 'qview[checkpoints]'"
        ) from error

    folder = target.parent if is_file else target
    # The arrays of a dictionary are in memory already, unless the format makes new ones.
    spools = not (isinstance(tensors, dict) and is_own)
    entries = _Entries(target, encoder)
    try:
        config = {} if is_file else _base_config(config, tensors, target)
        with staging.staged(folder, replaces_model=not is_file) as stage:
            shards = [Shard(stage / "0", spools)]
            for name, tensor in _pairs(tensors):
                if shards[-1].nbytes >= limit and not is_file:
                    shards[-1].write({**metadata, **encoder.file_metadata()})
                    shards.append(Shard(stage / str(len(shards)), spools))
                shards[-1].add(entries.arrays_of(name, tensor))
                # Before the next one is made.
                del tensor
            shards[-1].write({**metadata, **encoder.file_metadata()})

            count = len(shards)
            names = [target.name if is_file else staging.shard_name(i, count) for i in range(count)]
            for shard, name in zip(shards, names, strict=True):
                shard.path.rename(stage / name)
            if count > 1:
                places = {n: name for s, name in zip(shards, names, strict=True) for n in s.names}
                total = {"total_size": sum(shard.nbytes for shard in shards)}
                _write_json(stage / staging.INDEX, {"metadata": total, "weight_map": places})
            config |= encoder.model_config(entries.plain_matrices)
            if not is_file and (config or (folder / "config.json").exists()):
                _write_json(stage / "config.json", config)
            for file in copies:
                shutil.copyfile(file, stage / file.name)
    except (OSError, SafetensorError) as error:
        raise refusal(target, f"cannot be written: {error}") from error
    return [folder / name for name in names]


def _check_target(path: object, format: str, has_config: bool) -> Path:
    if not isinstance(path, str | os.PathLike) or path == "":
        raise ArgumentError(f"path: expected the name of a file or folder first, got {path!r:.80}")
    target = Path(os.path.expanduser(path))
    if is_file_name(target):
        if has_config or format != "qview":
            what = "a config" if format == "qview" else f"the config that {format} needs"
            raise ArgumentError(f"path: expected a folder, to hold {what}; got the file {target}")
    elif os.path.isfile(target) or target.suffix.lower() in _OTHER_FILES:
        raise ArgumentError(f"path: expected a .safetensors file or a folder, got {target}")
    return target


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
            for key in _QUANTIZATION_KEYS:
                section.pop(key, None)
    return copy


def _write_json(path: Path, contents: object) -> None:
    path.write_text(json.dumps(contents, indent=2) + "\n", encoding="utf-8")


def _pairs(tensors: Tensors) -> Iterator[tuple[str, QuantizedTensor | Array]]:
    wrong = ArgumentError("tensors: expected a mapping of names to tensors, or pairs of them")
    if not isinstance(tensors, Iterable):
        raise wrong
    for pair in tensors.items() if isinstance(tensors, Mapping) else tensors:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise wrong
        yield pair[0], pair[1]
        del pair


class _Entries:
    """Turns tensors into stored arrays, and lets no two of them claim one name."""

    def __init__(self, target: Path, encoder: Encoder) -> None:
        self.plain_matrices: list[str] = []
        self._target = target
        self._encoder = encoder
        self._owners = {"__metadata__": "the header of safetensors"}

    def arrays_of(self, name: str, tensor: QuantizedTensor | Array) -> own_format.Arrays:
        if not isinstance(name, str) or name.encode(errors="replace").decode() != name:
            raise ArgumentError(f"tensors: expected names that are text, got {name!r:.80}")
        claimed = {name}
        try:
            if isinstance(tensor, QuantizedTensor):
                arrays = self._encoder.encode(name, tensor)
                claimed |= {*arrays, *self._encoder.reserved_names(name)}
            else:
                arrays = {name: _plain(tensor)}
                if arrays[name].ndim == 2 and name.endswith(".weight"):
                    self.plain_matrices.append(name)
        except ArgumentError as error:
            raise refusal(self._target, str(error), name) from None
        if taken := sorted(claimed & self._owners.keys()):
            owner = self._owners[taken[0]]
            raise refusal(self._target, f"it needs the name {taken[0]}, and so does {owner}", name)
        self._owners |= dict.fromkeys(claimed, f"the earlier tensor {name}")
        return arrays


def _plain(tensor: Array) -> npt.NDArray[Any]:
    from safetensors import SafetensorError, TensorSpec

    if not (_arrays.is_array(tensor) or isinstance(tensor, np.generic)):
        raise ArgumentError(f"expected a QuantizedTensor or an array, got {type(tensor).__name__}")
    is_numpy = isinstance(tensor, np.generic)
    array = np.asarray(tensor) if is_numpy else _arrays.to_numpy("array", tensor)
    try:
        TensorSpec(dtype=array.dtype.name, shape=(0,), data_ptr=0, data_len=0)
    except SafetensorError:
        raise ArgumentError(f"safetensors has no dtype {array.dtype}") from None
    return array
