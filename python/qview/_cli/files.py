"""Reading the source, and writing a target that must not be the source."""

import argparse
import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .._checkpoints.checkpoint import Checkpoint, Tensor
from .._checkpoints.config import SIDE_FILES
from .._checkpoints.loading import load
from .._checkpoints.locating import is_lone_shard
from .._checkpoints.writing import scratch, staging
from .._checkpoints.writing.writer import Writer, is_file_name
from .._errors import Error
from .output import counted, say, show_bytes

#: Tokenizers, chat templates, model code and cards.
_COMPANIONS = (".json", ".txt", ".model", ".spm", ".tiktoken", ".bpe", ".jinja", ".py", ".md")
_LEGAL = ("LICENSE", "LICENCE", "NOTICE")
#: These describe the old weights.
_STALE = ("config.json", *SIDE_FILES)
#: Of ModelOpt and AutoAWQ. Loaders apply them only under the config that a conversion removes.
_INPUT_FACTORS = re.compile(r"(\._?pre_quant_scale|\.(act|gelu_impl)\.scales)$")
_OVER_THE_SOURCE = "that would write over the source; choose another target"


def open_source(options: argparse.Namespace) -> Checkpoint:
    return load(options.source, quantization=options.quantization, revision=options.revision)


def model_dtype(checkpoint: Checkpoint) -> str:
    dtype = checkpoint.config.get("dtype") or checkpoint.config.get("torch_dtype")
    name = str(dtype).lower().removeprefix("torch.")
    return name if name in ("float16", "bfloat16") else "float32"


def check_conversion(options: argparse.Namespace, checkpoint: Checkpoint) -> None:
    source, target = (Path(os.path.expanduser(path)) for path in (options.source, options.target))
    if is_lone_shard(source) and not is_file_name(target):
        raise Error(
            f"{options.source}: is one shard, which would not make a whole model; name its folder,"
            " or a .safetensors file as the target"
        )
    if checkpoint.unsupported and not options.skip_unsupported:
        count, first = len(checkpoint.unsupported), next(iter(checkpoint.unsupported.values()))
        raise Error(f"{first} (--skip-unsupported leaves out {counted(count, 'such tensor')})")
    if scaled := next(filter(_INPUT_FACTORS.search, checkpoint), None):
        raise Error(
            f"{options.source}: {scaled}: these factors change a layer's input, and the converted"
            " model would not apply them"
        )
    # "new/../model" does not exist until the write has made the folder "new".
    place = Path(os.path.realpath(target))
    is_alone = source.is_file() and is_file_name(source)
    # A file of this name would hide the source's shards.
    is_in_folder = source.is_dir() or source.name == staging.INDEX
    if place == checkpoint.folder.resolve() / staging.SINGLE and is_in_folder:
        raise Error(f"{target}: {_OVER_THE_SOURCE}")
    if not options.target or not place.exists():
        return
    inputs = (
        [source] if is_alone else [path for path in checkpoint.folder.iterdir() if path.is_file()]
    )
    # A folder of links, such as Hugging Face's cache, has its data elsewhere.
    places = [checkpoint.folder, *inputs, *(path.resolve().parent for path in inputs)]
    if any(map(place.samefile, places)):
        raise Error(f"{target}: {_OVER_THE_SOURCE}")
    if not options.force and not (place.is_dir() and _is_empty(place)):
        raise Error(f"{target}: exists already; --force replaces it")


def _is_empty(folder: Path) -> bool:
    """What a killed run left does not count."""
    return all(path.name.startswith(scratch.PREFIX) for path in folder.iterdir())


def write_target(
    options: argparse.Namespace,
    checkpoint: Checkpoint,
    tensors: Iterable[tuple[str, Tensor]],
    format: str = "qview",
) -> dict[str, object]:
    """Gives what `--json` says about the files."""
    writer, config, copies = Writer(options.target, format, options.shard_size), None, []
    if not writer.is_file:
        config = checkpoint.config
        if config or os.path.isdir(os.path.expanduser(options.source)):
            copies = sorted(filter(_is_companion, checkpoint.folder.iterdir()))
    files = writer.write(tensors, config, copies=copies)
    return {
        "files": [str(file) for file in files],
        "bytes": sum(file.stat().st_size for file in files),
        "copied": [file.name for file in copies],
        "skipped": dict(checkpoint.unsupported),
    }


def print_files(result: dict[str, Any]) -> None:
    for reason in result["skipped"].values():
        say(f"Left out: {reason}")
    if result["copied"]:
        say(f"Copied {', '.join(result['copied'])}")
    say(f"Wrote {result['target']}: {show_bytes(result['bytes'])}")


def _is_companion(path: Path) -> bool:
    return (
        (path.suffix in _COMPANIONS or path.name.upper().startswith(_LEGAL))
        and not (path.name in _STALE or path.name.endswith(".index.json"))
        and not path.name.startswith(".")
        and path.is_file()
    )


@contextlib.contextmanager
def replacing(name: str) -> Iterator[Path]:
    """Gives a path to write, which takes the place of `name` once it is whole."""
    target = Path(os.path.expanduser(name))
    if target.is_dir():
        raise Error(f"{target}: is a folder; expected the name of a file")
    if target.exists() and not target.is_file():
        # A pipe or a device, such as /dev/null, is written and never replaced.
        yield target
        return
    with contextlib.ExitStack() as stack:
        try:
            stage = stack.enter_context(staging.staged(target.parent, replaces_model=False))
        except OSError as error:
            raise Error(f"{target}: cannot be written: {error.strerror}") from None
        try:
            yield stage / target.name
        except OSError as error:
            # A write to a full disk names no file.
            error.filename = error.filename or str(target)
            raise
