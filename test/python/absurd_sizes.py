"""Gives QView absurd sizes under caps on memory and time, and prints how each call ends.

test_absurd_sizes.py runs it, in an empty folder.
"""

import contextlib
import io
import itertools
import json
import resource
import struct
from pathlib import Path

import numpy as np
import qview
from load_support import write_safetensors
from python_kernels import STORE
from qview._cli.main import main

HUGE = 2**62
#: The files are holes of this size, so a reader that believes a header has much to read.
FILE_BYTES = 300_000_000
BYTES = np.zeros(4, np.uint8)
INT8 = qview.Scheme("int8")
SMALL = qview.QuantizedTensor(BYTES, 1.0, INT8, (1, 4))


def repeated(*shape, dtype=np.float32):
    return np.broadcast_to(dtype(0), shape)


def one_code(*shape, **parts):
    """Every element has the same code, so any shape fits the buffer."""
    packing = qview.Packing(*[0] * len(shape))
    return qview.QuantizedTensor(BYTES, 1.0, INT8, shape, packing=packing, **parts)


def hollow(name, start):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(FILE_BYTES)
    return Path(name)


def safetensors(shape, end):
    header = json.dumps({"a": {"dtype": "U8", "shape": shape, "data_offsets": [0, end]}}).encode()
    return qview.load(hollow("m.safetensors", struct.pack("<Q", len(header)) + header))


def gguf(tensors, keys, form="", *values):
    """The first entry is named "a", and goes on with `values`."""
    start = struct.pack(f"<4sIQQQc{form}", b"GGUF", 3, tensors, keys, 1, b"a", *values)
    return qview.load(hollow("m.gguf", start))["a"]


def saved(**fields):
    scheme = {"element": "int8", "scale": "float32"}
    entry = {"scheme": scheme, "shape": [4], "whole_scale": 1, "arrays": {"values": "v"}} | fields
    metadata = {"qview": json.dumps({"version": 1, "tensors": {"w": entry}})}
    return qview.load(write_safetensors(Path("own.safetensors"), {"v": BYTES}, metadata))["w"]


def configured():
    Path("model").mkdir()
    write_safetensors(Path("model/model.safetensors"), {"a": BYTES})
    return qview.load(hollow("model/config.json", b"{").parent)


def command(line):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        if main(line.split()) == 1:
            raise qview.Error(errors.getvalue().strip())


EVERYWHERE = {"values": {"axes": [[[0, 0]]], "offset": 0}}
#: Each call, by a part of the message that refuses it.
CASES = [
    ("over the limit", lambda: qview.load(hollow("m", struct.pack("<Q", HUGE) + b"{"))),
    ("over the limit", lambda: qview.load(hollow("m", struct.pack("<Q", 10**8 + 1) + b"{"))),
    ("truncated", lambda: safetensors([2**60], 2**60)),
    ("not a valid safetensors file", lambda: safetensors([HUGE] * 10_000, 4)),
    ("larger than", configured),
    ("tensors, and the limit", lambda: gguf(HUGE, 0)),
    ("keys, and the limit", lambda: gguf(0, 2**16 + 1)),
    ("a value ends at", lambda: gguf(0, 1, "IQ", 8, HUGE)),
    ("a value ends at", lambda: gguf(0, 1, "IIQ", 9, 6, 10**8)),
    ("an array has", lambda: gguf(0, 1, "IIQ", 9, 8, HUGE)),
    ("an array has", lambda: gguf(0, 1, "IIQ", 9, 9, HUGE)),
    ("damaged", lambda: gguf(1, 0, "I", 2**32 - 1)),
    ("has 1000000 axes", lambda: gguf(1, 0, "I", 10**6)),
    ("truncated", lambda: gguf(1, 0, "IQQIQ", 2, HUGE, HUGE, 0, 0)),
    ("truncated", lambda: gguf(1, 0, "IQIQ", 1, 32, 2, HUGE)),
    ("2^48 elements", lambda: gguf(1, 0, "IQQIQ", 2, 2**50, 0, 2, 0)),
    ("2^48 elements", lambda: saved(shape=[HUGE], packing=EVERYWHERE)),
    ("memory", lambda: saved(shape=[2**40], packing=EVERYWHERE).dequantize()),
    ("number of layouts", lambda: saved(layouts=[["reshape", 2, 2]] * 100_000)),
    ("2^48 elements", lambda: one_code(2**24, 2**24 + 1)),
    ("2^48 elements", lambda: one_code(0, HUGE)),
    ("2^48 elements", lambda: one_code(1, 2**47)[[0, 0, 0]]),
    ("2^48 elements", lambda: one_code(0, 4).reshape(HUGE, 0)),
    ("64 bits at most", lambda: one_code(10**5000)),
    ("memory", lambda: one_code(2**20, 2**20).dequantize()),
    ("memory", lambda: qview.linear(repeated(2**40, 4), SMALL)),
    ("memory", lambda: qview.quantize(repeated(2**20, 2**20), "mxfp4")),
    ("2^48 elements", lambda: qview.quantize(repeated(2**25, 2**25), "mxfp4")),
    ("memory", lambda: qview.save("big", {"a": repeated(2**40)})),
    ("memory", lambda: SMALL[repeated(2**40, dtype=np.int32)]),
    ("allocate", lambda: qview.e2m3.round(repeated(2**40))),
    ("items in a range", lambda: SMALL[range(HUGE)]),
    ("items in a range", lambda: SMALL.reshape(range(HUGE))),
    ("items in a count", lambda: qview.Scheme("int4", itertools.count(1))),
    ("items in a range", lambda: qview.Scheme("uint2", table=range(HUGE))),
    ("finite", lambda: qview.Scheme("uint2", table=[10**400] * 4)),
    ("digits", lambda: qview.Packing([(2, 1)] * 10**6 + [1])),
    ("rank", lambda: qview.Packing.along(0, [2] * 10**5, 4)),
    ("256", lambda: qview.TensorMap.tiled(np.zeros((4, 4), np.float32), (2**30, 4))),
    ("grid", lambda: qview.simulate(STORE, "k", [BYTES, 1], grid=HUGE)),
    ("block", lambda: qview.simulate(STORE, "k", [BYTES, 1], block=HUGE)),
    ("shared", lambda: qview.simulate(STORE, "k", [BYTES, 1], shared_bytes=HUGE)),
    ("MiB", lambda: command(f"compile {hollow('k.mlir', b'')}")),
]


def outcome(call):
    try:
        call()
    except qview.Error as error:
        return str(error)
    return "accepted"


if __name__ == "__main__":
    # Beyond what the libraries have taken, which depends on the number of cores.
    memory = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 2**30
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    print(json.dumps([(cause, outcome(call)) for cause, call in CASES]))
