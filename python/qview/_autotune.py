"""Finds the fastest schedule of a matmul by trying them."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator

from . import _arrays, _checks, _linear, _runtime
from ._arrays import Array
from ._errors import ArgumentError, CompileError
from ._kernel import choose_chip
from ._protocols import current_stream
from ._schedule import Schedule, as_schedule
from ._tensor import QuantizedTensor

#: By this much a schedule must beat the cost model's, so that noise changes nothing.
_MARGIN = 1.03
_BATCHES, _CALLS = 5, 20


def autotune(
    x: Array,
    w: QuantizedTensor,
    *,
    candidates: Iterable[Schedule | str] | None = None,
    measure: Callable[[Callable[[], object]], float] | None = None,
) -> Schedule | None:
    """Tries schedules for `linear(x, w)`. Gives the best, or `None` if the cost model's is.

    The result is kept in the disk cache. `linear` then takes it for such arrays on this kind of
    GPU, for each M that rounds up to the same power of two. It leaves out what does not fit.

    `measure` takes a function that makes one call, and gives its cost. By default that is the
    time for back-to-back calls on the GPU, which must hold the arrays.
    """
    found = _arrays.describe("x", x)
    if measure is None:
        if found.gpu is None:
            raise ArgumentError("x: expected an array on a GPU to time, or a measure; got neither")
        measure = functools.partial(_time, found.gpu)
    elif not callable(measure):
        raise ArgumentError(f"measure: expected a function, got {measure!r:.60}")
    if candidates is not None and (
        isinstance(candidates, str) or not isinstance(candidates, Iterable)
    ):
        raise ArgumentError(f"candidates: expected a list of schedules, got {candidates!r:.60}")

    def cost_of(run: Callable[[], object]) -> float:
        return _checks.real("the result of measure", measure(run))

    # Naming the chip keeps `linear` from taking an earlier result.
    call = functools.partial(_linear.linear, x, w, chip=choose_chip(None, found.device))
    call = functools.partial(call, out=call())
    _, matrix = _linear.as_matrix("x", x, found)

    best, least = None, cost_of(call) / _MARGIN
    for schedule in map(as_schedule, _list(matrix.shape[0]) if candidates is None else candidates):
        try:
            call(schedule=schedule)
        except (ArgumentError, CompileError):
            continue
        if (cost := cost_of(functools.partial(call, schedule=schedule))) < least:
            best, least = schedule, cost
    _linear.keep_tuned(_linear.describe_problem(matrix, w, found.device), best)
    return best


def _list(count: int) -> Iterator[Schedule]:
    fitting = min(max(8, 1 << (count - 1).bit_length()), 256)
    for tokens in sorted({fitting, max(8, fitting // 2)}):
        for kind, rows in ("mma", 64), ("mma", 128), ("mma", 256), ("wgmma", 128), ("direct", 128):
            for splits in None, 1, 2, 4, 8:
                yield Schedule(kind, tokens, rows=rows, splits=splits)


def _time(gpu: int, call: Callable[[], object]) -> float:
    def time_batch() -> float:
        start = time.perf_counter()
        for _ in range(_CALLS):
            call()
        _runtime.synchronize(f"cuda:{gpu}", current_stream(gpu))
        return time.perf_counter() - start

    return min(time_batch() for _ in range(_BATCHES))
