"""Running kernels over a whole model."""

import contextlib
from collections.abc import Callable, Iterator

from .._device import device
from .._simulation import simulating
from .output import progress


@contextlib.contextmanager
def working(verb: str, weights: int) -> Iterator[Callable[[int], object]]:
    """Gives the function that reports weights as done."""
    found = device()
    is_simulated = found.name == "sim"
    with (
        # The search for races would double the time, and these kernels are QView's own.
        simulating(hazards=False) if is_simulated else contextlib.nullcontext(),
        progress(f"{verb} on {'the simulator' if is_simulated else found.name}", weights) as done,
    ):
        yield done
