"""Offsets past 32 bits. The buffers are gigabytes of pages that nothing touches."""

import mmap

import numpy as np
import oracle
import pytest
import qview
from harness import BLOCK, DEFAULT, Read, View, argument, random_tensor, simulator_only, unwritten
from harness.dequantize import Dequantizer
from oracle import FORMATS, Format

pytestmark = simulator_only


def untouched(shape, dtype):
    dtype = np.dtype(dtype)
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    pages = mmap.mmap(-1, int(np.prod(shape)) * dtype.itemsize, flags)
    return np.frombuffer(pages, dtype).reshape(shape)


def ending_in(tail, shape):
    """A tensor of zeros, but for its last row, which is `tail`."""
    format = tail.format
    values = untouched((*shape[:-1], shape[-1] * format.bits // 8), np.uint8)
    scales = untouched(format.scale_shape(shape), tail.scales.dtype)
    values.reshape(-1)[-tail.packed().size :] = tail.packed().ravel()
    scales.reshape(-1)[-tail.scales.size :] = tail.scales.ravel()
    scheme = qview.Scheme(format.element, format.block, format.scale, global_op=format.global_op)
    return qview.QuantizedTensor(values, scales, scheme, shape, tail.global_scale)


@pytest.mark.parametrize(
    ("format", "shape"),
    [
        (FORMATS["mxfp4"], (65537, 32768)),
        (FORMATS["mxfp6_e2m3"], (2**33 + 2**15,)),
        (Format("int8", "float32", (2,)), (2**17 + 1, 2**15)),
        (Format("int2", "float8_e8m0fnu", (3,)), (3 * 2**32 + 3 * 2**10,)),
    ],
    ids=["2^31 elements", "2^32 bytes", "2^33 bytes of scales", "2^32 scales"],
)
@pytest.mark.parametrize("static", [False, True], ids=["dynamic", "static"])
def test_reads_at_the_end(format, shape, static):
    view = View(format, shape=shape if static else (None,) * len(shape))
    reads = [Read(view, 8, "plain", step=8), Read(view, 3, "plain"), Read(view, 8, "checked", 8)]
    kernel = DEFAULT.compile_kernels(*(read.kernel(f"read{i}") for i, read in enumerate(reads)))
    tail = random_tensor(view, (768,))
    weights = ending_in(tail, shape)
    for i, read in enumerate(reads):
        starts = np.arange(BLOCK) % 96 * 8 if read.bounds == "plain" else np.arange(BLOCK) * 8
        table = np.tile(np.array(shape) - 1, (BLOCK, 1))
        table[:, -1] = (shape[-1] - 768 + starts) // read.step
        out = unwritten((BLOCK, read.lanes), "float16")
        kernel.launch(weights, table, BLOCK, out.reshape(-1), grid=1, block=BLOCK, name=f"read{i}")
        oracle.assert_same_bits(out, tail.read(starts[:, None], read.lanes, "float16"), str(read))


def test_output_rows_far_apart():
    view = View(FORMATS["mxfp4"], shape=(None, None))
    dequantizer = Dequantizer(view, layout="strided<[?, 1]>")
    tensor = random_tensor(view, (3, 256))
    out = untouched((3, 2**31 + 64), np.float16)[:, :256]
    dequantizer.kernel.call(argument(tensor, view), out)
    oracle.assert_same_bits(out, tensor.dequantize("float16"))
