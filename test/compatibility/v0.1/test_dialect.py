"""MLIR text and bytecode of version 0.1, with that version's passes and `qview-opt` flags."""

import json
import re
from pathlib import Path

import hosts
import numpy as np
import oracle
import pytest
import qview

INPUTS = Path(__file__).parent / "Inputs/dialect"
PROGRAM = INPUTS / "program.mlir"

PASS_BY_PASS = """builtin.module(
  upstream-to-qview{allow-tf32=true}, qview-bufferize-functions,
  qview-check-input{chip=sm_90a cp-async=false keep-host=false}, qview-raise-casts,
  qview-to-gpu{chip=sm_90a cp-async=false keep-host=false}, qview-gather-kernels,
  qview-inline-calls, symbol-dce,
  gpu.module(
    lower-affine, qview-expand-fragments, qview-check-barriers, qview-allocate-shared{chip=sm_90a},
    qview-check-alignment, qview-choose-map-parameters{cp-async=false}),
  qview-write-manifest{chip=sm_90a},
  gpu.module(
    qview-specialize, qview-expand-views, qview-to-nvgpu{chip=sm_90a cp-async=false},
    DECODE, qview-lower-mma, qview-unwrap-packed, qview-lower-scalars{chip=sm_90a portable=false},
    cse, convert-vector-to-scf{full-unroll=true}, qview-simplify-vectors, expand-strided-metadata,
    lower-affine, qview-lower-kernel-abi, convert-nvgpu-to-nvvm, convert-scf-to-cf,
    convert-gpu-to-nvvm, convert-nvvm-to-llvm, reconcile-unrealized-casts,
    qview-seal-module{chip=sm_90a}))"""


def opt(*arguments, **options):
    return hosts.run(hosts.ROOT / "build/bin/qview-opt", *arguments, **options).stdout


def part(*names):
    """The program's aliases and these top-level ops, which compile sooner than all."""
    aliases, *ops = re.split(r"^(?=func|gpu)", PROGRAM.read_text(), flags=re.M)
    return aliases + "".join(op for op in ops if op.split("@")[1].startswith(names))


def weights(*shape):
    return oracle.quantize_mx(
        np.random.default_rng(0).standard_normal(shape, "f4"), oracle.FORMATS["mxfp6_e2m3"]
    )


def check_read(ptx):
    w, out = weights(1024), np.zeros(1024, np.float16)
    arguments = [w.packed(), w.scales.view(np.uint8), np.int64(1024), out, np.int64(1024)]
    qview.simulate(ptx, "read", arguments, grid=(1, 1, 1), block=(32, 1, 1))
    oracle.assert_same_bits(out, w.dequantize("float16"))


@pytest.mark.parametrize("name", ["every-op", "program"])
def test_bytecode_means_what_its_text_does(name):
    text, stored = (opt(INPUTS / f"{name}.{kind}") for kind in ("mlir", "mlirbc"))
    assert "qview.dequantize" in text
    assert stored == text


def test_stored_bytecode_runs():
    kernel = qview.compile(opt(INPUTS / "program.mlirbc"), chip="sm_90a", cache=False)
    check_read(kernel.ptx)

    codes = np.random.default_rng(1).integers(256, size=(70, 128), dtype=np.uint8)
    row = np.zeros(96, np.uint8)
    map = qview.TensorMap.tiled(codes, box=(64, 96))
    kernel.launch(map, 3, 16, row, name="fetch", grid=(1, 1, 1), block=(96, 1, 1))
    assert row.tolist() == codes[66, 16:112].tolist()

    w = weights(32, 128)
    given = qview.QuantizedTensor(w.packed(), w.scales, "mxfp6_e2m3", w.shape)
    out = np.zeros(w.shape, np.float16)
    kernel.call(given, out, name="expand")
    oracle.assert_same_bits(out, w.dequantize("float16"))

    x, y = np.eye(16, 128, dtype=np.float16), np.zeros((16, 32), np.float16)
    kernel.call(x, given, y, name="linear")
    assert y.tolist() == w.dequantize("float16").T[:16].tolist()


@pytest.mark.parametrize("decode", ["qview-to-nvvm{chip=sm_90a}", "qview-to-arith"])
def test_a_pipeline_of_the_passes(decode):
    passes = "--pass-pipeline=" + PASS_BY_PASS.replace("DECODE", decode)
    check_read(opt(passes, "--emit=ptx", input=part("kernels", "expand")))


@pytest.mark.parametrize(
    "options",
    ["sm_80 cp-async", "sm_89 cp-async", "sm_90a portable", "sm_100a line-info", "sm_120a"],
)
def test_the_pipelines_options(options):
    ptx = opt(f"--qview-pipeline=chip={options}", "--emit=ptx", input=part("kernels"))
    assert f".target {options.split()[0]}" in ptx
    assert (".loc" in ptx.split()) == ("line-info" in options)
    check_read(ptx)


def test_each_output(tmp_path):
    def emit(kind, source):
        opt("--qview-pipeline", f"--emit={kind}", "-o", tmp_path / kind, input=source)
        return (tmp_path / kind).read_bytes()

    source = part("expand")
    assert b"llvm.func" in emit("mlir", source)
    assert emit("cubin", source).startswith(b"\x7fELF")
    assert [f["name"] for f in json.loads(emit("manifest", source))["functions"]] == ["expand"]
    assert b"void decode_mxfp6(" in emit("cuda-header", source)
    assert b"hal.executable.source" in emit("iree", source)


@pytest.mark.parametrize(
    ("flags", "op"),
    [
        (["--qview-to-linalg"], "linalg.generic"),
        (
            ["--qview-pipeline=keep-host", "--qview-lower-launches=cp-async=false"],
            "gpu.launch_func",
        ),
    ],
)
def test_lowerings_for_other_hosts(flags, op):
    lowered = opt(*flags, input=part("expand"))
    assert op in lowered
    assert "qview." not in lowered
