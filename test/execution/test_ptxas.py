"""NVIDIA's assembler accepts what the simulator runs, for every chip."""

import pytest
from harness import CHIPS, VARIED_FORMATS, Read, Target, View, rotation
from harness.dequantize import dequantize_function
from harness.ptxas import PTXAS, assemble
from harness.streams import stream_kernel
from oracle import ELEMENTS, FORMATS, RESULTS, SCALES, Format

pytestmark = pytest.mark.skipif(PTXAS is None, reason="ptxas is not installed")


@pytest.mark.parametrize("portable", [False, True], ids=["tuned", "portable"])
@pytest.mark.parametrize("chip", CHIPS)
def test_reads(chip, portable):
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
    assemble(Target(chip, portable).compile_kernels(*kernels))


@pytest.mark.parametrize("chip", CHIPS)
def test_dequantize(chip):
    source = dequantize_function(View(FORMATS["mxfp6_e2m3"], shape=(None, None)))
    assemble(Target(chip).compile(source))
