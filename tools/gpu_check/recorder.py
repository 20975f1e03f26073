"""A pytest plugin that logs each test's outcome, and a digest of what its launches wrote."""

import hashlib
from collections.abc import Generator
from typing import Any

import numpy as np
import pytest
import qview

from .log import RESTART, Log

#: Larger arrays are mostly pages that nothing touches.
LARGEST_HASHED = 64 << 20


def digest(arguments: tuple[object, ...]) -> str:
    hasher = hashlib.blake2b(digest_size=8)
    for array in arguments:
        if isinstance(array, np.ndarray) and array.nbytes <= LARGEST_HASHED:
            # Any NaN matches any NaN.
            with np.errstate(invalid="ignore"):
                is_nan = array != array
            hasher.update(np.packbits(is_nan).tobytes() + array[~is_nan].tobytes())
    return hasher.hexdigest()


class Recorder:
    def __init__(self) -> None:
        self.log = Log()
        self.outputs: set[str] = set()
        self.reports: list[pytest.TestReport] = []
        self.fault = False
        launch = qview.Kernel._run

        def recorded(kernel: qview.Kernel, name: str | None, args: Any, *rest: Any) -> None:
            try:
                launch(kernel, name, args, *rest)
            except qview.DeviceError:
                self.fault = True
                raise
            self.outputs.add(digest(args))

        qview.Kernel._run = recorded  # type: ignore[assignment]

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        by_hash = sorted(items, key=lambda item: hashlib.sha256(item.nodeid.encode()).digest())
        wanted = {item.nodeid for item in by_hash[: config.option.sample]} - self.log.read().keys()
        items[:] = [item for item in items if item.nodeid in wanted]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self.log.write(item.nodeid, "started")
        self.outputs, self.reports = set(), []
        result = yield
        outputs = sorted(self.outputs)
        if failed := [report.longreprtext[-1500:] for report in self.reports if report.failed]:
            self.log.write(item.nodeid, "failed", outputs=outputs, output=failed[0])
        elif any(report.skipped for report in self.reports):
            self.log.write(item.nodeid, "skipped")
        else:
            self.log.write(item.nodeid, "passed", outputs=outputs)
        if self.fault and failed:
            pytest.exit("the GPU's context is spoilt", RESTART)
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # The log has the failures. An exit status is for what went wrong around the tests.
        ended = (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
        if session.exitstatus in ended and self.log.read():
            session.exitstatus = pytest.ExitCode.OK


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sample", type=int, help="run this many tests, the same ones every time")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder())
