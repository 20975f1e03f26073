"""Running kernels over a whole model, with a progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from .._device import device
from .._simulation import simulating
from .output import import_extra


@contextlib.contextmanager
def working(verb: str, weights: int) -> Iterator[Callable[[int], object]]:
    """Gives the function that reports weights as done."""
    found = device()
    is_simulated = found.name == "sim"
    with (
        # The search for races would double the time, and these kernels are QView's own.
        simulating(hazards=False) if is_simulated else contextlib.nullcontext(),
        _progress(f"{verb} on {'the simulator' if is_simulated else found.name}", weights) as done,
    ):
        yield done


@contextlib.contextmanager
def _progress(title: str, weights: int) -> Iterator[Callable[[int], object]]:
    """Gives the function that advances a bar. Only a terminal gets one."""
    if not sys.stderr.isatty():
        yield lambda count: None
        return
    tqdm = import_extra("tqdm", "the progress bar").tqdm
    with tqdm(desc=title, total=weights, unit=" weights", unit_scale=True, leave=False) as bar:
        yield bar.update
