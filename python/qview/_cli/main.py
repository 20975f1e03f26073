"""Runs a subcommand, and turns what goes wrong into one line and an exit status."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from .._errors import CompileError, Error
from .._text import printable
from .arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = build_parser()
    options = parser.parse_args(argv)
    if options.command is None:
        parser.print_help(sys.stderr)
        return 2
    previous = signal.signal(signal.SIGTERM, _exit)
    try:
        # Only now, so that --help does not wait for NumPy.
        status: int = importlib.import_module(f".{options.command}", __package__).run(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # Python would otherwise fail again, as it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        print("qview: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except (Error, OSError, MemoryError) as error:
        for line in _explain(error):
            print(f"qview: error: {printable(line)}", file=sys.stderr)
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)


def _exit(number: int, frame: object) -> NoReturn:
    """Unwinds, so that a half-written output is removed."""
    sys.exit(128 + number)


def _explain(error: Exception) -> list[str]:
    if isinstance(error, CompileError) and error.diagnostics:
        return [
            f"{d.file}:{d.line}:{d.column}: {d.message}" if d.line else d.message
            for d in error.diagnostics
        ]
    if isinstance(error, OSError) and error.filename:
        return [f"{error.filename}: {error.strerror}"]
    return [str(error) if isinstance(error, Error | OSError) else f"out of memory. {error}"]
