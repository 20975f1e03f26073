import pytest
import qview
from harness import SIMULATED


@pytest.fixture(autouse=True)
def no_warnings():
    """A hazard raises an error by itself. QView's own code must not earn a warning either."""
    if not SIMULATED:
        yield
        return
    with qview.simulating() as runs:
        yield
    assert [warning for run in runs for warning in run.warnings] == []
