"""Running PTX on the simulator, and what it reports."""

import contextlib
import contextvars
import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from . import _checks, _runtime
from ._errors import ArgumentError, Report

Sizes = int | Sequence[int]


@dataclass(frozen=True)
class Traffic:
    """The global-memory traffic of one PTX line, one way, on one buffer."""

    __module__ = "qview"

    ptx_line: int
    buffer: str
    is_store: bool
    requests: int
    sectors: int
    used_bytes: int
    worst_sectors: int
    worst_used_bytes: int


@dataclass(frozen=True)
class Counters:
    """What the simulator counted in one kernel; see docs/simulator.md."""

    __module__ = "qview"

    instructions: dict[str, int]
    global_traffic: list[Traffic]
    shared_requests: int
    bank_conflicts: int
    peak_bytes_in_flight: int
    matrix_operations: int


@dataclass(frozen=True)
class Simulation:
    """What one kernel did."""

    __module__ = "qview"

    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    #: If a function's plan launched it, the schedule that each of the plan's steps took.
    schedules: tuple[str, ...]
    warnings: list[Report]
    #: `None` unless they were asked for.
    counters: Counters | None


_SCHEDULES = ("late", "eager", "random")
_DEFAULTS = {
    "hazards": True,
    "counters": False,
    "schedule": "late",
    "seed": 0,
    "step_limit": 10**9,
    "threads": 0,
}


class Recording:
    """The simulator's options inside a `simulating` block, and the kernels run there."""

    def __init__(self, options: dict[str, Any]) -> None:
        for name in options:
            _checks.one_of("simulator option", name, _DEFAULTS)
        self.outer: Recording | None = RECORDING.get()
        self.named: dict[str, Any] = (self.outer.named if self.outer else _DEFAULTS) | options
        self.options = (
            bool(self.named["hazards"]),
            bool(self.named["counters"]),
            _SCHEDULES.index(_checks.one_of("schedule", self.named["schedule"], _SCHEDULES)),
            _checks.integer("seed", self.named["seed"], 0, 2**64 - 1),
            _checks.integer("step_limit", self.named["step_limit"], 1),
            _checks.integer("threads", self.named["threads"], 0, 2**16),
        )
        self.runs: list[Simulation] = []

    def add(self, trace: str | None) -> None:
        assert trace is not None
        fields = json.loads(trace)
        self.runs += [_simulation(launch, fields["variants"]) for launch in fields["launches"]]
        if self.outer:
            self.outer.add(trace)


RECORDING = contextvars.ContextVar[Recording | None]("qview.simulating", default=None)


def _report(found: dict[str, Any]) -> Report:
    place = (found[key] and tuple(found[key]) for key in ("block", "thread"))
    return Report(*(found[key] for key in ("kind", "message", "ptx_line", "file", "line")), *place)


def _simulation(launch: dict[str, Any], schedules: list[str]) -> Simulation:
    counters = launch["counters"]
    if counters is not None:
        traffic = [Traffic(is_store=t.pop("store"), **t) for t in counters.pop("global_traffic")]
        counters = Counters(global_traffic=traffic, **counters)
    warnings = [_report(found) for found in launch["warnings"]]
    grid, block = tuple(launch["grid"]), tuple(launch["block"])
    return Simulation(launch["kernel"], grid, block, tuple(schedules), warnings, counters)


@contextlib.contextmanager
def simulating(**options: Any) -> Iterator[list[Simulation]]:
    """Runs every launch in the block on the simulator, and lists one `Simulation` per kernel.

    The options, with their defaults: `hazards=True`, `counters=False`, `schedule="late"` (or
    "eager", or "random" with a `seed`), `step_limit=10**9` and `threads=0` (one for each core).
    """
    recording = Recording(options)
    token = RECORDING.set(recording)
    try:
        yield recording.runs
    finally:
        RECORDING.reset(token)


_load = functools.lru_cache(maxsize=16)(_runtime.load)


def simulate(
    ptx: str,
    name: str,
    args: Sequence[object],
    grid: Sizes = (1, 1, 1),
    block: Sizes = (32, 1, 1),
    shared_bytes: int = 0,
    *,
    device: str = "sim",
    **options: Any,
) -> Simulation:
    """Runs the entry `name` of any compiler's PTX, with the options of `simulating`.

    There is one argument for each parameter. An array gives its address and is changed in place,
    a `TensorMap` its descriptor and `None` a null pointer. A Python number takes the parameter's
    size; a NumPy scalar or `bytes` is passed as it is. `device="cuda"` makes the same launch on
    the GPU, for comparison.
    """
    if not isinstance(args, list | tuple):
        raise ArgumentError(f"args: expected a list or a tuple, got {type(args).__name__}")
    recording = Recording(options)
    trace = _load(_checks.text("ptx", ptx)).launch(
        _checks.text("name", name),
        tuple(args),
        grid,
        block,
        device,
        None,
        recording.options,
        _checks.integer("shared_bytes", shared_bytes, 0),
    )
    recording.add(trace)
    # An empty grid launches nothing.
    return recording.runs[0] if recording.runs else Simulation(name, (), (), (), [], None)
