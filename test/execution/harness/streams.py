"""The design's `@read` kernel: thread `t` decodes the `t`-th run of a flat view."""

import oracle

from .arrays import BLOCK, unwritten
from .tensors import argument


def stream_kernel(name, view, width=32):
    out, vector = f"memref<?x{view.type}>", f"vector<{width}x{view.type}>"
    run_bytes = width * oracle.dtype_of(view.result).itemsize
    alignment = min(16, run_bytes & -run_bytes)
    return f"""
    gpu.func @{name}(%w: {view}, %out: {out}) kernel {{
      %width = arith.constant {width} : index
      %t = gpu.global_id x
      %i = arith.muli %t, %width : index
      %x = qview.quantized_read %w[%i] : {view} -> {vector}
      vector.store %x, %out[%i] {{alignment = {alignment}}} : {out}, {vector}
      gpu.return
    }}"""


def run_stream(kernel, name, view, tensor, width=32):
    (length,) = tensor.shape
    threads, rest = divmod(length, width)
    block = min(threads, BLOCK)
    assert rest == 0 and threads % block == 0
    out = unwritten(length, view.result)
    kernel.launch(argument(tensor, view), out, grid=threads // block, block=block, name=name)
    return out


def check_stream(kernel, name, view, tensor, width=32):
    found = run_stream(kernel, name, view, tensor, width)
    expected = tensor.dequantize(view.result)
    wrong = oracle.differing(found, expected)
    if wrong.any():
        codes, scales = tensor.codes[wrong][:6], tensor.effective_scales()[wrong][:6]
        what = f"{width} lanes of {view}, codes {codes}, scales {scales}"
        oracle.assert_same_bits(found, expected, what)
