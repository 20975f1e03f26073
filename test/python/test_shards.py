"""A shard has the values of its slice, in buffers that hold nothing else."""

import os
import subprocess
import sys

import numpy as np
import oracle
import pytest
import qview
from qview import Packing, QuantizedTensor, Scheme
from qview._shards import shard
from qview._state import flatten

RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(32, 256)).astype(np.float32)
N, K = DATA.shape


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """One for the whole file, since many of its tensors have the same type."""
    monkeypatch.setenv("QVIEW_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "shard-kernels"))


def wrap(reference, scheme, values=None, scales=None, **others):
    values = reference.packed() if values is None else values
    scales = reference.scales if scales is None else scales
    w = QuantizedTensor(values, scales, scheme, reference.shape, reference.global_scale, **others)
    return w, reference.dequantize("float32")


def mx(name="mxfp4", data=DATA):
    return wrap(oracle.quantize_mx(data, oracle.FORMATS[name]), name)


def nvfp4():
    reference = oracle.quantize_nvfp4(DATA)
    reference.global_scale = np.array(reference.global_scale, np.float32)
    return wrap(reference, "nvfp4")


def asymmetric(element, block, data=DATA):
    return oracle.quantize_min_max(data, oracle.Format(element, "float16", block, None, True))


def per_row():
    """Half of a row is 7 codes, so the second shard starts inside a byte."""
    reference = asymmetric("uint2", (1, None), DATA[:, :14])
    scheme = Scheme("uint2", (1, None), "float16")
    return wrap(reference, scheme, zeros=oracle.pack(reference.zeros, 2))


def tiles():
    """The second shard's zero points start inside a byte."""
    reference = asymmetric("uint4", (16, 128))
    return wrap(
        reference, Scheme("uint4", (16, 128), "float16"), zeros=oracle.pack(reference.zeros, 4)
    )


def gptq():
    reference = asymmetric("uint4", (32,))
    packing = {
        "values": Packing(32, [(8, 4), 32 * N]),
        "scales": Packing(16, 16 * N),
        "zeros": Packing(4, 4 * N),
    }
    values = oracle.pack_along(reference.codes.T, 4, 0)
    zeros = oracle.pack_along(reference.zeros.T, 4, 1)
    scheme = Scheme("uint4", 32, "float16")
    return wrap(reference, scheme, values, reference.scales.T.copy(), zeros=zeros, packing=packing)


def records():
    """GGUF's Q4_1: a scale, an offset, and 16 bytes that hold the codes j and j + 16."""
    reference = oracle.quantize_min_max(
        DATA, oracle.Format("uint4", "float16", (32,), offset="float16")
    )
    halves = reference.codes.reshape(N, -1, 2, 16)
    floats = [part[..., None].view(np.uint8) for part in (reference.scales, reference.offsets)]
    data = np.concatenate([*floats, halves[:, :, 0] | halves[:, :, 1] << 4], -1)
    row = 160 * K // 32
    packing = {
        "values": Packing(row, [(16, 8), (2, 4), 160], offset=32),
        "scales": Packing(row, 160),
        "offsets": Packing(row, 160, offset=16),
    }
    scheme = Scheme("uint4", 32, "float16", offset="float16")
    return wrap(reference, scheme, data, data, offsets=data, packing=packing)


def six_bit_columns():
    reference = oracle.quantize_mx(DATA, oracle.FORMATS["mxfp6_e2m3"])
    values = oracle.pack(reference.codes.T, 6)
    return wrap(reference, "mxfp6_e2m3", values, packing=Packing(6, 6 * N))


def flat(shape=(N, K)):
    """As in nested NF4: high nibble first, blocks over the flattened tensor, quantized scales."""
    count, table = np.prod(shape), np.linspace(-1, 1, 16, dtype=np.float32) ** 3
    codes = RANDOM.integers(0, 16, count, np.uint8)
    steps, tops = RANDOM.integers(1, 128, count // 64, np.int8), np.float32([0.37])
    inner = QuantizedTensor(steps, tops, Scheme("int8", 256), steps.shape)
    scheme = Scheme("uint4", 64, inner.scheme, table=table)
    values = codes[::2] << 4 | codes[1::2]
    w = QuantizedTensor(values, inner, scheme, count, packing=Packing([(2, -4), 8], offset=4))
    return w.reshape(shape), (table[codes] * np.repeat(steps * tops, 64)).reshape(shape)


def act_order():
    """Every block sees all the codes, and an index picks each column's block."""
    codes, groups = RANDOM.integers(0, 16, (N, K), np.uint8), RANDOM.permutation(K) // 64
    scales = RANDOM.random((N, 4, 1), np.float32)
    scheme, packing = Scheme("uint4", (1, 1, None), zero_bias=8), Packing(32, 0, [(8, 4), 32 * N])
    w = QuantizedTensor(
        oracle.pack_along(codes.T, 4, 0), scales, scheme, (N, 4, K), packing=packing
    )
    expected = (codes.astype(np.float32) - 8) * scales[:, groups, 0]
    return w.reshape(N, -1)[:, groups * K + np.arange(K)], expected


def repacked():
    reference = oracle.quantize_mx(DATA, oracle.FORMATS["mxfp4"])
    values = oracle.pack_fragments(reference.codes, reference.format, "float16")
    return wrap(reference, "mxfp4", values, packing={"values": qview._packing.Fragments("float16")})


def viewed(view, make=mx):
    return tuple(map(view, make()))


def count_bytes(w):
    return sum({id(array): array.nbytes for array in flatten(w)[1].values()}.values())


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "make",
    [
        mx,
        pytest.param(lambda: mx("mxfp6_e2m3"), id="mxfp6"),
        nvfp4,
        per_row,
        tiles,
        gptq,
        records,
        six_bit_columns,
        flat,
        act_order,
        repacked,
        pytest.param(lambda: viewed(lambda w: w.T), id="transposed"),
        pytest.param(lambda: viewed(lambda w: w[::-1, 64:192]), id="sliced"),
        pytest.param(
            lambda: viewed(lambda w: w[1], lambda: mx(data=DATA.reshape(2, 16, K))), id="expert"
        ),
    ],
)
def test_shards_have_the_values_of_their_slices(make, axis):
    w, expected = make()
    for rank, part in enumerate(np.split(expected, 2, axis)):
        own = shard(w, axis, rank, 2)
        oracle.assert_same_bits(own.dequantize(), part)
        assert count_bytes(own) < 0.65 * count_bytes(w) or make is per_row
        for array in flatten(own)[1].values():
            assert not any(np.shares_memory(array, whole) for whole in flatten(w)[1].values())


def test_packed_codes_come_out_dense():
    w, _ = gptq()
    own, reference = shard(w, 1, 3, 4), asymmetric("uint4", (32,))
    np.testing.assert_array_equal(own.values, oracle.pack(reference.codes[:, 192:], 4))
    np.testing.assert_array_equal(own.zeros, oracle.pack(reference.zeros[:, 6:], 4))


def test_rows_longer_than_a_chunk():
    codes = RANDOM.integers(0, 64, (2, 2 * 70_001), np.uint8)
    w = QuantizedTensor(oracle.pack(codes, 6), 1.0, Scheme("float6_e2m3fn"), codes.shape)
    np.testing.assert_array_equal(shard(w, 1, 1, 2).values, oracle.pack(codes[:, 70_001:], 6))


def test_blocks_that_cross_rows_allow_only_whole_rows():
    w, expected = flat((8, 96))
    oracle.assert_same_bits(shard(w, 0, 1, 2).dequantize(), expected[4:])
    with pytest.raises(qview.ArgumentError, match=r"0 to 48 of axis 1 .* no slice of shape \(768,"):
        shard(w, 1, 0, 2)
    with pytest.raises(qview.ArgumentError, match=r"start at 96 .* block of 64"):
        shard(w, 0, 0, 8)


@pytest.mark.parametrize(
    ("make", "axis", "count", "message"),
    [
        (mx, 0, 3, r"axis 0 of shape \(32, 256\) into 3 shards: .* multiple of 3, got 32"),
        (mx, 1, 16, "start at 16 on stored axis 1, inside a block of 32"),
        (lambda: viewed(lambda w: w.T), 0, 16, "start at 16 on stored axis 1"),
        (tiles, 0, 4, "start at 8 on stored axis 0, inside a block of 16"),
        (repacked, 1, 4, "0 to 64 would split a repacked tile of 16 by 128"),
        (lambda: viewed(lambda w: w[[0, 1, 2, 9]]), 0, 2, "the 2 positions of a shard over 8"),
    ],
)
def test_every_rank_refuses_an_impossible_cut(make, axis, count, message):
    w, _ = make()
    for rank in range(count):
        with pytest.raises(qview.ArgumentError, match=message):
            shard(w, axis, rank, count)


def test_a_short_buffer_is_refused():
    w = QuantizedTensor(np.zeros(7, np.uint8), 1.0, Scheme("int4"), (4, 4), packing=Packing(4, 16))
    with pytest.raises(qview.ArgumentError, match="bits 32 to 64 of a buffer that has 56"):
        shard(w, 1, 1, 2)


GUARDED = """
import ctypes, mmap, numpy as np, qview
from qview._shards import shard

page = mmap.PAGESIZE
data = np.frombuffer(mmap.mmap(-1, 8 * page), np.uint8)
data[:] = 0x11
for start in data.ctypes.data + page * np.arange(1, 8, 2):
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(int(start)), page, 0) == 0
scheme = qview.Scheme("int4")
rows = qview.QuantizedTensor(data, 1.0, scheme, (4, 4 * page))
packing = qview.Packing(4, 16 * page)
columns = qview.QuantizedTensor(data, 1.0, scheme, (4 * page, 4), packing=packing)
for w, axis in (rows, 1), (columns, 0):
    assert (shard(w, axis, 0, 2).values == 0x11).all()
print("read its own", flush=True)
shard(rows, 1, 1, 2)
"""


def test_the_pages_of_another_shard_are_not_touched(tmp_path):
    """They are unreadable, as the last line shows by ending the process."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-c", GUARDED]
    finished = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True)
    assert (finished.stdout, finished.returncode) == (b"read its own\n", -11), finished.stderr
