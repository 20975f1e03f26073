"""`--qview-to-linalg`, built by iree-compile and run by IREE's runtime on this processor."""

import subprocess
import sys
from pathlib import Path

import iree.compiler
import iree.runtime
import numpy as np
import oracle
import pytest
from execution.harness import THOROUGH, View, cpu, random_tensor, rotation
from execution.harness.formats import choose
from execution.harness.functions import (
    dequantizing,
    multiplying,
    quantizing,
    random_tensor_format,
)
from execution.harness.products import random_activations, random_weights
from oracle import FORMATS, Format, Tensor

# Only the second fuses a product with a sum.
PROCESSORS = ("generic", "host")


def run(function, processor="host"):
    flags = [
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        f"--iree-llvmcpu-target-cpu={processor}",
    ]
    text = cpu.qview_opt(function, "--qview-to-linalg").stdout
    built = iree.compiler.compile_str(text, extra_args=flags)
    results = iree.runtime.load_vm_flatbuffer(built, driver="local-sync").main(*function.arguments)
    function.check(*(one.to_host() for one in (results if type(results) is tuple else [results])))


@pytest.mark.parametrize(
    ("name", "result", "processor"), rotation(list(FORMATS), oracle.RESULTS, PROCESSORS)
)
def test_every_code_under_every_scale(name, result, processor):
    format = FORMATS[name]
    codes = np.tile(np.arange(256, dtype=np.uint8) % np.uint16(2**format.bits), (256, 1))
    scales = np.arange(256, dtype=np.uint8).repeat(256 // format.block[0]).reshape(256, -1)
    tensor = Tensor(format, codes.astype(np.uint8), scales.view(oracle.dtype_of(format.scale)))
    if format.global_op:
        tensor.global_scale = float(np.float32(1.3 * 2.0**-125))
    run(dequantizing(tensor, result), processor)


@pytest.mark.parametrize("processor", PROCESSORS)
@pytest.mark.parametrize("global_op", [None, "div"])
def test_subnormal_terms_and_unfused_sums(processor, global_op):
    format = Format("int8", "float32", (4,), global_op, offset="float32", float_zero="float32")
    tensor = random_tensor(View(format), (64, 256))
    random = np.random.default_rng(0)
    for array in tensor.scales, tensor.zeros, tensor.offsets:
        array[:32] = random.normal(size=(32, 64)) * 2.0 ** random.integers(-150, -110, (32, 64))
    run(dequantizing(tensor, "float32"), processor)


@pytest.mark.parametrize("result", oracle.RESULTS)
def test_every_half_as_a_scale(result):
    scales = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 1)
    codes = np.tile(np.uint8([1, 3, 77, 255]), (2**16, 1))
    run(dequantizing(Tensor(Format("uint8", "float16", (4,)), codes, scales), result), "generic")


@pytest.mark.parametrize("seed", range(100 if THOROUGH else 6))
def test_random_schemes(seed):
    random = np.random.default_rng([6, seed])
    tensor = random_tensor(View(random_tensor_format(random, 2)), (5, 75), seed)
    run(dequantizing(tensor, choose(random, oracle.RESULTS), dynamic=seed % 2 == 1))


@pytest.mark.parametrize(
    ("rule", "format"),
    [
        (oracle.quantize_mx, FORMATS["mxfp6_e2m3"]),
        (oracle.quantize_min_max, Format("uint4", "float16", (32,), stores_zeros=True)),
        (oracle.quantize_min_max, Format("int4", "float32", (32,), offset="float32")),
    ],
)
@pytest.mark.parametrize("processor", PROCESSORS)
def test_quantize(rule, format, processor):
    values = random_activations((16, 200), "float32") * 0.5 ** np.arange(16, dtype="f")[:, None]
    run(quantizing(values, rule(values, format)), processor)


@pytest.mark.parametrize(
    ("name", "dtype", "dynamic"), [("mxfp6_e2m3", "float16", False), ("nvfp4", "float32", True)]
)
def test_matmul(name, dtype, dynamic):
    run(multiplying(random_weights(FORMATS[name], (24, 96)), 5, dtype, bias=True, dynamic=dynamic))


def test_the_manuals_commands(tmp_path):
    root = cpu.BUILD.parent
    commands = (root / "docs/iree.md").read_text().split("```sh\n")[1].split("```")[0]
    for folder in "build", "examples":
        (tmp_path / folder).symlink_to(root / folder)
    printed = subprocess.check_output(
        ["bash", "-eo", "pipefail", "-c", commands],
        cwd=tmp_path,
        env={"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"},
        text=True,
    )
    assert printed.count("2 12") == 32
