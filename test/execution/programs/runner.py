"""Runs many programs in worker processes, so that a crash or a hang costs only one."""

import faulthandler
import multiprocessing
import os
import signal
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

from . import draw

TIMEOUT = 300


class Outcome(NamedTuple):
    number: int
    #: Empty if it passed.
    failure: str
    #: Of processor time, with the assembler's.
    seconds: float


def attempt(number):
    faulthandler.dump_traceback_later(TIMEOUT, exit=True)
    start, failure = sum(os.times()[:4]), ""
    try:
        draw(number).run(number)
    except Exception as error:
        failure = "".join(traceback.format_exception_only(error))
    faulthandler.cancel_dump_traceback_later()
    return Outcome(number, failure, sum(os.times()[:4]) - start)


def run_all(numbers, jobs, attempt=attempt):
    """Yields the outcomes in order."""
    # One pool for each job, since a pool fails all of its work when one process dies.
    pools = {}

    def run(number):
        job = threading.get_ident()
        if job not in pools:
            context, quiet = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
            pools[job] = ProcessPoolExecutor(1, context, signal.signal, quiet)
        try:
            return pools[job].submit(attempt, number).result()
        except BrokenProcessPool:
            pools.pop(job).shutdown()
            return Outcome(number, f"its process crashed, or took over {TIMEOUT} s", 0.0)

    threads = ThreadPoolExecutor(jobs)
    try:
        yield from threads.map(run, numbers)
    finally:
        threads.shutdown(cancel_futures=True)
        for pool in pools.values():
            pool.shutdown()
