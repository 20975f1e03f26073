"""The custom ops and `QuantizedLinear`, against the oracle and torch's own checks."""

import contextlib
import copy
import gc
import io
import multiprocessing
import os
import runpy
import sys
from concurrent.futures import ProcessPoolExecutor

import idle_gpu
import numpy as np
import oracle
import pytest
import qview
import qview.torch as qt
import safetensors.torch
import torch
from torch.multiprocessing.reductions import StorageWeakRef

GENERATOR = torch.Generator().manual_seed(0)
W, OTHER = torch.randn(2, 48, 128, generator=GENERATOR)
X, BIAS = torch.randn(2, 3, 128, generator=GENERATOR), torch.randn(48, generator=GENERATOR)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def values_of(weights):
    return oracle.quantize_nvfp4(weights.numpy()).dequantize("float32")


def make_layer(weights=W):
    return qt.QuantizedLinear(qview.quantize(weights, "nvfp4"), BIAS.clone())


def assert_product(y, x=X, weights=W, bias=BIAS):
    y, x, bias = (tensor.detach().cpu() for tensor in (y, x, bias))
    assert y.shape[:-1] == x.shape[:-1] and y.dtype == x.dtype
    oracle.assert_product(
        y.flatten(0, -2).numpy(), x.flatten(0, -2).numpy(), values_of(weights), bias.numpy()
    )


def test_opcheck():
    buffers, description = qt.flatten(qview.quantize(W, "nvfp4"))
    x, bias = X.clone().requires_grad_(), BIAS.clone().requires_grad_()
    results = [
        torch.library.opcheck(qt.linear, (x, buffers, description, bias)),
        torch.library.opcheck(qt.linear, (X[0].clone().requires_grad_(), buffers, description)),
        torch.library.opcheck(qt.dequantize, (buffers, description, torch.bfloat16)),
    ]
    assert {verdict for result in results for verdict in result.values()} == {"SUCCESS"}


def test_dequantize_numpy_arrays_and_a_view():
    buffers, description = qt.flatten(qview.quantize(W.numpy(), "nvfp4").T[[5, 1, 5]])
    found = torch.ops.qview.dequantize(buffers, description, torch.float32)
    oracle.assert_same_bits(found.numpy(), values_of(W).T[[5, 1, 5]])


def test_gradients():
    layer, x = make_layer().requires_grad_(), X.clone().requires_grad_()
    upstream = torch.randn(2, 3, 48, generator=GENERATOR)
    layer(x).backward(upstream)
    torch.testing.assert_close(x.grad, upstream @ torch.from_numpy(values_of(W)))
    torch.testing.assert_close(layer.bias.grad, upstream.sum((0, 1)))


def test_compile_makes_one_graph_for_all_batch_sizes():
    compiled = torch.compile(make_layer(), fullgraph=True, dynamic=True)
    assert_product(compiled(X))
    with torch.compiler.set_stance("fail_on_recompile"):
        longer = torch.randn(4, 5, 128, generator=GENERATOR)
        assert_product(compiled(longer), longer)


def test_export():
    program = torch.export.export(make_layer(), (X,))
    assert torch.ops.qview.linear.default in [node.target for node in program.graph.nodes]
    assert_product(program.module()(X))


def test_a_tensor_is_built_once_and_freed_with_its_layer(monkeypatch):
    layer, built = make_layer(), []
    unflatten = qview._state.unflatten
    monkeypatch.setattr(qview._state, "unflatten", lambda *a: built.append(1) or unflatten(*a))
    for mode in torch.inference_mode, torch.no_grad, torch.enable_grad:
        with mode():
            assert_product(layer(X))
    assert len(built) == 1
    storage = StorageWeakRef(layer.values.untyped_storage())
    del layer
    gc.collect()
    assert storage.expired()


def test_casts_leave_the_weight_alone():
    scheme = qview.Scheme("uint4", 32, "float32", offset="float32")
    w = qview.quantize(W, scheme)
    layer = qt.QuantizedLinear(w, BIAS).to(torch.bfloat16).half()
    assert layer.bias.dtype == torch.float16
    assert torch.equal(layer.weight.dequantize(), w.dequantize())
    assert_product(make_layer().half()(X.half()), X.half(), bias=BIAS.half())


def test_the_weight_has_the_dtype_and_device_that_floats_would():
    layer = qt.QuantizedLinear(qview.quantize(W, "nvfp4"))
    assert (layer.weight.dtype, layer.weight.device) == (torch.float32, torch.device("cpu"))
    assert layer.half().weight.dtype == torch.float16
    model = torch.nn.Sequential(torch.nn.Linear(128, 48, bias=False, dtype=torch.bfloat16))
    qt.convert(model, "mxfp4")
    assert model(X.to(model[0].weight.device, model[0].weight.dtype)).dtype == torch.bfloat16


