"""Runs a worker to its end, through crashes and hangs."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .log import RESTART, VARIABLE, Item, Log

#: A worker that logs nothing for this many seconds is taken to hang.
PATIENCE = 60.0


class Worker:
    """A command that fills a `Log`, and skips what the log already has."""

    def __init__(self, command: Sequence[str], environment: dict[str, str], folder: Path) -> None:
        folder.mkdir(parents=True)
        self.log = Log(folder / "log.jsonl")
        self.output = folder / "output.txt"
        self.command = command
        self.environment = os.environ | environment | {VARIABLE: str(self.log.path)}
        self.status = "running"
        self._start()

    def _start(self) -> None:
        self._known = len(self.log.read())
        os.utime(self.log.path)
        with self.output.open("w") as output:
            self._process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _close_started(self, status: str) -> None:
        for name, item in self.log.read().items():
            if item["status"] == "started":
                self.log.write(name, status, output=self.last_output())

    def last_output(self) -> str:
        return self.output.read_text(errors="replace")[-3000:]

    def poll(self) -> None:
        if self.status != "running":
            return
        code = self._process.poll()
        if code is None:
            if time.time() - self.log.path.stat().st_mtime < PATIENCE:
                return
            self._kill()
        items = self.log.read()
        started = any(item["status"] == "started" for item in items.values())
        self._close_started("hung" if code is None else "crashed")
        if len(items) > self._known and (started or code == RESTART):
            self._start()
        else:
            self.status = "finished" if code == 0 else "failed"

    def stop(self, status: str) -> None:
        if self.status == "running":
            self._kill()
            self._close_started("unfinished")
            self.status = status

    def result(self) -> Item:
        result: Item = {"status": self.status, "items": self.log.read()}
        if self.status == "failed":
            result["output"] = self.last_output()
        return result


def supervise(workers: Sequence[Worker], seconds: float, save: Callable[[], None]) -> None:
    """Waits for the workers, for at most `seconds`, and calls `save` as they go."""
    deadline = time.monotonic() + seconds
    saved = time.monotonic()
    reason = "interrupted"
    try:
        while time.monotonic() < deadline and any(w.status == "running" for w in workers):
            time.sleep(0.05)
            for worker in workers:
                worker.poll()
            if time.monotonic() - saved > 2:
                save()
                saved = time.monotonic()
        reason = "out of time"
    finally:
        for worker in workers:
            worker.stop(reason)
        save()
