"""Orders in which the simulator can run warps and finish copies."""

import contextlib

import qview

from .sampling import THOROUGH
from .targets import SIMULATED


def timings():
    """Context managers, one for each order. A GPU has only its own."""
    if not SIMULATED:
        return [contextlib.nullcontext()]
    fixed = [qview.simulating(schedule=schedule) for schedule in ("late", "eager")]
    seeds = range(20 if THOROUGH else 3)
    return fixed + [qview.simulating(schedule="random", seed=seed) for seed in seeds]
