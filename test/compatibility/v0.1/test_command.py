"""Each subcommand, flag and JSON key of `qview` 0.1. Later releases pass it unchanged."""

import io
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
import qview
import safetensors.numpy

NAMES = ("up.weight", "attn.c_fc.weight", "lm_head.weight")
UP, CONV1D, HEAD = NAMES
WEIGHTS = dict(zip(NAMES, np.random.default_rng(0).standard_normal((3, 32, 32), "f"), strict=True))
ROUNDED = oracle.quantize_mx(WEIGHTS[UP], oracle.FORMATS["mxfp4"]).dequantize("float32")
KERNEL = """
!view = !qview.quantized_view<?xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @expand(%w: !view, %out: memref<?xf32>) {
  qview.dequantize %w into %out : !view into memref<?xf32>
  return
}
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `python -m qview` beside a model, and gives its output, parsed if it is JSON."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QVIEW_CACHE_DIR", str(tmp_path / "cache"))
    Path("model").mkdir()
    safetensors.numpy.save_file(WEIGHTS, "model/model.safetensors")
    Path("model/config.json").write_text('{"model_type": "llama"}')
    Path("model/tokenizer.json").write_text("{}")

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["qview", *line.split()])
        with pytest.raises(SystemExit) as exit:
            runpy.run_module("qview", run_name="__main__")
        output, errors = capsys.readouterr()
        assert exit.value.code == status, errors
        return errors if status else json.loads(output) if "--json" in line else output

    return run


def assert_has(result, **expected):
    """Later releases may add keys."""
    assert {key: result[key] for key in expected} == expected


def test_help_version_and_exit_statuses(command):
    assert command("--version") == f"qview {qview.__version__}\n"
    assert "quantize" in command("--help") and "--scheme" in command("quantize -h")
    assert "absent" in command("inspect ./absent", status=1)
    assert "--scheme" in command("quantize model out", status=2)


def test_inspect(command):
    command(f"quantize model out --scheme mxfp4 --only {UP}")
    assert UP in command("inspect out")
    result = command("inspect out --json")
    (entry,) = (entry for entry in result["tensors"] if entry["name"] == UP)
    sizes = {"weights": 1024, "bytes": 544, "bits_per_weight": 4.25}
    assert_has(
        entry, shape=[32, 32], dtype="float4_e2m1fn", scheme="mxfp4", format="qview", **sizes
    )
    assert entry["mlir"] == "#qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>"
    assert_has(result["quantized"], tensors=1, **sizes)
    assert_has(result["total"], tensors=3, weights=3072)
    assert result["unsupported"] == {}


@pytest.mark.parametrize(
    "line", ["inspect {}", "quantize {} out -s mxfp4", "dequantize {} out", "compare {}"]
)
def test_options_of_a_source(line, command):
    assert "revision" in command(line.format("model") + " --revision main --quantization {}", 1)


def test_a_source_that_lacks_settings(command):
    codes = {"a.weight": np.full((1, 16), 0x22, np.uint8), "a.weight_scale": np.uint8([[128]])}
    safetensors.numpy.save_file(codes | WEIGHTS, "bare.safetensors")
    line = "quantize bare.safetensors out --scheme mxfp4 --only up --json"
    assert "--skip-unsupported" in command(line, status=1)
    assert list(command(f"{line} --skip-unsupported")["skipped"]) == ["a.weight"]

    settings = '{"quant_method":"quark","global_quant_config":{"weight":WEIGHT}}'
    settings = settings.replace("WEIGHT", '{"dtype":"fp4","group_size":32}')
    command(f"dequantize bare.safetensors floats --quantization {settings}")
    assert qview.load("floats")["a.weight"].tolist() == [[2] * 32]


def test_quantize_and_dequantize(command):
    result = command("quantize model out --scheme mxfp4 --format qview --json")
    assert_has(result, scheme="mxfp4", quantized=[CONV1D, UP], transposed=[], bits_per_weight=4.25)
    assert_has(result, target="out", files=["out/model.safetensors"], copied=["tokenizer.json"])
    assert_has(result, skipped={}, bytes=Path("out/model.safetensors").stat().st_size)
    assert list(result["kept"]) == [HEAD]

    result = command("dequantize out floats --shard-size 4KiB --skip-unsupported --json")
    assert_has(result, dtype="float32", dequantized=[CONV1D, UP], target="floats", skipped={})
    assert result["copied"] == ["tokenizer.json"] and len(result["files"]) == 3 < result["bytes"]
    oracle.assert_same_bits(qview.load("floats")[UP], ROUNDED)
    for flag, dtype in ("-f", "float16"), ("--force", "bfloat16"), ("-f", "float32"):
        command(f"dequantize out floats {flag} --dtype {dtype}")
        oracle.assert_same_bits(qview.load("floats")[UP], oracle.round_to(ROUNDED, dtype))

    assert "--force" in command("quantize model out -s mxfp4", status=1)
    command("quantize model out -s mxfp4 --force --format compressed-tensors --shard-size 1GB")
    assert qview.load("out").formats[UP] == "compressed-tensors mxfp4"
    assert command("quantize out again -f -s mxfp4 --requantize --json")["quantized"] == [
        CONV1D,
        UP,
    ]


@pytest.mark.parametrize(
    ("flags", "taken", "transposed"),
    [
        ("--include lm_head --exclude up --conv1d yes", [CONV1D, HEAD], [CONV1D]),
        ("--only c_* --only up --conv1d no --requantize", [CONV1D, UP], []),
    ],
)
def test_choosing_tensors(flags, taken, transposed, command):
    result = command(f"quantize model out.safetensors -s mxfp4 --json {flags}")
    assert_has(result, quantized=taken, transposed=transposed)
    assert list(command(f"compare model -s mxfp4 --json {flags}")["layers"]) == taken


@pytest.mark.parametrize(
    ("name", "element", "block"),
    [
        *((name, format.element, format.block) for name, format in oracle.FORMATS.items()),
        ("int4", "int4", (128,)),
        ("uint4", "uint4", (128,)),
        ("int8", "int8", (1, None)),
        ("fp8", "float8_e4m3fn", (1, None)),
        ("nf4", "uint4", (64,)),
        ("int4:32", "int4", (32,)),
        ("int4:row", "int4", (1, None)),
        ("fp8:8x16", "float8_e4m3fn", (8, 16)),
        ("fp8:tensor", "float8_e4m3fn", None),
    ],
)
def test_names_of_schemes(name, element, block, command):
    command(f"quantize model out.safetensors --only up --scheme {name}")
    scheme = qview.load("out.safetensors")[UP].scheme
    assert (scheme.element, scheme.block) == (element, block)


def test_compare(command):
    result = command("compare model --only up --schemes mxfp4,int4 --scheme int8 --rows 32 --json")
    assert list(result["total"]) == ["mxfp4", "int4", "int8"]
    assert_has(result, rows=32, skipped={})
    assert result["kept"].keys() == {CONV1D, HEAD}
    errors = ROUNDED - WEIGHTS[UP]
    for found in result["layers"][UP], result["total"]:
        assert_has(
            found["mxfp4"],
            relative_error=pytest.approx(
                np.linalg.norm(errors) / np.linalg.norm(WEIGHTS[UP]), 1e-5
            ),
            largest_error=pytest.approx(np.abs(errors).max()),
            bits_per_weight=4.25,
        )
    assert UP in command("compare model -s mxfp4 --plot errors.svg")
    assert "<svg" in Path("errors.svg").read_text()


def test_compile(command, monkeypatch):
    Path("k.mlir").write_text(KERNEL)
    flags = "--chip sm_80 --portable --cp-async --line-info"
    ptx = command(f"compile k.mlir --emit ptx {flags}")
    assert ".target sm_80" in ptx and "k.mlir" in ptx
    result = command(f"compile k.mlir -o k.ptx --json {flags}")
    assert result["ptx"] == Path("k.ptx").read_text() == ptx and int(result["key"], 16)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(KERNEL.encode())))
    command(f"compile - --emit manifest --output k.json {flags}")
    assert json.loads(Path("k.json").read_text())["kernels"] == result["manifest"]["kernels"]


def test_doctor(command):
    assert qview.__version__ in command("doctor")
    result = command("doctor --json")
    statuses = {check["name"]: check["status"] for check in result["checks"] if check["detail"]}
    assert result["ok"] and statuses["GPU"] in ("ok", "missing")
    assert_has(statuses, qview="ok", device="ok", kernel="ok", cache="ok")
