"""Installs QView as a user would, into clean environments outside the checkout.

`make test-install` builds the wheel first. The git URL installs the last commit.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from manual import python_blocks

ROOT = Path(__file__).parents[2]

EXPAND = """
!view = !qview.quantized_view<?xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @expand(%w: !view, %out: memref<?xf32>) {
  qview.dequantize %w into %out : !view into memref<?xf32>
  return
}
"""

DOUBLE = """
gpu.module @kernels {
  gpu.func @double(%x: memref<?xf32>, %y: memref<?xf32>) kernel {
    %i = gpu.global_id x
    %value = memref.load %x[%i] : memref<?xf32>
    %sum = arith.addf %value, %value : f32
    memref.store %sum, %y[%i] : memref<?xf32>
    gpu.return
  }
}
"""


def the_wheel():
    tag = f"cp{sys.version_info.major}{sys.version_info.minor}"
    return max(ROOT.glob(f"dist/qview-*-{tag}-*.whl"), key=os.path.getmtime)


class Environment:
    def __init__(self, folder, requirement):
        self.folder = folder
        self.bin = folder / "venv/bin"
        self.variables = {
            k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "QVIEW"))
        }
        self.variables["QVIEW_CACHE_DIR"] = str(folder / "kernels")
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        # Paths relative to pip's clone let ccache find objects from the checkout's own build.
        building = os.environ | {"PYTHONPATH": "", "TMPDIR": folder, "CCACHE_BASEDIR": folder}
        command = [self.bin / "pip", "install", "--no-cache-dir", requirement]
        subprocess.run(command, cwd=folder, env=building, check=True)

    def run(self, program, *args, input=None):
        return subprocess.check_output(
            [self.bin / program, *args], cwd=self.folder, env=self.variables, input=input, text=True
        )


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    requirement = the_wheel() if request.param == "wheel" else f"git+{ROOT.as_uri()}"
    return Environment(tmp_path_factory.mktemp(request.param), requirement)


def test_the_wheel_takes_at_most_40_mb():
    assert the_wheel().stat().st_size <= 40_000_000


def test_the_readme_runs(installed):
    program = python_blocks(ROOT / "README.md")
    assert "import qview" in program
    installed.run("python", "-c", program)


def test_the_op_builders_work(installed):
    example = (ROOT / "examples/op_builders.py").read_text(encoding="utf-8")
    assert "equals NumPy's product" in installed.run("python", "-", input=example)


def test_nothing_comes_from_the_checkout_or_the_systems_llvm(installed):
    program = "import qview, qview.dialects.gpu; print(open('/proc/self/maps').read())"
    mapped = set(re.findall(r"/\S+\.so\S*", installed.run("python", "-c", program)))
    outside = {path for path in mapped if not path.startswith(str(installed.folder))}
    assert any("libQViewPython" in path for path in mapped - outside)
    assert [path for path in outside if re.search("mlir|llvm|qview", Path(path).name, re.I)] == []


def test_qview_opt(installed):
    ptx = installed.run("qview-opt", "--qview-pipeline=chip=sm_90a", "--emit=ptx", input=EXPAND)
    assert ".target sm_90a" in ptx and ".entry" in ptx


def test_qview_run(installed):
    (installed.folder / "double.mlir").write_text(DOUBLE)
    np.save(installed.folder / "x.npy", np.float32([1, 2, 3]))
    installed.run("qview-run", "double.mlir", "x.npy", "out=y.npy,shape=3", "--grid=1", "--block=3")
    assert np.load(installed.folder / "y.npy").tolist() == [2, 4, 6]


def test_the_command_names_the_extra_that_it_needs_and_then_works(installed):
    assert "decoded MXFP4 correctly" in installed.run("qview", "doctor")
    save = "import numpy, qview; qview.save('a.safetensors', {'w': numpy.ones((4, 32))})"
    refused = subprocess.run(
        [installed.bin / "python", "-c", save],
        capture_output=True,
        text=True,
        cwd=installed.folder,
        env=installed.variables,
    )
    assert "qview[checkpoints]" in refused.stderr

    # qview is there already, so pip fetches only what the extra adds.
    installed.run("pip", "install", "qview[cli]")
    installed.run("python", "-c", save)
    installed.run("qview", "quantize", "a.safetensors", "b.safetensors", "--scheme=mxfp4")
    assert "4.25 bits per weight" in installed.run("qview", "inspect", "b.safetensors")
    installed.run("qview", "compare", "a.safetensors", "--plot=errors.png")
    assert (installed.folder / "errors.png").read_bytes().startswith(b"\x89PNG")
