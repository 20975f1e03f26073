"""Each format against its description in the oracle, and GGUF against its library."""

import mmap
import os

import gguf
import numpy as np
import oracle
import pytest
import qview
from load_support import write_gguf, write_model
from oracle.formats import SAMPLES, Sample, compressed, compressed_packed, swizzle

GGUF_TYPES = ["Q4_0", "Q4_1", "Q8_0", "MXFP4", "IQ4_NL"]
# A matmul takes seconds to compile for each format, so most are left to `make test-thorough`.
THOROUGH = bool(os.environ.get("QVIEW_TEST_THOROUGH"))
MULTIPLIED = ["gpt-oss mxfp4", "gptq-v1 int4", "awq int4", "bitsandbytes nf4 nested"]


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def check_linear(w, values):
    x = np.random.default_rng(1).standard_normal((3, w.shape[-1])).astype(np.float16)
    if len(w.shape) == 2:
        oracle.assert_product(qview.linear(x, w), x, values)
    else:
        y = qview.linear(x, w, expert_offsets=[0, 1, 3])
        oracle.assert_product(y[:1], x[:1], values[0])
        oracle.assert_product(y[1:], x[1:], values[1])


@pytest.mark.parametrize(
    "title",
    [title for title in SAMPLES if title.startswith(("gpt-oss", "quark", "fp8"))]
    + ["torchao mxfp4", "modelopt nvfp4", "compressed-tensors nvfp4", "compressed-tensors int4"],
)
def test_dense_bytes_need_no_layout(title, tmp_path):
    """Only tensors without one get the fastest matmul."""
    sample = SAMPLES[title]()
    assert "layout" not in qview.load(write_model(tmp_path, sample))[sample.name].mlir_type()


def gguf_sample(kind, shape):
    kind, random = gguf.GGMLQuantizationType[kind], np.random.default_rng(0)
    if kind.name == "IQ4_NL":
        blocks = (*shape[:-1], shape[-1] // 32)
        scales = random.standard_normal((*blocks, 1)).astype(np.float16).view(np.uint8)
        codes = random.integers(0, 256, (*blocks, 16), np.uint8)
        data = np.concatenate([scales, codes], -1).reshape(*shape[:-1], -1)
    else:
        data = gguf.quantize(random.standard_normal(shape, np.float32), kind)
    return data, gguf.dequantize(data, kind)


@pytest.mark.parametrize("title", SAMPLES)
def test_values(title, tmp_path):
    sample = SAMPLES[title]()
    tensors = qview.load(write_model(tmp_path, sample))
    assert not tensors.unsupported
    assert set(tensors) == {sample.name, "norm.weight"}
    assert tensors.formats == {sample.name: title.partition(",")[0]}
    w = tensors[sample.name]
    oracle.assert_same_bits(w.dequantize(), sample.values)
    assert is_mapped(w.values)
    assert is_mapped(w.scales.values if "nested" in title else w.scales)
    assert w.zeros is None or is_mapped(w.zeros) != ("borrows" in title)


@pytest.mark.parametrize(("bits", "columns"), [(4, 76), (8, 75)])
def test_rows_of_whole_bytes_are_padded_to_words(bits, columns, tmp_path):
    sample = compressed_packed(bits, symmetric=True, shape=(5, columns))
    w = qview.load(write_model(tmp_path, sample))[sample.name]
    oracle.assert_same_bits(w.dequantize(), sample.values)


def test_swizzled_scales_with_two_tiles_down_and_three_across(tmp_path):
    random = np.random.default_rng(0)
    sizes = np.exp2(random.integers(-8, 8, (130, 9))).repeat(32, 1)
    tensor = oracle.quantize_mx(sizes * random.normal(size=sizes.shape), oracle.FORMATS["mxfp4"])
    arrays = {"layer.weight_packed": tensor.packed(), "layer.weight_scale": swizzle(tensor.scales)}
    config = compressed(type="float", num_bits=4, group_size=32) | {"is_swizzled_scales": True}
    w = qview.load(write_model(tmp_path, Sample(arrays, config, None)))["layer.weight"]
    oracle.assert_same_bits(w.dequantize(), tensor.dequantize("float32"))


@pytest.mark.parametrize("title", SAMPLES if THOROUGH else MULTIPLIED)
def test_linear(title, tmp_path):
    sample = SAMPLES[title]()
    check_linear(qview.load(write_model(tmp_path, sample))[sample.name], sample.values)


@pytest.mark.parametrize("kind", GGUF_TYPES)
def test_gguf(kind, tmp_path):
    """Rows of three records end within a word."""
    shapes = {"matrix": (13, 96), "experts": (2, 3, 64), "row": (96,)}
    samples = {name: gguf_sample(kind, shape) for name, shape in shapes.items()}
    file = write_gguf(tmp_path / "m.gguf", {name: (s[0], kind) for name, s in samples.items()})
    tensors = qview.load(file)
    assert tensors.formats == dict.fromkeys(shapes, f"gguf {kind}")
    for name, (data, values) in samples.items():
        oracle.assert_same_bits(tensors[name].dequantize(), values, name)
        assert is_mapped(tensors[name].values)
        assert tensors[name].nbytes == data.nbytes
    if THOROUGH or kind == "Q4_0":
        check_linear(tensors["matrix"], samples["matrix"][1])


def test_gguf_mxfp4_follows_ocp_where_the_library_does_not(tmp_path):
    data = np.uint8([[127, *[0x18] * 16], [255, *[0x10] * 16]])
    values = qview.load(write_gguf(tmp_path / "m.gguf", {"w": (data, "MXFP4")}))["w"].dequantize()
    oracle.assert_same_bits(values, np.float32([[-0.0, 0.5], [np.nan, np.nan]]).repeat(16, 1))
