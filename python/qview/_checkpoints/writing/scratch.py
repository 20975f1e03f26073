"""Hidden folders for unfinished files. The next writer removes those of a killed one."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PREFIX = ".qview-new-"
#: Held by whoever fills or removes the folder. NFS shares locks only on files.
_LOCK = "lock"


@contextlib.contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """Gives a new folder for subfolders, and removes it afterwards."""
    for other in folder.glob(f"{PREFIX}*"):
        _remove_if_abandoned(other)
    while True:
        scratch = Path(tempfile.mkdtemp(prefix=PREFIX, dir=folder))
        # Until it is locked, another writer may take it for abandoned.
        try:
            lock = (scratch / _LOCK).open("ab")
        except FileNotFoundError:
            continue
        with lock:
            # On a file system without locks, no folder counts as abandoned.
            with contextlib.suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_in_place(lock, scratch):
                continue
            try:
                yield scratch
            finally:
                _remove(scratch, lock)
            return


def _is_in_place(lock: BinaryIO, scratch: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(lock.fileno()), os.stat(scratch / _LOCK))
    except FileNotFoundError:
        return False


def _remove_if_abandoned(scratch: Path) -> None:
    if scratch.is_symlink():
        return
    with contextlib.suppress(OSError), (scratch / _LOCK).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if _is_in_place(lock, scratch):
            _remove(scratch, lock)


def _remove(scratch: Path, lock: BinaryIO) -> None:
    """The lock goes last, since whoever finds none makes one and so owns the folder."""
    with contextlib.suppress(OSError):
        for path in scratch.iterdir():
            if path.name != _LOCK:
                shutil.rmtree(path)
        (scratch / _LOCK).unlink()
        # NFS keeps a name for a file that is open.
        lock.close()
        scratch.rmdir()
