"""NVIDIA's assembler accepts what the simulator runs, for every chip."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CHIPS, VARIED_FORMATS, Read, Target, View, rotation
from harness.dequantize import dequantize_function
from harness.streams import stream_kernel
from oracle import ELEMENTS, FORMATS, RESULTS, SCALES, Format


def find_ptxas():
    wheels = importlib.util.find_spec("nvidia")
    folders = wheels.submodule_search_locations if wheels else []
    found = [path for folder in folders for path in Path(folder).glob("cu13/bin/ptxas")]
    return found[0] if found else shutil.which("ptxas")


PTXAS = find_ptxas()
pytestmark = pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")


def assemble(kernel, chip, folder):
    source = folder / "kernel.ptx"
    source.write_text(kernel.ptx)
    command = [PTXAS, f"-arch={chip}", "--warning-as-error", source, "-o", folder / "kernel.cubin"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("portable", [False, True], ids=["tuned", "portable"])
@pytest.mark.parametrize("chip", CHIPS)
def test_reads(chip, portable, tmp_path):
    kernels = []
    for result in RESULTS:
        start = RESULTS.index(result) + CHIPS.index(chip)
        scales = [SCALES[(start + i) % len(SCALES)] for i in range(len(SCALES))]
        for element, scale in rotation(ELEMENTS, scales):
            view = View(Format(element, scale, (8,)), result)
            kernels.append(stream_kernel(f"stream{len(kernels)}", view, 8))
    for name, format in VARIED_FORMATS.items():
        read = Read(View(format, "bfloat16", (None, None)), 3, "masked")
        kernels.append(read.kernel(name.replace("-", "_")))
    kernels.append(stream_kernel("nvfp4_stream", View(FORMATS["nvfp4"])))
    assemble(Target(chip, portable).compile_kernels(*kernels), chip, tmp_path)


@pytest.mark.parametrize("chip", CHIPS)
def test_dequantize(chip, tmp_path):
    source = dequantize_function(View(FORMATS["mxfp6_e2m3"], shape=(None, None)))
    assemble(Target(chip).compile(source), chip, tmp_path)
