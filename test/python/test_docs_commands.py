"""Runs the manual's shell and JSON blocks, and sees that no block of it is left without a test."""

import json
import os
import re
import sys
from pathlib import Path

import hosts
import numpy as np
import oracle
import pytest
import qview
import safetensors.numpy
from load_support import write_safetensors

ROOT = hosts.ROOT
RANDOM = np.random.default_rng(0)
MXFP4, MXFP6 = oracle.FORMATS["mxfp4"], oracle.FORMATS["mxfp6_e2m3"]
HERE = f"python/{Path(__file__).name}"

#: By a block's page and some of its words. Those of python and mlir are found by themselves.
TESTED_IN = {
    ("README.md", "make test"): "../.ci/run",
    ("README.md", "qview-opt read.mlir"): HERE,
    ("c.md", "dequantize.c"): "python/test_c_library.py",
    ("command.md", "qview inspect"): HERE,
    ("cuda.md", "formats.cuh"): "peers/test_cuda_header.py",
    ("iree.md", "cpu.mlir"): "peers/test_iree_cpu.py",
    ("iree.md", "linear.mlir"): "peers/test_iree_cuda.py",
    ("language.md", "-o read.ptx"): HERE,
    ("manifest.md", '"kernels"'): HERE,
    ("mlir.md", "--load-dialect-plugin"): HERE,
    ("mlir.md", "host-compiler"): "python/test_host_compiler.py",
    ("mlir.md", "launch_func.mlir"): "python/test_launch_func.py",
    ("pytorch.md", "qview.torch."): "peers/test_demo_models.py",
    ("pytorch.md", "perplexity.py"): "peers/test_demo_models.py",
    ("runtime.md", "qview-run"): HERE,
    ("saving.md", '"tensors"'): HERE,
    ("tensors.md", "--upstream-to-qview"): HERE,
    ("triton.md", "qview.triton"): "peers/test_triton_decode.py",
}


def blocks(page):
    """Each as its kind and its text."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def block_of(page, kind):
    return next(text for found, text in blocks(ROOT / page) if found == kind)


@pytest.fixture
def shell(tmp_path):
    """Runs a block beside the README's read.mlir, with the PATH that the README asks for."""
    (tmp_path / "read.mlir").write_text(block_of("README.md", "mlir"))
    path = os.pathsep.join([f"{ROOT}/build/bin", os.path.dirname(sys.executable), os.defpath])
    return lambda page, words, **environment: hosts.run_manual(
        page, words, tmp_path, PATH=path, QVIEW_DEVICE="sim", **environment
    )


def test_every_block_has_a_test():
    """`text` marks what is no example, such as a diagram or a message."""
    examples = [
        (page.name, text)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for kind, text in blocks(page)
        if kind not in ("python", "mlir", "text")
    ]
    claims = [[k for k in TESTED_IN if k[0] == page and k[1] in text] for page, text in examples]
    assert [example for example, found in zip(examples, claims, strict=True) if not found] == []
    assert {key for found in claims for key in found} == TESTED_IN.keys()
    for (page, _), test in TESTED_IN.items():
        assert page in (ROOT / "test" / test).read_text("utf-8") or test == "../.ci/run"


def assert_reads_mxfp6(ptx):
    tensor = oracle.quantize_mx(RANDOM.normal(size=1024), MXFP6)
    out = np.zeros(1024, np.float16)
    qview.simulate(ptx, "read", [tensor.packed(), tensor.scales, 1024, out, 1024])
    oracle.assert_same_bits(out, tensor.dequantize("float16"))


def test_the_readme_compiles_its_kernel(shell):
    assert_reads_mxfp6(shell("../README.md", "qview-opt read.mlir"))


def test_qview_opt(shell, tmp_path):
    shell("language.md", "-o read.ptx")
    assert_reads_mxfp6((tmp_path / "read.ptx").read_text())


def test_the_plugin(shell):
    assert_reads_mxfp6(shell("mlir.md", "--load-dialect-plugin"))


def test_qview_run(shell, tmp_path):
    tensor = oracle.quantize_mx(RANDOM.normal(size=16384), MXFP6)
    np.save(tmp_path / "codes.npy", tensor.packed())
    np.save(tmp_path / "scales.npy", tensor.scales.view(np.uint8))
    shell("runtime.md", "qview-run")
    oracle.assert_same_bits(np.load(tmp_path / "y.npy"), tensor.dequantize("float16"))


def test_raising(shell, tmp_path):
    (tmp_path / "model.mlir").write_text("""
        !codes = tensor<4x64x!quant.uniform<i8:f32, 0.5>>
        func.func @expand(%codes: !codes) -> tensor<4x64xf32> {
          %values = quant.dcast %codes : !codes to tensor<4x64xf32>
          return %values : tensor<4x64xf32>
        }""")
    assert ".entry expand" in shell("tensors.md", "--upstream-to-qview")


def test_the_command(shell, tmp_path):
    """A small model stands in Hugging Face's cache, under the name that the page uses."""
    cached, commit = tmp_path / "hub/models--distilbert--distilgpt2", "0" * 40
    (model := cached / "snapshots" / commit).mkdir(parents=True)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    name, weights = "transformer.h.0.mlp.c_fc.weight", RANDOM.standard_normal((64, 96), np.float32)
    write_safetensors(model / "model.safetensors", {name: weights})
    (model / "config.json").write_text('{"model_type": "gpt2"}')

    shell("command.md", "qview inspect", HF_HUB_OFFLINE="1", HF_HUB_CACHE=tmp_path / "hub")
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")
    restored = safetensors.numpy.load_file(tmp_path / "floats/model.safetensors")[name]
    oracle.assert_same_bits(restored, oracle.quantize_mx(weights.T, MXFP4).dequantize("float32").T)


def test_the_manifest():
    shown = json.loads(block_of("docs/manifest.md", "json"))
    manifest = qview.compile(block_of("README.md", "mlir"), "sm_90a").manifest
    assert manifest | {"kernels": []} == shown


def test_the_stored_format(tmp_path):
    arrays = {"w.values": np.uint8([[0x21, 0xF3]]), "w.scales": np.float16([[0.5, 2]])}
    metadata = {"qview": block_of("docs/saving.md", "json")}
    w = qview.load(write_safetensors(tmp_path / "w.safetensors", arrays, metadata))["w"]
    assert w.dequantize().tolist() == [[0.5], [1], [6], [-2]]
