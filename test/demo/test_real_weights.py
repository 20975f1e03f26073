"""Runs the demo on small folders."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
import qview
from safetensors.numpy import save_file

DEMO = Path(__file__).parents[2] / "demo/real_weights.py"


@pytest.fixture
def demo(monkeypatch, capsys):
    """Gives the exit status, the output and the errors."""
    monkeypatch.syspath_prepend(DEMO.parent)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [DEMO.name, *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            runpy.run_path(str(DEMO), run_name="__main__")
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def model(tmp_path):
    folder = tmp_path / "my model"
    folder.mkdir()
    normal = np.random.default_rng(0).standard_normal
    first = {"a.weight": normal((64, 256), np.float32), "a.bias": normal(64, np.float32)}
    first["a.positions"] = np.zeros((4, 4), np.int64)
    second = {"b.weight": oracle.round_to(normal((5, 77)), "bfloat16")}
    second["c.weight"] = np.zeros((5000, 32), np.float16)
    save_file(first, folder / "model-1.safetensors")
    save_file(second, folder / "model-2.safetensors")
    return folder


def test_reports_sizes_errors_and_agreement(demo, model):
    status, output, _ = demo(model)
    assert status == 0
    assert qview.device().description in output
    assert re.findall(r"^(\S+): (\d+) x (\d+),", output, re.M) == [
        ("a.weight", "64", "256"),
        ("b.weight", "5", "77"),
        ("c.weight", "4096", "32"),
    ]
    rows = re.findall(r"^  (\w+) +([\d,]+) +([\d.]+) +([\d.]+)%  (.*)", output, re.M)
    assert len(rows) == 9
    assert [row[:3] for row in rows[:3]] == [
        ("mxfp6_e2m3", "12,800", "6.25"),
        ("mxfp4", "8,704", "4.25"),
        ("nvfp4", "9,220", "4.50"),
    ]
    fp6, fp4, nvfp4 = (float(row[3]) for row in rows[:3])
    assert 2 < fp6 < 4 < nvfp4 < fp4 < 13
    if qview.device().chip == "sm_90a":
        assert {row[4] for row in rows[:3]} == {"tma: same bits, direct: same bits"}
    assert "bit for bit" in output


def test_fails_if_one_bit_differs(demo, model, monkeypatch):
    dequantize = qview.QuantizedTensor.dequantize

    def flip_a_bit(*arguments, **options):
        values = dequantize(*arguments, **options)
        values.view(np.uint16)[-1, -1] ^= 1
        return values

    monkeypatch.setattr(qview.QuantizedTensor, "dequantize", flip_a_bit)
    status, output, errors = demo(model, "--matrices", 1)
    assert status == 1
    assert "1 values DIFFER" in output and "bit for bit" not in output
    assert "differs from the reference" in errors


def test_says_what_is_wrong_with_a_folder(demo, tmp_path):
    def error_for(folder):
        status, _, errors = demo(folder)
        assert status == 1
        return errors

    assert "is not a folder" in error_for(tmp_path / "missing")
    assert "no .safetensors file" in error_for(tmp_path)
    path = tmp_path / "model.safetensors"
    path.write_text("version 1 of a pointer to a large file\n")
    assert f"cannot read {path}" in error_for(tmp_path)
    save_file({"w": np.full((2, 32), np.inf, np.float32)}, path)
    assert "w holds NaN or Inf" in error_for(tmp_path)


def test_says_what_to_do_without_a_network(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    environment = os.environ | offline | {"PYTHONPATH": os.pathsep.join(sys.path)}
    finished = subprocess.run([sys.executable, DEMO], env=environment, capture_output=True)
    assert finished.returncode == 1
    assert b"make demo MODEL=folder" in finished.stderr
