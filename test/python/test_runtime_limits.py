"""Absurd input to the runtime is refused, within a cap on memory and on processor time.

This file is also the program that runs under the caps.
"""

import ctypes
import io
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import hosts
import numpy as np
import qview

HUGE = 2**62
HEAD = ".version 8.0 .target sm_90a .address_size 64\n"


def manifest(text):
    """Loads it through the C library, and runs its function without arguments."""
    library = ctypes.CDLL(hosts.LIBRARY)
    library.qviewModuleLoad.restype = library.qviewLaunch.restype = ctypes.c_void_p
    library.qviewErrorGetMessage.restype = ctypes.c_char_p
    ptx, module = f"{HEAD} .entry k(.param .u64 p) {{}}".encode(), ctypes.c_void_p()
    size, none = ctypes.c_size_t(len(ptx)), ctypes.c_size_t(0)
    error = library.qviewModuleLoad(ptx, size, text.encode(), ctypes.byref(module))
    error = error or library.qviewLaunch(module, None, None, none, None, None)
    return library.qviewErrorGetMessage(ctypes.c_void_p(error)).decode()


def plan(shared=0, workspace=16, maps=(), arguments=(), **fields):
    """A function with one launch, which has these fields."""
    pointer = {"type": "pointer", "workspace": 0}
    launch = {"kernel": "k", "grid": [1] * 3, "block": [1] * 3, "parameters": [pointer]} | fields
    kernel = {"name": "k", "arguments": [], "assumptions": [], "parameters": [], "generated": True}
    variant = {"name": "", "assumptions": [], "tensor_maps": maps, "launches": [launch]}
    function = {"name": "f", "arguments": arguments, "assumptions": [], "workspaces": [workspace]}
    kernels = [kernel | {"dynamic_shared_bytes": shared}]
    functions = [function | {"steps": [{"variants": [variant]}]}]
    document = {"version": 1, "chip": "sm_90a", "kernels": kernels, "functions": functions}
    return manifest(json.dumps(document))


def planned_map(**fields):
    usual = {"workspace": 0, "mode": "tiled", "element": "i8", "box": [16]}
    return plan(maps=[usual | {"shape": [16], "strides": [1]} | fields])


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except qview.Error as error:
        return str(error)
    return ""


def ptx(body, grid=1, block=1, **options):
    text = f"{HEAD} .entry k() {{ .reg .b32 %r<{2**32 - 1}>; {body} }}"
    return refusal(qview.simulate, text, "k", [], grid=grid, block=block, **options)


def tensor_map(shape, strides, box):
    array = np.lib.stride_tricks.as_strided(np.zeros(16, np.uint8), shape, strides)
    return refusal(qview.TensorMap.tiled, array, box=box)


def qview_run(word):
    text = "gpu.module @m { gpu.func @k(%x: memref<?xi8>) kernel { gpu.return } }"
    command = hosts.ROOT / "build/bin/qview-run", "-", "--grid=1", "--block=1", word
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == bool(done.stderr), done
    return done.stderr


def npy(shape=(0,), change=lambda data: data):
    file = io.BytesIO()
    header = {"descr": "|i1", "fortran_order": True, "shape": shape}
    np.lib.format.write_array_header_2_0(file, header)
    Path("x.npy").write_bytes(change(file.getvalue()))
    return qview_run("x.npy")


def answers():
    """Each message, and words of it. Without words, the input is sound and there is none."""
    yield plan(), ""
    yield manifest("[" * 10**6), "nests more than 256 deep"
    yield manifest("[" + "0," * 2**23 + "0]"), "more than 8388608 values"
    yield manifest(" " * (2**28 + 1)), "the limit is 268435456"
    yield manifest('{"version": 1e999}'), ".version: expected an integer"
    yield plan(grid=[HUGE, 1, 1]), "expected a grid from"
    yield plan(grid=[["*", HUGE, HUGE], 1, 1]), "overflows 64 bits"
    yield plan(block=[1024, 1024, 64]), "at most 1024 threads"
    yield plan(shared=2**30), "bytes of shared memory"
    yield plan(shared=2**32), ".dynamic_shared_bytes: expected a number"
    yield plan(workspace=HUGE), "no memory"
    yield plan(workspace=-1), "no negative extent"
    yield plan(parameters=[{"type": "i4096", "value": 0}]), "does not know 'i4096'"
    scale = {"arguments": [{"kind": "scalar", "type": "f32"}]}
    yield plan(**scale, parameters=[{"type": "f8E8M0FNU", "argument": 0}]), "cannot be rounded"
    yield planned_map(), ""
    yield planned_map(shape=[HUGE]), "extents must be from 1 to"
    yield planned_map(swizzle=2**32 + 32), ".swizzle: expected a number"

    yield ptx("mov.u32 %r4000000000, 0;"), ""
    yield ptx(f".reg .b32 %s<{2**32}>;"), "expected an integer from 0"
    wide = "".join(f"mov.b64 %d{n}, {n};" for n in range(2**16 + 1))
    yield ptx(f".reg .b64 %d<{2**17}>; {wide}"), "more than 262144 registers"
    yield ptx(".shared .b8 a[65536][65536];"), "expected an integer from 0"
    yield ptx(".shared .b8 a[300000]; mov.u32 %r0, a;"), "past the limit"
    yield ptx(".local .b8 a[600000]; mov.u32 %r0, a;"), "past the limit"
    yield ptx("{" * 10**6), "nest more than 64 deep"
    yield ptx("a;" * 30_000_000), "more than 1048576 instructions"
    yield ptx("{}" * 30_000_000), "more than 1048576 instructions"
    yield ptx("a" + ".b" * 30_000_000), "more than 32 modifiers"
    yield ptx("a " + "b," * 30_000_000), "more than 8192 operands"
    yield ptx(("a " + "b," * 999 + "b;") * 30_000), "more than 4194304 operands"
    yield ptx(" " * 2**26), "the limit is 67108864"
    yield ptx("", shared_bytes=2**30), "bytes of shared memory"
    yield ptx("", grid=2**31), "expected a grid from"
    yield ptx("", block=(1, 1, 65)), "expected a block from"

    yield tensor_map((2, 16), (0, 1), (1, 16)), ""
    yield tensor_map((2**40, 16), (0, 1), (1, 16)), "extents must be from 1 to"
    yield tensor_map((2, 16), (2**40, 1), (1, 16)), "below 2^40"
    yield tensor_map((2, 16), (0, 1), (2**32 + 1, 16)), "from 1 to 256"

    yield npy(), ""
    yield npy((HUGE, HUGE)), "bytes of data for shape"
    yield npy((10**30,)), "is not valid"
    yield npy((0,) * 65), "a rank of at most 64"
    yield npy((0,) * 10**6), "a header of at most 10000 bytes"
    yield npy(change=lambda data: data.replace(b"NUMPY\2", b"NUMPY\4")), "version 3 or less"
    yield qview_run(f"out=y.npy,shape={HUGE}"), "does not fit in memory"
    yield qview_run(f"out=y.npy,shape={3 << 30}"), "does not fit in memory"


def test_absurd_input_is_refused_under_caps(tmp_path):
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    environment = os.environ | variables | {"QVIEW_DEVICE": "sim"}
    printed = hosts.run(sys.executable, __file__, cwd=tmp_path, env=environment).stdout
    pairs = json.loads(printed)
    assert pairs
    for message, words in pairs:
        assert words in message if words else not message


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    print(json.dumps(list(answers())))
