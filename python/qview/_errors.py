"""The exceptions that QView raises, and what they carry."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """One error of the compiler. The line and column count from 1, and are 0 if unknown."""

    __module__ = "qview"

    message: str
    file: str
    line: int
    column: int


@dataclass(frozen=True)
class Report:
    """One finding of the simulator. Lines count from 1, and are 0 if unknown."""

    __module__ = "qview"

    kind: str
    message: str
    ptx_line: int
    source_file: str
    source_line: int
    block: tuple[int, int, int] | None = None
    thread: tuple[int, int, int] | None = None


class Error(Exception):
    """The base of all of QView's exceptions."""

    __module__ = "qview"


class ArgumentError(Error, ValueError):
    """A call was refused, and nothing ran."""

    __module__ = "qview"


class OutOfMemoryError(ArgumentError, MemoryError):
    """Callers catch it by either base."""


class CheckpointError(Error):
    """A checkpoint cannot be read or written. The message names the file and the cause."""

    __module__ = "qview"


class DeviceError(Error):
    """The device is missing, or its driver failed."""

    __module__ = "qview"


class CompileError(Error):
    """The compiler refused the source. `file`, `line` and `column` place the first diagnostic."""

    __module__ = "qview"

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics: tuple[Diagnostic, ...] = tuple(diagnostics)
        first = diagnostics[0] if diagnostics else Diagnostic(message, "", 0, 0)
        self.file: str = first.file
        self.line: int = first.line
        self.column: int = first.column


class SimulationError(Error):
    """The simulator met bad PTX, a fault, a hazard or its step limit."""

    __module__ = "qview"

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report: Report = report
        self.kind: str = report.kind
        self.ptx_line: int = report.ptx_line

    def __reduce__(self) -> tuple[object, ...]:
        return SimulationError, (str(self), self.report)
