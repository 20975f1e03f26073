"""The `qview` command, on small models. The expected values come from the oracle."""

import functools
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
from pathlib import Path
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import oracle
import pytest
import qview
import safetensors.numpy
from qview._cli.main import main

RANDOM = np.random.default_rng(0)
Q, UP, ODD = (f"model.layers.{name}.weight" for name in ("2.q_proj", "10.up_proj", "10.odd"))
SHAPES = {
    "model.embed_tokens.weight": (40, 64),
    Q: (16, 64),
    UP: (24, 128),
    ODD: (8, 40),
    "model.layers.10.mlp.gate.weight": (4, 64),
    "model.norm.weight": (64,),
    "lm_head.weight": (40, 64),
}
WEIGHTS = {name: RANDOM.normal(size=s).astype(ml_dtypes.bfloat16) for name, s in SHAPES.items()}
CONFIG = {"model_type": "llama", "torch_dtype": "bfloat16"}
KERNEL = """
!view = !qview.quantized_view<?xf32, #qview.scheme<si8, scale = f32>, #qview.known_scale<none>>
func.func @expand(%w: !view, %out: memref<?xf32>) {
  qview.dequantize %w into %out : !view into memref<?xf32>
  return
}
"""


def through_mxfp4(array):
    return oracle.quantize_mx(array, oracle.FORMATS["mxfp4"]).dequantize("float32")


def write_model(folder, weights=WEIGHTS, config=CONFIG):
    Path(folder).mkdir()
    safetensors.numpy.save_file(weights, f"{folder}/model.safetensors")
    if config:
        Path(folder, "config.json").write_text(json.dumps(config))


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model("model")


@pytest.fixture
def command(capsys):
    """Gives the output, parsed if it is JSON, or after a failure its one line of error."""

    def run(line, status=0):
        try:
            found = main(line.split() if isinstance(line, str) else line)
        except SystemExit as exit:
            found = exit.code
        out, err = capsys.readouterr()
        assert found == status, err
        if status:
            assert not out and err.startswith("qview: error: ") and err.count("\n") == 1
            return err
        return json.loads(out) if "--json" in line else out

    return run


def start(line, **options):
    paths = [str(Path(qview.__file__).absolute().parents[1]), *sys.path]
    # Left to choose the simulator, QView would say so on stderr.
    environment = {"QVIEW_DEVICE": "sim", **os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    return subprocess.Popen(
        [sys.executable, "-m", "qview", *line.split()], env=environment, **options
    )


def test_quantize_and_dequantize_a_folder(command):
    for name in "tokenizer.json", "merges.txt", "LICENSE", "pytorch_model.bin", ".token":
        Path("model", name).write_text(name)
    result = command("quantize model small --scheme mxfp4 --shard-size 4kB --json")
    assert result["quantized"] == [Q, ODD, UP] and len(result["files"]) > 1
    assert sorted(result["kept"].values()) == ["embedding", "head", "not a matrix", "router"]

    assert "Dequantized 3 tensors to bfloat16" in command("dequantize small back")
    kept = ["LICENSE", "config.json", "merges.txt", "model.safetensors", "tokenizer.json"]
    assert sorted(os.listdir("back")) == kept
    assert json.loads(Path("back/config.json").read_text()) == CONFIG
    restored = safetensors.numpy.load_file("back/model.safetensors")
    assert restored.keys() == WEIGHTS.keys()
    for name, array in WEIGHTS.items():
        expected = through_mxfp4(array).astype(array.dtype) if name in (Q, ODD, UP) else array
        oracle.assert_same_bits(restored[name], expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--include lm_head --exclude layers.10", ["lm_head.weight", Q]),
        ("--only *_proj --exclude up_proj", [Q]),
        ("--format compressed-tensors", [Q, UP]),
    ],
)
def test_choosing_tensors(options, expected, command):
    assert command(f"quantize model out -s mxfp4 {options} --json")["quantized"] == expected
    assert qview.load("out").formats.keys() == set(expected)


@pytest.mark.parametrize(
    ("name", "described", "bits"),
    [
        ("NVFP4", "nvfp4", 4.5 + 32 / 3072),
        ("mxfp6-e2m3", "mxfp6_e2m3", 6.25),
        ("int4", "int4, bfloat16 scale per 128", 4.125),
        ("uint4:32", "uint4, bfloat16 scale and zero per 32", 4.625),
        ("int8", "int8, bfloat16 scale per row", 8.125),
        ("fp8:8x64", "float8_e4m3fn, bfloat16 scale per 8x64", 8 + 16 / 512),
        ("nf4", "uint4 table, bfloat16 scale per 64", 4.25),
    ],
)
def test_inspect_gives_schemes_and_bits(name, described, bits, command):
    command(f"quantize model w.safetensors -s {name} --only up_proj")
    result = command("inspect w.safetensors --json")
    entry = next(entry for entry in result["tensors"] if entry["name"] == UP)
    assert (entry["scheme"], entry["shape"]) == (described, [24, 128])
    assert entry["bits_per_weight"] == result["quantized"]["bits_per_weight"] == pytest.approx(bits)
    assert result["total"]["weights"] == sum(array.size for array in WEIGHTS.values())
    assert described in command("inspect w.safetensors")


