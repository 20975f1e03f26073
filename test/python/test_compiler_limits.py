"""A program past a limit of docs/language.md is refused within a cap on memory and time."""

import resource
import subprocess

import pytest
from hosts import ROOT

MXFP4 = "#qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>"
HUGE = 10**12


def kernel(body="", arguments="", buffers="", beside=""):
    return f"""gpu.module @m {{
      {beside}
      gpu.func @k(%i: index{arguments}) {buffers} kernel {{
        {body}
        gpu.return
      }}
    }}"""


def view(shape, options=""):
    return f"!qview.quantized_view<{shape}xf32, {MXFP4}, #qview.known_scale<none>{options}>"


def calls(depth, each):
    functions = [
        f"func.func @f{level}() {{ {f'call @f{level + 1}() : () -> () ' * each} return }}"
        for level in range(depth)
    ]
    functions.append(f"func.func @f{depth}() {{ gpu.barrier return }}")
    return kernel("func.call @f0() : () -> ()", beside="\n".join(functions))


PERMUTES = " to #qview.permute<1, 0>" * 5000
REFUSED = {
    "rank 1 to 5": kernel(arguments=f", %w: {view('x'.join('2' * 1000))}"),
    "a view has at most 2^48 elements": kernel(arguments=f", %w: {view(f'{HUGE}x{HUGE}')}"),
    "at most 16 layouts": kernel(arguments=f", %w: {view('?x?', f', layout = <?x?{PERMUTES}>')}"),
    "at most 256 lanes": kernel(
        f"%x = qview.quantized_read %w[%i] : {view('?')} -> vector<{HUGE}xf32>",
        f", %w: {view('?')}",
    ),
    "f32>' is not supported in a kernel; a vector has at most 4096": kernel(
        f"%x = arith.constant dense<1.0> : vector<{HUGE}xf32>"
    ),
    "f32>>' is not supported in a kernel; a vector has at most 4096": kernel(
        f"%a = memref.alloca() : memref<vector<{HUGE}xf32>>"
    ),
    "at most 4096 bits": kernel("%x = arith.index_cast %i : index to i16000000"),
    "512 KiB of private memory, got 'memref<131073xf32>'": kernel(
        "%a = memref.alloca() : memref<131073xf32>"
    ),
    "512 KiB of private memory, got 'memref<524289xi8": kernel(
        buffers="private(%p: memref<524289xi8, #gpu.address_space<private>>)"
    ),
    "initial value has at most 64 MiB": kernel(
        beside='memref.global "private" constant @g : memref<100000000xf32> = dense<1.0>'
    ),
    "bytes of workgroup memory": kernel(
        buffers=f"workgroup(%t: memref<{HUGE}xi8, #gpu.address_space<workgroup>>)"
    ),
    "1 to 32 slots": kernel(f"%b = qview.barrier_create : !qview.barrier<{HUGE}>"),
    "the limit is 4096": kernel(arguments="".join(f", %a{n}: f32" for n in range(5000))),
    "more than 256 calls deep": calls(1000, each=1),
    "past 1000000 ops": calls(60, each=2),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def compile_capped(source):
    command = [ROOT / "build/bin/qview-opt", "--qview-pipeline", "--emit=ptx"]
    return subprocess.run(command, input=source, text=True, capture_output=True, preexec_fn=cap)


@pytest.mark.parametrize("message", REFUSED)
def test_refused(message):
    done = compile_capped(REFUSED[message])
    assert done.returncode == 1
    assert message in done.stderr.splitlines()[0]


def test_the_largest_that_is_allowed():
    body = """
    %a = memref.alloca() : memref<131072xf32>
    %x = arith.index_cast %i : index to i4096
    %v = arith.constant dense<1.0> : vector<4096xf32>"""
    beside = 'memref.global "private" constant @g : memref<16777216xf32> = dense<1.0>'
    done = compile_capped(kernel(body, f", %w: {view(2**48)}", beside=beside))
    assert done.returncode == 0, done.stderr
