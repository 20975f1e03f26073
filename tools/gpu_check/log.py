"""A worker's results, one JSON line at a time, so that a crash loses none of them."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

Item = dict[str, Any]

#: Names the log in a worker's environment.
VARIABLE = "QVIEW_CHECK_LOG"
#: A worker's exit status when it wants a new process, as a GPU fault spoils the old one's context.
RESTART = 75


class Log:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or Path(os.environ[VARIABLE])
        self.path.touch()

    def write(self, name: str, status: str, **fields: object) -> None:
        with self.path.open("a") as file:
            # The leading newline ends whatever a crash left unfinished.
            file.write("\n" + json.dumps({"name": name, "status": status, **fields}) + "\n")

    def read(self) -> dict[str, Item]:
        """The last word on each name."""
        items = {}
        for line in self.path.read_text().splitlines():
            try:
                item = json.loads(line)
            except ValueError:
                continue
            items[item.pop("name")] = item
        return items

    def work_through(self, jobs: dict[str, Callable[[], Item]]) -> int:
        """Does the jobs that no earlier process started, and gives the exit status."""
        done = self.read()
        for name, job in jobs.items():
            if name in done:
                continue
            self.write(name, "started")
            item = job()
            self.write(name, **item)
            if "fault" in item:
                return RESTART
        return 0