@pytest.mark.parametrize(
    ("config", "option", "is_transposed"),
    [
        ({"model_type": "gpt2"}, "", True),
        ({"model_type": "gpt_bigcode"}, "", False),
        (None, "--conv1d yes", True),
        (None, "--conv1d no", False),
    ],
)
def test_blocks_run_along_the_inputs_of_conv1d(config, option, is_transposed, command):
    array = RANDOM.normal(size=(64, 96)).astype(np.float32)
    write_model("gpt", {"h.0.mlp.c_fc.weight": array}, config)
    if config is None:
        assert "pass --conv1d yes or" in command("quantize gpt out -s mxfp4", 1)
    command(f"quantize gpt out -s mxfp4 {option}")
    expected = through_mxfp4(array.T).T if is_transposed else through_mxfp4(array)
    oracle.assert_same_bits(qview.load("out")["h.0.mlp.c_fc.weight"].dequantize(), expected)


def test_dequantize_gives_the_axes_of_the_float_model(command):
    """Both are square, so a wrong order would open without a complaint."""
    codes = RANDOM.integers(0, 16, (32, 32), np.uint8)
    gptq = {
        "h.0.attn.c_proj.qweight": oracle.pack(codes.T, 4).view(np.int32).T.copy(),
        "h.0.attn.c_proj.qzeros": np.zeros((1, 4), np.int32),
        "h.0.attn.c_proj.scales": np.ones((1, 32), np.float16),
    }
    settings = dict(quant_method="gptq", bits=4, group_size=32, checkpoint_format="gptq_v2")
    write_model("gpt2", gptq, {"model_type": "gpt2", "quantization_config": settings})
    command("dequantize gpt2 a")
    assert np.array_equal(qview.load("a")["h.0.attn.c_proj.weight"], codes)
    assert qview.load("a").config == {"model_type": "gpt2"}

    name = "layers.0.mlp.experts.down_proj"
    experts = {
        f"{name}_blocks": oracle.pack(codes, 4).reshape(1, 32, 1, 16),
        f"{name}_scales": np.full((1, 32, 1), 127, np.uint8),
        "layers.0.q_proj.weight": WEIGHTS[Q],
    }
    config = {"model_type": "gpt_oss", "quantization_config": {"quant_method": "mxfp4"}}
    write_model("oss", experts, config)
    command("quantize oss kept -s mxfp4")
    command("quantize oss redone -s mxfp8_e4m3 --requantize --only experts")
    qview.save("saved", qview.load("oss"))
    qview.save("again", qview.load("saved"))
    for source in "oss", "kept", "redone", "saved", "again":
        command(f"dequantize {source} b --force")
        assert np.array_equal(qview.load("b")[name][0], codes.view(ml_dtypes.float4_e2m1fn).T)


def test_tensors_that_do_not_suit_are_kept(command):
    ones = np.ones((4, 32), np.float32)
    odd = {"mask": ones * -np.inf, "ids": ones.astype(int), "none": ones[:0], "conv": ones[None]}
    write_model("odd", odd | {"w": ones}, None)
    assert command("quantize odd out -s mxfp4 --json")["kept"].keys() == odd.keys()
    for name, array in odd.items():
        assert np.array_equal(qview.load("out")[name], array)
    assert "conv" in command("quantize odd all -s mxfp4 --include conv --json")["quantized"]


def test_quantized_tensors_are_taken_only_on_request(command):
    command("quantize model once -s mxfp4")
    assert "--requantize" in command("quantize once twice -s mxfp8_e4m3", 1)
    command("quantize once twice -s mxfp8_e4m3 --requantize")
    w = qview.load("twice")[Q]
    assert w.scheme == qview.Scheme.named("mxfp8_e4m3")
    assert np.array_equal(w.dequantize(), through_mxfp4(WEIGHTS[Q]))


@pytest.mark.parametrize(
    "paths",
    [
        "model model/",
        "model link",
        "model new/../model",
        "model model/model.safetensors",
        "model/model.safetensors model",
        "links model",
        "links model/model.safetensors",
    ],
)
def test_the_source_is_never_overwritten(paths, command):
    Path("link").symlink_to("model")
    Path("links").mkdir()
    Path("links/model.safetensors").symlink_to("../model/model.safetensors")
    before = Path("model/model.safetensors").read_bytes()
    assert "write over the source" in command(f"quantize {paths} -s mxfp4 --force", 1)
    assert Path("model/model.safetensors").read_bytes() == before


