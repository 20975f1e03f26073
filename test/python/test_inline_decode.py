"""The C interface's inline PTX, in a host that is only text. test/peers has the real hosts."""

import importlib
import re
import sys

import numpy as np
import oracle
import pytest
import qview
from qview import _runtime

MXFP6 = qview.Scheme.named("mxfp6_e2m3").mlir


@pytest.mark.parametrize("sm", [80, 87, 90, 100, 103, 120, 121])
def test_results_may_take_the_registers_of_the_inputs(sm):
    """They also have the names that LLVM gave the decode's own."""
    ptx, results, inputs = _runtime.inline_decode(MXFP6, "f16", 32, 2, sm)
    assert (results, inputs) == (16, [("words", "i32", 6), ("scales", "f8E8M0FNU", 2)])
    # Later chips lack the conversion unless they are named.
    assert ("e2m3x2" in ptx) == (sm in (100, 120))
    body = re.sub(r"\$(\d+)", lambda operand: f"%r{int(operand[1]) % 16}", ptx)
    kernel = f""".version 8.7
    .target sm_120a
    .address_size 64
    .visible .entry host(.param .u64 data) {{
      .reg .b32 %r<16>;
      .reg .b64 %data;
      ld.param.u64 %data, [data];
      {"".join(f"ld.global.b32 %r{i}, [%data+{4 * i}];" for i in range(8))}
      {body}
      {"".join(f"st.global.b32 [%data+{4 * i}], %r{i};" for i in range(16))}
      ret;
    }}"""
    data = np.random.default_rng(sm).integers(256, size=64, dtype=np.uint8)
    data[[24, 28]] = 120, 131
    scales = data[[24, 28]].view(oracle.dtype_of("float8_e8m0fnu"))
    format = oracle.Format("float6_e2m3fn", "float8_e8m0fnu", (16,))
    expected = oracle.Tensor(format, oracle.unpack(data[:24], 6, 32), scales).dequantize("float16")
    qview.simulate(kernel, "host", [data], block=1)
    oracle.assert_same_bits(data.view(np.float16), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("#qview.scheme<f16, scale = f32>", "f16", 32, 1, 90), "f16"),
        (("1 : i32", "f16", 32, 1, 90), "expected a #qview.scheme, got 1 : i32"),
        ((MXFP6, "tf32", 32, 1, 90), "got 'tf32'; decode to f32"),
        ((MXFP6, "f16", 7, 1, 90), "even number of lanes from 2 to 256, got 7"),
        ((MXFP6, "f16", 32, 0, 90), "divides the 32 lanes, got 0"),
        ((MXFP6, "f16", 32, 3, 90), "divides the 32 lanes, got 3"),
        ((MXFP6, "f16", 32, 1, 75), "no decode for sm_75; compile for sm_80 or later"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(qview.CompileError, match=message):
        _runtime.inline_decode(*arguments)


def test_a_missing_triton_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.delitem(sys.modules, "qview.triton", raising=False)
    with pytest.raises(ModuleNotFoundError, match="needs Triton: pip install triton"):
        importlib.import_module("qview.triton")
