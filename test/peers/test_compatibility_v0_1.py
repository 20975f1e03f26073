"""Uses each public name and keyword of `qview.torch` and `qview.triton` in version 0.1.

Later releases pass it unchanged. test/compatibility/v0.1 has the rest of that release.
"""

from pathlib import Path

import numpy as np
import oracle
import pytest
import qview
import qview.torch as qt
import qview.triton
import safetensors.torch
import torch
import triton
import triton.language as tl
from compatibility.signatures import find_broken
from triton.backends.compiler import GPUTarget

FROZEN = Path(__file__).parents[1] / "compatibility/v0.1"
# Small integers, which MXFP4 and every sum hold exactly.
WEIGHTS = torch.arange(8 * 32.0).view(8, 32) % 9 - 4
BIAS, X = torch.arange(8.0), torch.arange(3 * 32.0).view(3, 32) % 5 - 2
Y = X @ WEIGHTS.T + BIAS
W = qview.quantize(WEIGHTS, "mxfp4")


@pytest.mark.parametrize("package", [qt, qview.triton])
def test_signatures(package):
    assert find_broken(FROZEN / "signatures.txt", package.__name__) == []


def test_ops():
    buffers, description = qt.flatten(w=W)
    weight = {"buffers": buffers, "description": description}
    for ops in qt, torch.ops.qview:
        assert torch.equal(ops.linear(x=X, **weight, bias=BIAS), Y)
        assert torch.equal(ops.linear(X, buffers, description), Y - BIAS)
        assert torch.equal(ops.dequantize(**weight, dtype=torch.float16), WEIGHTS.half())
        assert torch.equal(ops.dequantize(buffers, description, torch.float32), WEIGHTS)


def test_a_layer():
    layer = qt.QuantizedLinear(weight=W, bias=BIAS)
    assert (layer.out_features, layer.in_features) == layer.weight.shape == (8, 32)
    assert (layer.weight.dtype, layer.weight.device) == (X.dtype, X.device)
    assert isinstance(layer.weight, qview.QuantizedTensor) and torch.equal(layer.bias, BIAS)
    assert torch.equal(layer(X), Y)


def test_a_stored_state():
    """Version 0.1 saved it, from the layer of the last test. Never write it again."""
    layer = qt.QuantizedLinear(qview.quantize(torch.zeros(8, 32), "mxfp4"), torch.zeros(8))
    layer.load_state_dict(safetensors.torch.load_file(FROZEN / "Inputs/python/layer.safetensors"))
    assert torch.equal(layer(X), Y)


def test_convert():
    model = torch.nn.Sequential(torch.nn.Linear(32, 8), torch.nn.Linear(8, 8))
    options = {"skip": ["1"], "head": True, "repack": torch.float16, "conv1d": "out_in"}
    source = model.state_dict() | {"0.weight": W, "0.bias": BIAS}
    assert qt.convert(model=model, source=source, **options) == ["0"]
    assert torch.equal(model[0](X), Y)
    assert qt.convert(model, "mxfp4") == ["1"] and isinstance(model[1], qt.QuantizedLinear)


def test_parallel_layers(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/meeting", world_size=1, rank=0)
    try:
        group = torch.distributed.group.WORLD
        for kind in qt.ColumnParallelLinear, qt.RowParallelLinear:
            layer = kind(weight=W, bias=BIAS, group=group, repack=torch.float16)
            assert isinstance(layer, qt.QuantizedLinear) and layer.group is group
            assert torch.equal(layer(X), Y)
    finally:
        torch.distributed.destroy_process_group()


SCALES = qview.Scheme("uint8", None, stores_zeros=True, offset="float32")
SCHEME = qview.Scheme("uint4", None, SCALES, global_op="mul", stores_zeros=True, offset="float32")
decode = qview.triton.decoder(scheme=SCHEME, dtype="float32")


@triton.jit
def expand(words_pointer, out):
    words = tl.load(words_pointer + tl.arange(0, 32))
    by_position = decode(words, 5, 2.0, 3, 100.0, 0.5, 1, 0.25)
    by_name = decode(
        words=words,
        scales=5,
        global_scale=2.0,
        zeros=3,
        offsets=100.0,
        scale_scales=0.5,
        scale_zeros=1,
        scale_offsets=0.25,
    )
    tl.store(out + tl.arange(0, 256), by_position)
    tl.store(out + 256 + tl.arange(0, 256), by_name)


def test_a_decoder():
    source = triton.compiler.ASTSource(expand, {"words_pointer": "*i32", "out": "*fp32"})
    compiled = triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 1})
    codes, out = np.arange(256, dtype=np.uint8) % 16, np.empty((2, 256), np.float32)
    arguments = [oracle.pack(codes, 4), out, None, None]
    qview.simulate(compiled.asm["ptx"], "expand", arguments, shared_bytes=compiled.metadata.shared)
    assert (out == (codes - 3.0) * ((5 - 1) * 0.5 + 0.25) * 2 + 100).all()
