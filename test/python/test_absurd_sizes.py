"""Sizes past the limits are refused with a `qview.Error`, in little time and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path


def test_each_is_refused_under_caps(tmp_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, Path(__file__).with_name("absurd_sizes.py")]
    outcomes = json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment))
    assert len(outcomes) > 40
    assert [(cause, found) for cause, found in outcomes if cause not in found] == []
    assert max(len(found) for _, found in outcomes) < 400
