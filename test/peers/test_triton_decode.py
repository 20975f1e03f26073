"""`qview.triton`: Triton compiles each kernel, the simulator runs it, and the oracle judges it."""

import os
import re
import runpy
import subprocess
import sys
import types
from pathlib import Path

import hosted
import numpy as np
import oracle
import pytest
import qview
import qview.triton
import torch
import triton
import triton.language as tl
from execution.harness import rotation, scheme_of
from oracle import FORMATS, RESULTS, Format
from peers import aligned
from triton.backends.compiler import GPUTarget

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/triton-kernel/mx_matmul.py"
CAPABILITIES = [90, 80, 89, 100, 120]
OPERANDS = ["scales", "global_scale", "zeros", "offsets"]
OPERANDS += ["scale_scales", "scale_zeros", "scale_offsets"]
FLOATS = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float8_e4m3fn": "fp8e4nv"}
MXFP4 = qview.triton.decoder("mxfp4")
MXFP8 = qview.triton.decoder("mxfp8_e4m3", tl.float16)


def compile_for(kernel, arrays, constants, capability=90, warps=4, target=None):
    """`arrays` has a NumPy array, or None, for each parameter that is no constant."""
    named = dict(zip(kernel.arg_names, arrays, strict=False))
    constants = {**{name: None for name, array in named.items() if array is None}, **constants}
    signature = dict.fromkeys(kernel.arg_names, "constexpr")
    divisible = {}
    for position, (name, array) in enumerate(named.items()):
        if array is not None:
            kind = FLOATS.get(array.dtype.name, f"{array.dtype.kind}{8 * array.itemsize}")
            signature[name] = f"*{kind}"
            divisible[position,] = [["tt.divisibility", 16]]
    source = triton.compiler.ASTSource(kernel, signature, constants, divisible)
    target = target or GPUTarget("cuda", capability, 32)
    return triton.compile(source, target, {"num_warps": warps})


def launch(kernel, arrays, constants, grid=1, **options):
    compiled = compile_for(kernel, arrays, constants, **options)
    facts = compiled.metadata
    arguments = [array for array in arrays if array is not None] + [None, None]
    sizes = {"grid": grid, "block": 32 * facts.num_warps, "shared_bytes": facts.shared}
    qview.simulate(compiled.asm["ptx"], facts.name, arguments, **sizes)


@triton.jit
def tile(pointer, rows, COLUMNS: tl.constexpr):
    return tl.load(pointer + rows * COLUMNS + tl.arange(0, COLUMNS)[None, :])


