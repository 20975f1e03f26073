"""Finds the files of a checkpoint: one file, a folder's, or a Hugging Face model's."""

import glob
import os
import re
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from .config import read_json
from .refusals import NO_PICKLES, import_extra, refusal

_INDEX = ".safetensors.index.json"
_CONTAINERS = (".safetensors", ".gguf")
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")
_NUMBERED = re.compile(r"(.*)-(\d{5})-of-(\d{5})(\.\w+)")
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(\w[^\\]*\.(?:safetensors|gguf)))?")


class Location(NamedTuple):
    folder: Path
    files: list[Path]
    #: The file that an index promises for each tensor.
    promised: dict[str, Path]


def locate(given: str | os.PathLike[str], revision: str | None) -> Location:
    path = Path(os.path.expanduser(given))
    if not path.exists():
        path = _download(given, revision)
    elif revision is not None:
        raise refusal(path, "is on this machine, and `revision` is for Hugging Face models")
    if path.is_dir():
        return _in_folder(path)
    if not path.is_file():
        raise refusal(path, "is not a regular file, so it cannot be mapped")
    if path.name.endswith(_INDEX):
        return _from_index(path)
    return Location(path.parent, _with_siblings(path) if path.suffix == ".gguf" else [path], {})


def is_lone_shard(file: Path) -> bool:
    """Whether `locate` gives only this part of a model."""
    match = _NUMBERED.fullmatch(file.name)
    return bool(match and match[4] == ".safetensors" and match.group(2, 3) != ("00001", "00001"))


def _download(given: str | os.PathLike[str], revision: str | None) -> Path:
    name = _HUB_NAME.fullmatch(given) if isinstance(given, str) else None
    if not name or name[1].endswith(_CONTAINERS + _PICKLES) or Path(name[1]).parent.exists():
        raise refusal(os.fspath(given), "no such file or folder")
    hub = import_extra("huggingface_hub", name[0])
    model, file = name.groups()
    weights = glob.escape(file) if file else "*.safetensors"
    if weights.endswith(".gguf"):
        weights = re.sub(r"-\d{5}-of-", "-*-of-", weights)
    try:
        folder = hub.snapshot_download(
            model,
            revision=revision,
            allow_patterns=["*.json", weights],
            ignore_patterns=None if file else ["*/*"],
        )
    # Each version of the library also lets out the errors of another HTTP client.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        cause = f"no such file or folder, and Hugging Face does not give it: {reason:.200}"
        raise refusal(name[0], cause) from error
    if file and not Path(folder, file).exists():
        raise refusal(model, f"has no file {file}")
    if not file and not any(Path(folder).glob("*.safetensors")):
        raise refusal(model, f"has no safetensors file; for GGUF, name one: {model}/FILE.gguf")
    return Path(folder, file or "")


def _in_folder(folder: Path) -> Location:
    # macOS leaves a hidden twin beside each file that it copies.
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    for name in "model.safetensors", f"model{_INDEX}":
        if (folder / name).exists():
            return locate(folder / name, None)
    if indexes := [path for path in entries if path.name.endswith(_INDEX)]:
        return _from_index(_only(folder, indexes))
    for suffix in _CONTAINERS:
        found = [path for path in entries if path.suffix.lower() == suffix and path.is_file()]
        files = sorted({sibling for path in found for sibling in _with_siblings(path)})
        if suffix == ".gguf" and files:
            _only(folder, sorted({_with_siblings(path)[0] for path in files}))
        if files:
            return Location(folder, files, {})
    for path in entries:
        if path.suffix in _PICKLES:
            raise refusal(path, NO_PICKLES)
    raise refusal(folder, "holds no .safetensors or .gguf file")


def _only(folder: Path, models: list[Path]) -> Path:
    if len(models) > 1:
        names = ", ".join(path.name for path in models)
        raise refusal(folder, f"holds several models; name one of {names:.300}")
    return models[0]


def _with_siblings(file: Path) -> list[Path]:
    """All the parts that a name such as model-00001-of-00003.gguf speaks of."""
    if not (match := _NUMBERED.fullmatch(file.name)):
        return [file]
    stem, _, count, suffix = match.groups()
    # gpt-oss counts from 0.
    first = 0 if file.with_name(f"{stem}-00000-of-{count}{suffix}").exists() else 1
    parts = []
    for number in range(first, int(count) + 1):
        parts.append(file.with_name(f"{stem}-{number:05}-of-{count}{suffix}"))
        if not parts[-1].is_file():
            raise refusal(parts[-1], "this shard is missing")
    return sorted({file, *parts})


def _from_index(index: Path) -> Location:
    shards = read_json(index).get("weight_map")
    if not isinstance(shards, dict) or not shards:
        raise refusal(index, "has no weight_map that lists tensors")
    files: dict[str, Path] = {}
    for tensor, name in shards.items():
        if not isinstance(name, str):
            raise refusal(index, f"expected a file name, got {name!r:.60}", tensor)
        if name not in files:
            # By its spelling: the files of a Hugging Face cache are links out of their folder.
            spelled = PureWindowsPath(name)
            if spelled.anchor or ".." in spelled.parts:
                raise refusal(index, f"the shard {name} is outside the model's folder", tensor)
            files[name] = index.parent.joinpath(*spelled.parts)
            if not files[name].is_file():
                raise refusal(files[name], f"this shard is missing; {index.name} lists it", tensor)
    promised = {tensor: files[name] for tensor, name in shards.items()}
    return Location(index.parent, sorted(set(files.values())), promised)
