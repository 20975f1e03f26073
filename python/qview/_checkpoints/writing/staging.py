"""Writes go to a hidden folder, and take their place only when all of them are on the disk."""

import contextlib
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..._errors import CheckpointError
from .scratch import scratch_in

SINGLE = "model.safetensors"
INDEX = "model.safetensors.index.json"
_OLD = ".qview-old-"
_SHARD = re.compile(r"model-\d+-of-\d+\.safetensors")


def shard_name(place: int, count: int) -> str:
    return SINGLE if count == 1 else f"model-{place + 1:05}-of-{count:05}.safetensors"


@contextlib.contextmanager
def staged(folder: Path, *, replaces_model: bool) -> Iterator[Path]:
    """Gives an empty folder, whose files move into `folder` if the block ends well.

    With `replaces_model` the weights that were there go too, under whatever shard names.
    """
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_in(folder) as scratch:
            (stage := scratch / "new").mkdir()
            yield stage
            files = sorted(stage.iterdir(), key=_order)
            for file in files:
                _prepare(file, folder / file.name)
            with _alone_in(folder) if replaces_model else contextlib.nullcontext():
                stale = [path for path in folder.iterdir() if replaces_model and _order(path)]
                _move_in(files, stale, folder, scratch)
                _sync(folder)
                if replaces_model:
                    _drop_superseded(folder)
    except BaseException:
        for path in made:
            with contextlib.suppress(OSError):
                path.rmdir()
        raise


@contextlib.contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Two writers that moved their shards in at once would mix them."""
    with contextlib.ExitStack() as stack:
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        # Not every file system has locks.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield


def _order(path: Path) -> int:
    """Weights arrive last and leave first, so a mixture of two models never opens."""
    return 2 if path.name == SINGLE or _SHARD.fullmatch(path.name) else int(path.name == INDEX)


def _prepare(file: Path, target: Path) -> None:
    if target.is_dir():
        raise CheckpointError(f"{target}: a folder has this name")
    _sync(file)
    if target.exists():
        # Another writer may be moving it away.
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, file)


def _move_in(files: list[Path], stale: list[Path], folder: Path, scratch: Path) -> None:
    replaced = {*stale, *filter(os.path.lexists, (folder / file.name for file in files))}
    if len(files) == 1 and replaced <= {folder / files[0].name}:
        os.replace(files[0], folder / files[0].name)
        return
    # Not in the scratch folder: it must outlive a failure to move its files back.
    old = Path(tempfile.mkdtemp(prefix=_OLD, dir=folder))
    moves = [(path, old / path.name) for path in sorted(replaced, key=_order, reverse=True)]
    moves += [(file, folder / file.name) for file in files]
    try:
        for source, target in moves:
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                os.replace(target, source)
        old.rmdir()
        raise
    old.rename(scratch / "old")


def _drop_superseded(folder: Path) -> None:
    """Of what a writer killed among its moves had set aside, keeps only what has no successor."""
    for old in folder.glob(f"{_OLD}*"):
        if old.is_symlink():
            continue
        with contextlib.suppress(OSError):
            for file in old.iterdir():
                if _order(file) or (folder / file.name).exists():
                    file.unlink()
            old.rmdir()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
