"""Drivers and GPUs other than the usual ones."""

import os
import subprocess
import sys
from pathlib import Path

STAND_IN = Path(__file__).parents[2] / "build/stand-in"


def run(program, driver_folder):
    paths = {"LD_LIBRARY_PATH": str(driver_folder), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", "import numpy as np, qview\n" + program]
    return subprocess.run(command, env=os.environ | paths, capture_output=True, text=True)


def test_a_driver_from_before_cuda_12(tmp_path):
    command = ["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input="int cuInit(unsigned flags) { return 0; }", text=True, check=True)
    error = run("qview.device('cuda')", tmp_path).stderr
    assert "driver is too old" in error and "QView needs CUDA 12.0 or later" in error


def test_a_matmul_of_many_tokens_on_an_sm_86():
    """It runs sm_80's code, whose largest tiles need more shared memory than it has."""
    program = """
w = qview.quantize(np.ones((8, 256), np.float32), "mxfp4")
assert (qview.linear(np.ones((128, 256), np.float16), w, device="cuda:3") == 256).all()"""
    done = run(program, STAND_IN)
    assert done.returncode == 0, done.stderr