def test_the_source_is_never_hidden(command):
    command("quantize model shards -s mxfp4 --shard-size 4kB")
    assert "write over the source" in command("dequantize shards shards/model.safetensors", 1)
    line = "dequantize shards/model.safetensors.index.json shards/model.safetensors"
    assert "write over the source" in command(line, 1)


def test_one_shard_does_not_pass_for_a_model(command):
    command("quantize model shards -s mxfp4 --shard-size 4kB")
    shard = sorted(Path("shards").glob("*.safetensors"))[-1]
    assert "is one shard" in command(f"dequantize {shard} out", 1)
    command(f"dequantize {shard} out.safetensors")
    assert qview.load("out.safetensors").keys() == qview.load(shard).keys() < WEIGHTS.keys()


def test_a_target_that_links_to_itself(command):
    Path("loop").symlink_to("loop")
    assert "loop: cannot be written" in command("quantize model loop -s mxfp4", 1)


def test_factors_of_a_layers_input_are_not_lost(command):
    write_model("smoothed", WEIGHTS | {"layers.2.q_proj.pre_quant_scale": np.ones(64, np.float32)})
    assert "q_proj.pre_quant_scale: these factors" in command("quantize smoothed a -s mxfp4", 1)


def test_dequantize_does_not_overflow_float16(command):
    qview.save("large", {"w": qview.quantize(np.full((16, 64), 2**17, np.float32), "mxfp4")})
    assert "w: has values beyond" in command("dequantize large a --dtype float16", 1)
    assert not Path("a").exists()


def test_a_target_is_replaced_only_by_force(command):
    Path("out.safetensors").write_text("precious")
    assert "--force" in command("quantize model out.safetensors -s mxfp4", 1)
    assert Path("out.safetensors").read_text() == "precious"
    command("quantize model out.safetensors -s mxfp4 --force")
    assert Q in qview.load("out.safetensors").formats


def test_unsupported_tensors_are_listed_and_dropped_only_on_request(command):
    header = {
        "x": {"dtype": "F6_E2M3", "shape": [4], "data_offsets": [128, 131]},
        "w": {"dtype": "F32", "shape": [1, 32], "data_offsets": [0, 128]},
    }
    text = json.dumps(header).encode()
    Path("in.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + bytes(131))
    assert "Unsupported: in.safetensors: x:" in command("inspect in.safetensors")
    assert "--skip-unsupported" in command("quantize in.safetensors out -s mxfp4", 1)
    assert "Left out" in command("quantize in.safetensors out -s mxfp4 --skip-unsupported")
    assert list(qview.load("out")) == ["w"]


@pytest.mark.parametrize(("option", "rows"), [("", slice(None)), ("--rows 4", slice(0, 16, 4))])
def test_compare_measures_the_error(option, rows, command):
    result = command(f"compare model -s mxfp4,nvfp4 --only q_proj {option} --json")
    exact = WEIGHTS[Q][rows].astype(np.float64)
    nvfp4 = oracle.quantize_nvfp4(exact).dequantize("float32")
    for name, restored in ("mxfp4", through_mxfp4(exact)), ("nvfp4", nvfp4):
        found, error = result["layers"][Q][name], restored - exact
        assert found == result["total"][name]
        assert found["relative_error"] == pytest.approx(
            np.linalg.norm(error) / np.linalg.norm(exact)
        )
        assert found["largest_error"] == np.abs(error).max()


def test_names_stay_text_in_tables_and_plots(command):
    write_model("odd", {"$\\bad{$ <b>\x1b[2J\n": WEIGHTS[Q], "zero": 0 * WEIGHTS[Q]}, None)
    shown = r"$\bad{$ <b>\x1b[2J\n"
    assert shown in command("inspect odd")
    table = command("compare odd -s mxfp4 --plot errors.svg")
    assert shown in table and "0.00%" in table
    assert ElementTree.parse("errors.svg").getroot().tag.endswith("svg")
    assert "mxfp4, 4.25 bits" in Path("errors.svg").read_text()


def test_compile(command):
    Path("k.mlir").write_text(KERNEL, encoding="utf-8-sig", newline="\r\n")
    ptx = command("compile k.mlir --chip sm_80")
    assert ".target sm_80" in ptx and ".entry" in ptx
    assert command("compile k.mlir --chip sm_80 --json")["ptx"] == ptx
    assert command("compile k.mlir --chip sm_80 --emit manifest -o k.json") == ""
    assert json.loads(Path("k.json").read_text())["kernels"][0]["name"] in ptx

    assert "write over the source" in command("compile k.mlir -o k.mlir", 1)
    Path("k.mlir").write_text(KERNEL.replace("%w into", "%x into"))
    assert "k.mlir:4:" in command("compile k.mlir -o k.json", 1)
    assert "kernels" in Path("k.json").read_text()


def test_doctor(command, monkeypatch):
    result = command("doctor --json")
    assert (
        result["ok"]
        and {check["name"]: check["status"] for check in result["checks"]}["kernel"] == "ok"
    )
    libraries = {check["name"]: check for check in result["checks"]}
    for name in "torch", "triton":
        # pip knows no package qview where `make` has built it, so an extra would not do.
        assert libraries[name]["status"] == "ok" or libraries[name]["detail"].endswith(name)
    monkeypatch.setenv("QVIEW_DEVICE", "abacus")
    with start("doctor", stdout=subprocess.PIPE, text=True) as process:
        assert "abacus" in process.stdout.read() and process.wait() == 1


@pytest.mark.parametrize(
    ("variable", "value", "status"),
    [
        ("QVIEW_CACHE_DIR", "cache", "ok"),
        ("QVIEW_CACHE_DIR", "model/config.json/cache", "missing"),
        ("QVIEW_CACHE_BYTES", " 0", "missing"),
    ],
)
def test_doctor_tries_the_cache(variable, value, status, command, monkeypatch):
    monkeypatch.setenv(variable, value)
    checks = command("doctor --json")["checks"]
    assert [check["status"] for check in checks if check["name"] == "cache"] == [status]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("inspect ./absent", 1, "no such file"),
        ("inspect cut.safetensors --json", 1, "truncated"),
        ("inspect model --quantization bits=4", 2, "JSON object"),
        ("quantize model out", 2, "--scheme"),
        ("quantize model out -s int3", 2, "expected one of mxfp4"),
        ("quantize model out -s int4:0", 2, "expected a block"),
        ("quantize model out -s mxfp4:16", 2, "fixed block"),
        ("quantize model out -s int4 --shard-size 1,5GB", 2, "expected a size"),
        ("quantize model out -s int4 --exclude layers.1", 1, "matches no tensor"),
        ("quantize model out -s nf4 --format compressed-tensors", 1, "takes MXFP4"),
        ("quantize model out.gguf -s int4", 1, ".safetensors file or a folder"),
        ("quantize model cut.safetensors/out -s int4", 1, "cannot be written"),
        ("dequantize model out", 1, "no quantized tensor"),
        ("compare model --plot out.doc", 1, ".png"),
        ("compare model --plot cut.safetensors/out.png", 1, "cannot be written"),
        ("compile absent.mlir", 1, "absent.mlir: No such file"),
        ("compile cut.safetensors", 1, "UTF-8"),
        ("shrink", 2, "invalid choice"),
    ],
)
def test_bad_input_gets_one_line(line, status, message, command):
    Path("cut.safetensors").write_bytes(Path("model/model.safetensors").read_bytes()[:-9])
    assert message in command(line, status)
    assert not list(Path().glob("out*"))


