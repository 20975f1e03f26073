"""Rehearses the hardware probes, so that they still work when a GPU comes."""

import os
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parents[2] / "tools"


def test_the_simulator_does_what_the_probes_predict(tmp_path):
    paths = os.pathsep.join(map(os.path.abspath, [TOOLS, *sys.path]))
    finished = subprocess.run(
        [sys.executable, "-m", "gpu_check", "--device=sim", "--steps", "probes"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": paths},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "probes: finished" in finished.stdout and " passed" in finished.stdout
