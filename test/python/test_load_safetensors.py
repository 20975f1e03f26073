"""The rules of the safetensors format, on files that are spelled out byte by byte."""

import json
import struct

import ml_dtypes
import numpy as np
import pytest
import qview


def entry(name, start, end, shape=None, dtype="U8"):
    shape = [end - start] if shape is None else shape
    return f'"{name}":' + json.dumps({"dtype": dtype, "shape": shape, "data_offsets": [start, end]})


@pytest.fixture
def load(tmp_path):
    def write_and_load(*entries, data=b"\1\2\3\4", padding=""):
        header = f"{{{','.join(entries)}}}{padding}".encode(errors="surrogateescape")
        (tmp_path / "m.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)
        return qview.load(tmp_path / "m.safetensors")

    return write_and_load


FORBIDDEN = {
    "an overlap": ([entry("a", 0, 3), entry("b", 2, 4)], "offset"),
    "one span twice": ([entry("a", 0, 4), entry("b", 0, 4)], "offset"),
    "a hole": ([entry("a", 0, 1), entry("b", 2, 4)], "offset"),
    "a hole at the start": ([entry("a", 1, 4)], "offset"),
    "bytes after the last tensor": ([entry("a", 0, 3)], "not fully covered"),
    "an end past the file": ([entry("a", 0, 5)], "a: the file is truncated"),
    "an end before the start": ([entry("a", 4, 0, [4])], "offset"),
    "a span that is not the shape's": ([entry("a", 0, 4, [3])], "shape"),
    "a negative extent": ([entry("a", 0, 4, [-4])], "-4"),
    "a size that overflows": ([entry("a", 0, 4, [2**62 + 1, 4])], "overflow"),
    "an unknown dtype": ([entry("a", 0, 4, dtype="Q8")], "Q8"),
    "a name twice": ([entry("a", 0, 4), entry("a", 0, 4, dtype="I8")], "'a' twice"),
    "a name twice, once escaped": ([entry("a", 0, 4), entry("\\u0061", 0, 4)], "'a' twice"),
    "a metadata key twice": (['"__metadata__":{"k":"1","k":"2"}', entry("a", 0, 4)], "'k' twice"),
    "metadata that is not text": (['"__metadata__":{"k":1}', entry("a", 0, 4)], "string"),
    "an entry that is a list": (['"a":["U8",[4],[0,4]]'], "entry of a"),
    "a dtype that is an object": ([entry("a", 0, 4, dtype={"U8": None})], "entry of a"),
    "a name that is not UTF-8": ([entry("\udcff", 0, 4)], "UTF-8"),
}


@pytest.mark.parametrize(("entries", "cause"), FORBIDDEN.values(), ids=FORBIDDEN)
def test_what_the_format_forbids(entries, cause, load):
    with pytest.raises(qview.CheckpointError, match=f"m.safetensors: .*{cause}"):
        load(*entries)


def test_entries_in_any_order_with_padding_and_no_alignment(load):
    entries = entry("half", 1, 3, [], "I16"), entry("last", 3, 4), entry("first", 0, 1)
    tensors = load(*entries, '"__metadata__":null', padding="   ")
    found = {name: array.tolist() for name, array in tensors.items()}
    assert found == {"first": [1], "half": 0x0302, "last": [4]}


def test_empty_tensors_anywhere(load):
    empty = [entry(name, at, at, [3, 0], "F32") for name, at in (("start", 0), ("end", 4))]
    tensors = load(*empty, entry("a", 0, 4))
    assert [tensors[name].shape for name in ("start", "a", "end")] == [(3, 0), (4,), (3, 0)]
    assert load(empty[0], data=b"")["start"].shape == (3, 0)
    assert len(load(data=b"")) == 0


@pytest.mark.parametrize(
    ("name", "dtype", "one"),
    [
        ("BOOL", bool, "01"),
        *((f"I{8 * n}", f"i{n}", "01".ljust(2 * n, "0")) for n in (1, 2, 4, 8)),
        *((f"U{8 * n}", f"u{n}", "01".ljust(2 * n, "0")) for n in (1, 2, 4, 8)),
        ("F16", "f2", "003c"),
        ("BF16", ml_dtypes.bfloat16, "803f"),
        ("F32", "f4", "0000803f"),
        ("F64", "f8", "000000000000f03f"),
        ("C64", "c8", "0000803f00000000"),
        ("F8_E4M3", ml_dtypes.float8_e4m3fn, "38"),
        ("F8_E4M3FNUZ", ml_dtypes.float8_e4m3fnuz, "40"),
        ("F8_E5M2", ml_dtypes.float8_e5m2, "3c"),
        ("F8_E5M2FNUZ", ml_dtypes.float8_e5m2fnuz, "40"),
        ("F8_E8M0", ml_dtypes.float8_e8m0fnu, "7f"),
    ],
)
def test_each_dtype_is_little_endian(name, dtype, one, load):
    array = load(entry("a", 0, len(one) // 2, [], name), data=bytes.fromhex(one))["a"]
    assert (array.dtype, array.shape, array.item()) == (np.dtype(dtype), (), 1)