def test_a_missing_library_names_its_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "qview[cli]" in command("compare model --plot out.png", 1)


@pytest.mark.parametrize(("number", "status"), [(2, 130), (15, 143)])
def test_a_signal_leaves_nothing_behind(number, status, monkeypatch):
    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr("qview._cli.quantize.quantize", lambda *_: os.kill(os.getpid(), number))
    with pytest.raises(SystemExit, match=str(status)):
        sys.exit(main(["quantize", "model", "out", "-s", "mxfp4"]))
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "line", ["quantize model out -s mxfp4 --force", "compile k.mlir -o out/k.ptx"]
)
def test_a_full_disk_leaves_the_old_output(line):
    Path("k.mlir").write_text(KERNEL)
    write_model("out")
    Path("out/k.ptx").write_text("old")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (999, 999))
    process = start(line, preexec_fn=limit, stderr=subprocess.PIPE, text=True)
    (error,) = process.communicate()[1].splitlines()
    assert process.returncode == 1 and "File too large" in error and "out" in error
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_what_a_killed_run_left_is_removed(command):
    Path("out/.qview-new-killed/new").mkdir(parents=True)
    Path("out/.qview-new-killed/new/0").write_text("half a shard")
    command("quantize model out -s mxfp4")
    assert sorted(os.listdir("out")) == ["config.json", "model.safetensors"]


def test_only_a_terminal_gets_a_progress_bar():
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    pipe = subprocess.PIPE
    with start("quantize model a -s mxfp4 --json", stdout=pipe, stderr=terminal) as process:
        assert json.load(process.stdout)["quantized"] and process.wait() == 0
    os.write(terminal, b"end")
    assert b"Quantizing on" in os.read(reader, 10000)
    os.close(reader)
    os.close(terminal)
    with start("quantize model b -s mxfp4", stdout=pipe, stderr=pipe) as process:
        assert process.communicate()[1] == b"" and process.returncode == 0


def test_a_closed_pipe_ends_it_quietly():
    with start("inspect model", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 141
