"""The commands that the wheel installs."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _run(name: str) -> NoReturn:
    # Python ignores SIGPIPE, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / name, [name, *sys.argv[1:]])


def qview_opt() -> NoReturn:
    _run("qview-opt")


def qview_run() -> NoReturn:
    _run("qview-run")
