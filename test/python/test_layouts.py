"""Transposes, slices, reshapes and packings of a `QuantizedTensor`, against NumPy."""

import numpy as np
import oracle
import pytest
import qview

SHAPE = (6, 90)
ROWS = np.int32([5, 0, 0, 3])
OPERATIONS = {
    "transpose": lambda w: w.T,
    "window": lambda w: w[1:5, 7:50],
    "steps": lambda w: w[::-2, 80:3:-3],
    "row": lambda w: w[-2],
    "column": lambda w: w[..., 33],
    "new axis": lambda w: w[None, :, 100:],
    "reshape": lambda w: w.reshape(4, -1, 5),
    "gather": lambda w: w[ROWS],
    "range": lambda w: w[:, range(9, 2, -3)],
    "chain": lambda w: w.T[3:83].reshape(8, 10, 6).transpose(2, 0, 1)[:, 1::2].T,
}


def sample(name):
    """The oracle's tensor, and the same as a `QuantizedTensor`."""
    values = np.random.default_rng(0).standard_normal(SHAPE) * np.logspace(-2, 2, SHAPE[1])
    tensor = oracle.quantize_mx(values, oracle.FORMATS[name])
    return tensor, qview.QuantizedTensor(tensor.packed(), tensor.scales, name, SHAPE)


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
@pytest.mark.parametrize("name", ["mxfp4", "mxfp6_e3m2"])
def test_a_view_equals_the_operation_on_the_values(name, operation):
    tensor, w = sample(name)
    view, expected = operation(w), operation(tensor.dequantize("float16"))
    assert view.shape == expected.shape and view.values is w.values
    oracle.assert_same_bits(view.dequantize("float16"), np.ascontiguousarray(expected))


def test_windows_share_a_type():
    _, w = sample("mxfp4")
    assert w[1:3, 5:20].mlir_type() == w[2:6, 7:90].mlir_type()


@pytest.mark.parametrize("axis", [0, 1])
def test_quantizing_into_words_along_an_axis(axis):
    tensor, _ = sample("mxfp4")
    values, packing = tensor.dequantize("float32"), qview.Packing.along(axis, SHAPE, 4)
    w = qview.quantize(values, "mxfp4", packing=packing)
    expected = oracle.quantize_mx(values, tensor.format)
    assert w.values.tobytes() == oracle.pack_along(expected.codes, 4, axis).tobytes()
    oracle.assert_same_bits(w.T.dequantize(), values.T.copy())


def test_the_high_nibble_first():
    packing = qview.Packing([(2, -4), 8], offset=4)
    w = qview.QuantizedTensor(np.uint8([0x12, 0x3F]), 1.0, qview.Scheme("int4"), 4, packing=packing)
    assert w.dequantize().tolist() == [1, 2, 3, -1]


def test_a_packing_that_leaves_its_buffer_is_refused():
    w = qview.QuantizedTensor(
        np.zeros(8, np.uint8), 1.0, qview.Scheme("int4"), (2, 8), packing=qview.Packing(40, 4)
    )
    with pytest.raises(qview.ArgumentError, match="values"):
        w.dequantize()


def test_a_packing_does_not_excuse_the_wrong_floats():
    codes, scheme = np.ones(8, np.uint8), qview.Scheme("int8", 4)
    with pytest.raises(qview.ArgumentError, match="scales: expected float32"):
        qview.QuantizedTensor(codes, np.ones(2), scheme, 8, packing={"scales": qview.Packing(32)})


def test_codes_are_not_written_over_each_other():
    with pytest.raises(qview.ArgumentError, match="room for each 8-bit entry"):
        qview.quantize(np.ones(SHAPE), "mxfp8_e4m3", packing=qview.Packing.along(0, SHAPE, 4))


@pytest.mark.parametrize(
    "operation",
    [
        lambda w: w[[[0, 1], [2]]],
        lambda w: w[[True, False]],
        lambda w: w[6],
        lambda w: w[0, 0, 0],
        lambda w: w[np.int32([6])],
        lambda w: w["a"],
        lambda w: w[::0],
        lambda w: w.reshape(7, -1),
        lambda w: w.reshape(1, 1, 1, 1, 6, 90),
        lambda w: w.transpose(0, 0),
    ],
)
def test_refusals(operation):
    with pytest.raises((qview.ArgumentError, IndexError)):
        operation(sample("mxfp4")[1])