@triton.jit
def expand(
    Y, W, S, G, Z, B, SS, SZ, SB,
    DECODE: tl.constexpr, ROWS: tl.constexpr, CODES: tl.constexpr, WORDS: tl.constexpr,
    PIECES: tl.constexpr, RUNS: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    first = W + rows * WORDS + tl.arange(0, WORDS // PIECES)[None, :] * PIECES
    words = tl.load(first)
    if PIECES > 1:
        words = (words,)
        for i in tl.static_range(1, PIECES):
            words += (tl.load(first + i),)
    values = DECODE(
        words,
        tile(S, rows, RUNS),
        None if G is None else tl.load(G),
        None if Z is None else tile(Z, rows, RUNS),
        None if B is None else tile(B, rows, RUNS),
        None if SS is None else tile(SS, rows, RUNS),
        None if SZ is None else tile(SZ, rows, RUNS),
        None if SB is None else tile(SB, rows, RUNS),
    )
    tl.store(Y + rows * CODES + tl.arange(0, CODES)[None, :], values)


def check(tensor, result, rows=32, word="i4", pieces=None, run=None, **options):
    format, shape = tensor.format, tensor.shape
    run = run or hosted.longest_run(format, shape[1])
    operands = hosted.operands_of(tensor, run)
    words, out = aligned(tensor.packed().view(word)), hosted.unwritten(shape, result)
    constants = {"DECODE": qview.triton.decoder(scheme_of(format), result), "ROWS": rows}
    constants |= {"CODES": shape[1], "WORDS": words.shape[1], "RUNS": shape[1] // run}
    constants["PIECES"] = pieces or (3 if format.bits == 6 else 1)
    arrays = [out, words, *map(operands.get, OPERANDS)]
    launch(expand, arrays, constants, shape[0] // rows, **options)
    oracle.assert_same_bits(out, tensor.dequantize(result))


@pytest.mark.parametrize(
    ("name", "result", "capability"), rotation(list(hosted.CASES), RESULTS, CAPABILITIES)
)
def test_schemes(name, result, capability):
    check(hosted.sample(hosted.CASES[name], (128, 128)), result, capability=capability)


@pytest.mark.parametrize(("name", "zero_type"), hosted.FLOAT_ZEROS.items())
def test_float_zero_points(name, zero_type):
    check(hosted.WithFloatZeros.sample(name, zero_type), "float16")


@pytest.mark.parametrize("capability", [86, 90, 100, 120])
@pytest.mark.parametrize("name", ["mxfp4", "mxfp6_e3m2"])
def test_the_chip_is_tritons_target(name, capability):
    words, scales = np.zeros(1, "i4"), np.zeros(1, "u1")
    constants = {"DECODE": qview.triton.decoder(name), "ROWS": 1, "CODES": 32, "RUNS": 1}
    constants |= {"WORDS": FORMATS[name].bits, "PIECES": FORMATS[name].bits}
    arrays = [np.zeros(1, "f2"), words, scales, *[None] * 6]
    ptx = compile_for(expand, arrays, constants, capability).asm["ptx"]
    assert bool(re.search(r"cvt\.rn\.f16x2\.e(2m1|3m2)x2", ptx)) == (capability in (100, 120))


@pytest.mark.parametrize(
    ("name", "word", "pieces", "shape", "rows", "warps"),
    [
        ("mxfp4", "u1", 1, (16, 64), 16, 4),
        ("mxfp4", "i2", 1, (2, 32), 1, 1),
        ("mxfp4", "i1", 1, (64, 2), 64, 1),
        ("nvfp4", "i8", 1, (64, 256), 64, 8),
        ("nvfp4", "u4", 8, (8, 64), 2, 2),
        ("mxfp6_e2m3", "i1", 3, (16, 64), 16, 4),
        ("mxfp6_e2m3", "u2", 3, (4, 512), 1, 2),
        ("mxfp6_e2m3", "i8", 3, (256, 32), 256, 1),
        ("mxfp6_e3m2", "u4", 6, (8, 128), 4, 8),
        ("mxfp8_e4m3", "float8_e4m3fn", 1, (32, 32), 32, 4),
    ],
)
def test_any_words_and_tiles(name, word, pieces, shape, rows, warps):
    """Threads hold many groups, one group, or copies of each other's."""
    word = oracle.dtype_of(word) if word in FLOATS else word
    check(hosted.sample(FORMATS[name], shape), "float16", rows, word, pieces, warps=warps)


def test_more_scales_than_blocks():
    check(hosted.sample(hosted.CASES["awq"], (128, 128)), "float16", run=4)


@triton.jit
def broadcasts(Y, W, S, Z, DECODE: tl.constexpr):
    """Rank 3, with one row of scales and zero points."""
    at = tl.arange(0, 2)[:, None, None] * 4 + tl.arange(0, 4)[None, :, None]
    words = tl.load(W + at * 8 + tl.arange(0, 8)[None, None, :])
    blocks = tl.arange(0, 2)
    scales, zeros = tl.load(S + blocks), tl.load(Z + blocks // 2) >> blocks % 2 * 4
    values = DECODE(words, scales[None, None, :], zeros=zeros[None, None, :], global_scale=0.75)
    tl.store(Y + at * 64 + tl.arange(0, 64)[None, None, :], values)


def test_operands_broadcast():
    format = Format("uint4", "float16", (None, 32), "mul", stores_zeros=True)
    tensor = hosted.sample(format, (8, 64))
    tensor.global_scale, tensor.zeros[...], tensor.scales[...] = 0.75, [5, 9], [1.7, -0.3]
    out = hosted.unwritten((8, 64), "bfloat16")
    arrays = map(aligned, (tensor.packed().view("i4"), tensor.scales, oracle.pack(tensor.zeros, 4)))
    decode = qview.triton.decoder(scheme_of(format), "bfloat16")
    launch(broadcasts, [out, *arrays], {"DECODE": decode})
    oracle.assert_same_bits(out, tensor.dequantize("bfloat16"))


@triton.jit
def flat(Y, W, S, DECODE: tl.constexpr, WORDS: tl.constexpr, SCALES: tl.constexpr):
    values = DECODE(tl.load(W + tl.arange(0, WORDS)), tl.load(S + tl.arange(0, SCALES)))
    tl.store(Y + tl.arange(0, values.shape[0]), values)


def test_schemes_that_differ_only_in_meaning_share_no_compiled_kernel():
    """Every argument has the same type, so only the decoder can tell Triton's caches apart."""
    entries = hosted.table(16)
    formats = [Format(element, "float16", (32,)) for element in ("int4", "uint4", "float4_e2m1fn")]
    formats += [Format("uint4", "float16", (32,), zero_bias=8)]
    formats += [Format("uint4", "float16", (32,), table=(x, *entries[1:])) for x in (0.0, -0.0)]
    decoders = [qview.triton.decoder(scheme_of(format)) for format in formats]
    for format, decode in zip(formats, decoders, strict=True):
        tensor, out = hosted.sample(format, (512,)), hosted.unwritten(512, "float16")
        arrays = [out, aligned(tensor.packed().view("i4")), aligned(tensor.scales)]
        launch(flat, arrays, {"DECODE": decode, "WORDS": 64, "SCALES": 16})
        oracle.assert_same_bits(out, tensor.dequantize("float16"))


def test_a_launch_finds_the_kernel_of_its_decoder(monkeypatch):
    """Triton's own path from arguments to a kernel, up to where it needs a GPU."""
    gpu = types.SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
    monkeypatch.setattr(triton.runtime.driver, "_active", gpu)
    decoders = [qview.triton.decoder(name) for name in ("mxfp8_e4m3", "mxfp8_e5m2", "mxfp8_e4m3")]
    kernels = [
        flat.warmup(torch.float16, torch.int32, torch.uint8, decode, 8, 1, grid=(1,))
        for decode in decoders
    ]
    assert [re.search(r"f16x2\.(e\dm\d)x2", k.asm["ptx"])[1] for k in kernels[:2]] == [
        "e4m3",
        "e5m2",
    ]
    assert kernels[2] is kernels[0]


@pytest.mark.parametrize("words", [128, 256, 512])
def test_only_the_result_changes_threads(words):
    arrays = [np.zeros(1, dtype) for dtype in ("f2", "i4", "u1")]
    constants = {"DECODE": MXFP4, "WORDS": words, "SCALES": words // 4}
    stages = compile_for(flat, arrays, constants).asm
    assert len(re.findall(r"convert_layout.*x(?:i16|f16),", stages["ttgir"])) <= 1


def test_a_kernel_that_names_a_decoder_has_its_own_key():
    def kernel_around(decode):
        @triton.jit
        def kernel(W, S, Y):
            tl.store(Y + tl.arange(0, 8), decode(tl.load(W + tl.arange(0, 1)), tl.load(S)))

        return kernel

    decoders = [MXFP4, qview.triton.decoder("mxfp4", "bfloat16"), MXFP8]
    assert len({kernel_around(decode).cache_key for decode in decoders}) == 3


@triton.jit
def both(Y4, Y8, W, S):
    words, scale = tl.load(W + tl.arange(0, 4)), tl.load(S)
    tl.store(Y4 + tl.arange(0, 32), MXFP4(words, scale))
    tl.store(Y8 + tl.arange(0, 16), MXFP8(words, scale))


def test_two_decoders_in_one_kernel():
    words = aligned(np.random.default_rng(0).integers(256, size=16, dtype=np.uint8))
    scales = aligned(np.array([125], np.uint8))
    outs = [hosted.unwritten(count, "float16") for count in (32, 16)]
    launch(both, [*outs, words.view("i4"), scales], {})
    for out, format in zip(outs, (FORMATS["mxfp4"], FORMATS["mxfp8_e4m3"]), strict=True):
        codes = oracle.unpack(words, format.bits, out.size)
        tensor = oracle.Tensor(format, codes, scales.view(oracle.dtype_of(format.scale)))
        oracle.assert_same_bits(out, tensor.dequantize("float16"))


def python(program, **environment):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_the_key_is_the_same_in_another_process_and_qview_alone_leaves_triton_out():
    program = "import sys, qview; print('triton' in sys.modules); import qview.triton;"
    done = python(program + "print(qview.triton.decoder('mxfp4').cache_key)")
    assert done.stdout.split() == ["False", MXFP4.cache_key], done.stderr


def cause_of(error):
    while error.__cause__:
        error = error.__cause__
    assert isinstance(error, qview.Error), error
    return str(error)


@pytest.mark.parametrize(
    ("scheme", "word", "scale", "scales", "target", "message"),
    [
        ("mxfp4", "i4", "u1", 1, None, "at least 2 on the last axis for 64 codes in blocks of 32"),
        ("mxfp4", "i4", "u1", 128, None, r"scales: .* at most 64, got \[128\]"),
        ("mxfp4", "i4", "f4", 2, None, "scales: expected integers that hold the bits of f8E8M0FNU"),
        ("mxfp4", "f4", "u1", 2, None, "words: expected integers"),
        ("mxfp6_e2m3", "i4", "u1", 2, None, "pass a tuple of three tensors"),
        ("nvfp4", "i4", "u1", 4, None, "expected scales, global_scale for .*, got scales"),
        (qview.Scheme("int4", 32, "float16"), "i4", "f4", 2, None, "expected fp16, got fp32"),
        ("mxfp4", "i4", "u1", 2, ("cuda", 75, 32), "no decode for sm_75; compile for sm_80"),
        ("mxfp4", "i4", "u1", 2, ("hip", "gfx942", 64), "hip backend for gfx942.*qview-to-linalg"),
    ],
)
def test_refused_calls(scheme, word, scale, scales, target, message):
    arrays = [np.zeros(1, dtype) for dtype in ("f2", word, scale)]
    constants = {"DECODE": qview.triton.decoder(scheme), "WORDS": 8, "SCALES": scales}
    with pytest.raises(triton.CompilationError) as caught:
        compile_for(flat, arrays, constants, target=target and GPUTarget(*target))
    assert re.search(message, cause_of(caught.value))


@pytest.mark.parametrize(
    ("name", "message"),
    [("gptq_block_of_5", "expected codes beside a zero_bias"), ("int4", "got scales, zeros")],
)
def test_refused_float_zero_points(name, message):
    with pytest.raises(triton.CompilationError) as caught:
        check(hosted.WithFloatZeros.sample(name, "float16"), "float16")
    assert message in cause_of(caught.value)


def test_refused_decoders():
    with pytest.raises(qview.ArgumentError, match="got 'mxfp5'"):
        qview.triton.decoder("mxfp5")
    with pytest.raises(qview.ArgumentError, match="got float64; decode to float32"):
        qview.triton.decoder("mxfp4", np.float64)
    done = python("import qview.triton; qview.triton.decoder('mxfp4')", TRITON_INTERPRET="1")
    assert "interpreter runs no PTX" in done.stderr


@pytest.mark.parametrize("name", ["mxfp6_e2m3", "mxfp6_e3m2", "mxfp4"])
def test_the_examples_matmul(name):
    linear = runpy.run_path(str(EXAMPLE))["linear"]
    random, format = np.random.default_rng(0), FORMATS[name]
    codes = random.integers(2**format.bits, size=(128, 384), dtype=np.uint8)
    scales = random.integers(120, 130, (128, 12), np.uint8).view(oracle.dtype_of(format.scale))
    tensor = oracle.Tensor(format, codes, scales)
    w = qview.QuantizedTensor(tensor.packed(), scales, name, tensor.shape)
    x = random.normal(size=(19, 384)).astype(np.float16)
    oracle.assert_product(linear(x, w), x, tensor.dequantize("float32"))
    with pytest.raises(ValueError, match="expected 256 columns"):
        linear(x[:, :256], w)


def test_the_example_runs(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert re.findall(r"^\w+", capsys.readouterr().out, re.M) == ["mxfp6_e2m3", "mxfp4"]


def test_the_manual(tmp_path):
    page = (ROOT / "docs/triton.md").read_text()
    script = tmp_path / "manual.py"
    script.write_text("\n".join(re.findall(r"^```py\n(.*?)^```$", page, re.M | re.S)))
    kernels = runpy.run_path(str(script))
    assert triton.__version__ in page
    for name, kernel in (("mxfp4", "expand_fp4"), ("mxfp6_e2m3", "expand_fp6")):
        tensor, out = hosted.sample(FORMATS[name], (8192,)), hosted.unwritten(8192, "bfloat16")
        arrays = [aligned(tensor.packed().view("i4")), aligned(tensor.scales.view("u1")), out]
        launch(kernels[kernel], arrays, {}, grid=2)
        oracle.assert_same_bits(out, tensor.dequantize("bfloat16"))
