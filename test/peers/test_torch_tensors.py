"""torch tensors go in, and torch tensors come out."""

import numpy as np
import oracle
import pytest
import qview
import torch

X = torch.randn(8, 96, generator=torch.Generator().manual_seed(0))
EXPECTED = oracle.quantize_mx(X.numpy(), oracle.FORMATS["mxfp4"])
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


def assert_is_the_expected(result, dtype):
    assert result.dtype == getattr(torch, dtype)
    expected = EXPECTED.dequantize(dtype).astype(np.float32)
    oracle.assert_same_bits(result.float().cpu().numpy(), expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_parameter_in_and_a_tensor_out(device, dtype):
    w = qview.quantize(torch.nn.Parameter(X.to(device)), "mxfp4")
    result = w.dequantize(getattr(torch, dtype))
    assert (w.values.dtype, w.scales.dtype) == (torch.uint8, torch.float8_e8m0fnu)
    assert {w.values.device.type, w.scales.device.type, result.device.type} == {device}
    assert_is_the_expected(result, dtype)


def test_bfloat16_weights_with_strides(device):
    x = X.to(device, torch.bfloat16).T
    expected = oracle.quantize_nvfp4(x.float().cpu().numpy())
    w = qview.quantize(x, "nvfp4")
    assert w.scales.dtype == torch.float8_e4m3fn
    np.testing.assert_array_equal(w.values.cpu().numpy(), expected.packed())


def test_torchs_packed_fp4_and_an_out_with_strides(device):
    values = torch.from_numpy(EXPECTED.packed()).to(device).view(torch.float4_e2m1fn_x2)
    scales = torch.from_numpy(EXPECTED.scales.view(np.uint8)).to(device)
    whole = torch.zeros(8, 200, dtype=torch.bfloat16, device=device)
    qview.QuantizedTensor(values, scales, "mxfp4", X.shape).dequantize(out=whole[:, 8:104])
    assert_is_the_expected(whole[:, 8:104], "bfloat16")
    assert not whole[:, :8].any() and not whole[:, 104:].any()


def test_a_launch_reads_the_tensors_present_storage(device):
    codes = torch.tensor([1, 2], dtype=torch.int8, device=device)
    w = qview.QuantizedTensor(codes, None, qview.Scheme("int8"), 2, whole_scale=2.0)
    codes.set_(torch.tensor([5, 6], dtype=torch.int8, device=device))
    assert w.dequantize().tolist() == [10, 12]


def test_tensor_map_load(device):
    x = X.to(device, torch.bfloat16)
    tile = qview.TensorMap.tiled(x, box=(4, 16)).load((2, 32))
    assert torch.equal(tile, x[2:6, 32:48])


def test_empty_tensors(device):
    assert qview.quantize(X[:0].to(device), "mxfp4").dequantize().shape == (0, 96)


@needs_gpu
def test_a_cuda_graph_captures_a_launch():
    """Capture takes only the current stream's work, and fails on any synchronization."""
    w = qview.quantize(X.cuda(), "mxfp4")
    out = w.dequantize("float16")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        w.dequantize(out=out)
    out.zero_()
    graph.replay()
    assert_is_the_expected(out, "float16")


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (X.to("meta"), "array: expected a tensor on cpu or cuda, got one on meta"),
        (X.to_sparse(), "array: .*storage"),
        (X.to(torch.complex64), "array: expected integers or floats, got dtype complex64"),
        (X.to(torch.complex64).conj().imag, "array: .*pending negation"),
    ],
)
def test_refusals(tensor, message):
    with pytest.raises(qview.ArgumentError, match=message):
        qview.quantize(tensor, "mxfp4")
