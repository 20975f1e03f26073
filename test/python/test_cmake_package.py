"""The installed package, used from outside the tree."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import oracle
import qview

ROOT = Path(__file__).parents[2]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_another_compiler_adds_a_layout(tmp_path):
    staged, prefix, build = tmp_path / "staged", tmp_path / "prefix", tmp_path / "build"
    component = "QViewDevelopment"
    run("cmake", "--install", ROOT / "build", "--component", component, "--prefix", staged)
    staged.rename(prefix)
    assert "qview" in run(prefix / "bin/qview-opt", "--show-dialects")
    assert not any(str(ROOT) in path.read_text() for path in prefix.rglob("*.cmake"))

    source = shutil.copytree(ROOT / "examples/host-compiler", tmp_path / "source")
    options = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=clang++-22", "-GNinja"
    run("cmake", "-S", source, "-B", build, *options)
    run("cmake", "--build", build)
    ptx = run(build / "host-compiler", source / "roll.mlir")

    codes = np.random.default_rng(0).integers(0, 16, 96, np.uint8)
    scales = np.uint8([126, 127, 130]).view(oracle.dtype_of("float8_e8m0fnu"))
    tensor, y = oracle.Tensor(oracle.FORMATS["mxfp4"], codes, scales), np.zeros(96, np.float32)
    qview.simulate(ptx, "roll", [tensor.packed(), scales.view(np.uint8), y], grid=1, block=96)
    oracle.assert_same_bits(y, np.roll(tensor.dequantize("float32"), 5))
