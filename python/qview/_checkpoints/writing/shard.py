"""One safetensors file, filled a tensor at a time."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import safetensors.numpy


class Shard:
    """The library takes all of a file's arrays at once.

    So with `spools`, each goes to a scratch file as it comes, and the library gets a map of that.
    """

    def __init__(self, path: Path, spools: bool) -> None:
        self.path = path
        self.nbytes = 0
        self._spools = spools
        self._spool = path.with_suffix(".spool")
        self._held: dict[str, npt.NDArray[Any]] = {}
        self._spooled: dict[str, tuple[tuple[int, ...], np.dtype[Any], int]] = {}

    @property
    def names(self) -> list[str]:
        return [*self._held, *self._spooled]

    def add(self, arrays: Mapping[str, npt.NDArray[Any]]) -> None:
        for name, given in arrays.items():
            array = np.asarray(given, order="C")
            self.nbytes += array.nbytes
            if self._spools and array.size:
                with self._spool.open("ab") as file:
                    self._spooled[name] = array.shape, array.dtype, file.tell()
                    file.write(array.reshape(-1).view(np.uint8).data)
            else:
                self._held[name] = array

    def write(self, metadata: Mapping[str, str]) -> None:
        arrays = dict(self._held)
        if self._spooled:
            mapped = np.memmap(self._spool, mode="r")
            arrays |= {
                name: np.ndarray(shape, dtype, mapped, start)
                for name, (shape, dtype, start) in self._spooled.items()
            }
        safetensors.numpy.save_file(arrays, self.path, dict(metadata))
        # The library's file is private to its owner; this one has the mode that the umask gives.
        self._spool.touch()
        shutil.copymode(self._spool, self.path)
        self._spool.unlink()
