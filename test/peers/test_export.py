"""compressed-tensors, and transformers through it, open what `qview.save` exports."""

import json
import subprocess
import sys

import numpy as np
import oracle
import pytest
import qview
import safetensors.torch
import torch
import transformers
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationConfig
from qview._cli.main import main

# The rows fill no whole word of zero points.
DATA = np.random.default_rng(0).normal(0.01, 0.05, (21, 256)).astype(np.float32)
DIVIDED = qview.Scheme("float4_e2m1fn", 16, "float8_e4m3fn", global_op="div")


def as_gptq():
    packing = {"values": qview.Packing.along(0, (16, 256), 4), "scales": qview.Packing(32, 512)}
    packing["zeros"] = qview.Packing(4, 64)
    return qview.quantize(DATA[:16], qview.Scheme("uint4", 64), packing=packing)


TENSORS = {
    "mxfp4": lambda: qview.quantize(DATA, "mxfp4"),
    "repacked": lambda: qview.quantize(torch.from_numpy(DATA), "mxfp4").repack(),
    "nvfp4": lambda: qview.quantize(DATA, DIVIDED),
    "int4": lambda: qview.quantize(DATA, qview.Scheme("int4", (1, 128), "float16")),
    "int4 rows": lambda: qview.quantize(DATA[:, :251], qview.Scheme("int4", (1, None), "bfloat16")),
    "int4 zeros": lambda: qview.quantize(DATA, qview.Scheme("int4", 32, stores_zeros=True)),
    "uint4": lambda: qview.quantize(DATA, qview.Scheme("uint4", 128)),
    "uint4 less 8": lambda: qview.quantize(DATA, qview.Scheme("uint4", 64, zero_bias=8)),
    "uint4 less 7": lambda: qview.quantize(DATA, qview.Scheme("uint4", 64, zero_bias=7)),
    "packed as GPTQ": as_gptq,
}


def decompress(folder, layer):
    config = json.loads((folder / "config.json").read_text())["quantization_config"]
    groups = QuantizationConfig.model_validate(config).config_groups.values()
    (scheme,) = (group for group in groups if layer in group.targets)
    stored = safetensors.torch.load_file(folder / "model.safetensors")
    own = {k.removeprefix(f"{layer}."): v for k, v in stored.items() if k.startswith(f"{layer}.")}
    return BaseCompressor.get_value_from_registry(scheme.format).decompress(own, scheme)["weight"]


def assert_same_bits(theirs, w):
    ours = torch.empty_like(theirs)
    w.dequantize(out=ours)
    oracle.assert_same_bits(theirs.float().numpy(), ours.float().numpy())


@pytest.mark.parametrize("kind", TENSORS)
def test_the_library_decompresses_the_same_bits(kind, tmp_path):
    w = TENSORS[kind]()
    qview.save(tmp_path, {"up.weight": w}, format="compressed-tensors")
    theirs = decompress(tmp_path, "up")
    assert_same_bits(theirs, w)

    loaded = qview.load(tmp_path)
    oracle.assert_same_bits(loaded["up.weight"].dequantize(), np.asarray(w.dequantize()))
    qview.save(tmp_path, loaded, format="compressed-tensors")
    assert torch.equal(decompress(tmp_path, "up"), theirs)


def test_a_multiplier_becomes_a_divisor(tmp_path):
    w = qview.quantize(DATA, "nvfp4")
    qview.save(tmp_path, {"up.weight": w}, format="compressed-tensors")
    loaded = qview.load(tmp_path)["up.weight"]
    assert_same_bits(decompress(tmp_path, "up"), loaded)
    # A rounding each for the reciprocal, and on both sides for the scale and the product.
    np.testing.assert_allclose(loaded.dequantize(), w.dequantize(), rtol=5 * 2.0**-24)


def test_torch_tensors_are_saved_in_our_own_format(tmp_path):
    floats = torch.from_numpy(DATA)
    w = qview.quantize(floats, "mxfp4")
    codes = w.values.view(torch.float4_e2m1fn_x2)
    arrays = {"p": torch.nn.Parameter(floats.bfloat16()), "t": floats.T[::2], "n": torch.tensor(3)}
    tensors = arrays | {"w": qview.QuantizedTensor(codes, w.scales, "mxfp4", w.shape)}
    qview.save(tmp_path / "w.safetensors", tensors)
    stored = safetensors.torch.load_file(tmp_path / "w.safetensors")
    for name, tensor in arrays.items():
        assert stored[name].dtype == tensor.dtype and torch.equal(stored[name], tensor)
    expected = oracle.quantize_mx(DATA, oracle.FORMATS["mxfp4"]).dequantize("float32")
    oracle.assert_same_bits(qview.load(tmp_path / "w.safetensors")["w"].dequantize(), expected)


@pytest.fixture
def llama(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=96,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=1,
        num_attention_heads=2,
        tie_word_embeddings=True,
    )
    transformers.LlamaForCausalLM(config).bfloat16().save_pretrained("llama")


# transformers needs accelerate for this, which is among the makers' libraries. They stay out of
# this process, since it changes its ways when it finds them.
RUN_MODELS = """
import sys
sys.path.append(f"{sys.prefix}/makers")
import torch, transformers
for folder in sys.argv[1:]:
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="auto")
    logits = model(torch.arange(12)[None]).logits.detach().float()
    logits.numpy().tofile(f"{folder}/logits")
"""


def test_transformers_runs_exported_models(llama):
    def export(line):
        assert main(f"quantize {line} --format=compressed-tensors --shard-size=50kB".split()) == 0

    names = ["mxfp4", "nvfp4", "int4", "uint4:32"]
    for name in names:
        export(f"llama {name} -s {name}")
    export("llama half -s mxfp4 --only=mlp")
    export("half mixed -s int4:row")
    names.append("mixed")
    for name in names:
        assert len(qview.load(name).formats) == 7
        assert main(["dequantize", name, f"{name}-floats"]) == 0
    folders = ["llama", *names, *(f"{name}-floats" for name in names)]
    subprocess.run([sys.executable, "-c", RUN_MODELS, *folders], check=True)
    logits = {folder: np.fromfile(f"{folder}/logits", np.float32) for folder in folders}
    for name in names:
        assert np.isfinite(logits[name]).all() and (logits[name] != logits["llama"]).any()
        oracle.assert_same_bits(logits[name], logits[f"{name}-floats"], name)


def test_small_float16_weights_get_a_divisor_that_float16_holds(tmp_path):
    source, small = tmp_path / "w.safetensors", (DATA / 20).astype(np.float16)
    qview.save(source, {"up.weight": small})
    options = ["-s", "nvfp4", "--format=compressed-tensors"]
    assert main(["quantize", str(source), str(tmp_path / "out"), *options]) == 0
    divisor = qview.load(tmp_path / "out")["up.weight"].global_scale
    assert np.float16(divisor) == divisor < 2688 / float(np.abs(small).max())
    error = decompress(tmp_path / "out", "up").float().numpy() - small
    assert np.linalg.norm(error) < 0.11 * np.linalg.norm(small.astype(np.float32))


def test_transformers_refuses_our_own_format(llama):
    assert main(["quantize", "llama", "own", "-s", "mxfp4"]) == 0
    with pytest.raises(ValueError, match="metadata"):
        transformers.AutoModelForCausalLM.from_pretrained("own")