def test_buffers_follow_the_device():
    layer = make_layer().to("meta")
    assert {buffer.device.type for buffer in layer.buffers()} == {"meta"}
    assert layer(X.to("meta")).shape == (2, 3, 48)
    layer.to_empty(device="cpu").load_state_dict(make_layer().state_dict())
    assert_product(layer(X))


def through_pickle(state):
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def through_safetensors(state):
    return safetensors.torch.load(safetensors.torch.save(state))


@pytest.mark.parametrize("assign", [False, True])
@pytest.mark.parametrize("carry", [through_pickle, through_safetensors])
def test_state_replaces_a_weight_that_has_run(carry, assign):
    layer = make_layer(3 * OTHER)
    assert_product(layer(X), weights=3 * OTHER)
    layer.load_state_dict(carry(make_layer().state_dict()), assign=assign)
    assert_product(layer(X))


def test_state_replaces_indices():
    w = qview.quantize(W, "nvfp4")
    layer = qt.QuantizedLinear(w[[0, 1]])
    assert layer.weight.shape == (2, 128)
    layer.load_state_dict(qt.QuantizedLinear(w[[7, 3]]).state_dict())
    oracle.assert_same_bits(layer.weight.dequantize().numpy(), values_of(W)[[7, 3]])


def test_a_state_that_does_not_fit_changes_nothing():
    layer, state = make_layer(), make_layer(OTHER).state_dict()
    for wrong, message in [
        (qt.QuantizedLinear(qview.quantize(W, "mxfp4")).state_dict(), "'scales': 384.*: 192"),
        ({"values": state["values"]}, "lacks.*scales"),
        (state | {"scales": state["scales"].half()}, "flat uint8"),
        (state | {"_extra_state": state["values"]}, "description"),
        (state | {"_extra_state": torch.tensor([*b'{"version": 2}']).byte()}, "2.*upgrade QView"),
    ]:
        with pytest.raises(qview.ArgumentError, match=message):
            layer.load_state_dict(wrong, strict=False)
    assert_product(layer(X))


def test_a_deep_copy_has_its_own_buffers():
    layer = make_layer()
    layer(X)
    twin = copy.deepcopy(layer)
    layer.values.zero_()
    assert_product(twin(X))
    assert torch.equal(layer(X), BIAS.expand(2, 3, 48))


def test_records_of_codes_and_scales_are_held_once():
    records = np.tile(np.uint8([127, *[0x22] * 16]), (4, 1))
    packing = {"values": qview.Packing(136, 4, offset=8), "scales": qview.Packing(136, 136)}
    records.flags.writeable = False
    w = qview.QuantizedTensor(records, records, "mxfp4", (4, 32), packing=packing)
    layer = qt.QuantizedLinear(w)
    assert [len(buffer) for buffer in layer.buffers()] == [records.size]
    assert torch.equal(layer.weight.dequantize(), torch.ones(4, 32))


def test_an_empty_batch():
    assert make_layer()(X[:0]).shape == (0, 3, 48)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_layer()(X[..., :64]), r"\(2, 3, 64\) and \(48, 128\)"),
        (lambda: make_layer()(X.double()), "float64"),
        (lambda: make_layer()(X.to("meta")), "weights: expected the device of x"),
        (lambda: make_layer().type(torch.float32)(X), "flat uint8"),
        (lambda: qt.QuantizedLinear(W), "weight: expected a QuantizedTensor"),
        (lambda: qt.QuantizedLinear(make_layer().weight, BIAS[1:]), r"\(48,\), got \(47,\)"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(qview.ArgumentError, match=message):
        call()


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="needs PyTorch: pip install torch"):
        runpy.run_path(qt.__file__)


def launch_on_an_idle_gpu():
    # Few rows and a long K, so that K is split and needs a workspace.
    w = qview.quantize(torch.ones(16, 8192), "nvfp4", device="sim")
    layer, x = qt.QuantizedLinear(w, torch.ones(16)), torch.ones(1, 8192, dtype=torch.float16)
    os.environ.pop("QVIEW_DEVICE", None)
    notes = idle_gpu.install()
    torch.Tensor.is_cuda, torch.Tensor.get_device = True, lambda tensor: 0
    layer(x)
    assert notes.launches > 0 and (notes.transfers, notes.stream) == (0, idle_gpu.STREAM)
    # Without a workspace the runtime allocates one, and this driver gives it a null address.
    with contextlib.suppress(qview.ArgumentError):
        qview.linear(x, layer.weight)
    assert notes.transfers > 0, "this product needs no workspace, so it tests nothing"


@pytest.mark.skipif(torch.cuda.is_available(), reason="a real driver is loaded")
def test_a_call_asks_the_driver_for_no_memory_copy_or_wait():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(launch_on_an_idle_gpu).result()


@needs_gpu
def test_cuda_graph():
    layer, x = make_layer().cuda(), torch.zeros_like(X, device="cuda")
    layer(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = layer(x)
    for batch in X, -2 * X:
        x.copy_(batch)
        graph.replay()
        assert_product(y, batch)
