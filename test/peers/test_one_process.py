"""QView, torch, Triton and IREE each bring an LLVM, and all must work in one process."""

import os
import subprocess
import sys

import pytest

STEPS = {
    "qview": """
import numpy as np, qview
from qview import ir, passmanager
assert qview.quantize(np.float32([1, -6]), "mxfp4").dequantize().tolist() == [1, -6]
with ir.Context():
    module = ir.Module.parse("func.func private @unused(%b: !qview.barrier) { return }")
    passmanager.PassManager.parse("builtin.module(cse)").run(module.operation)
    assert "!qview.barrier" in str(module)
qview.compile("gpu.module @m { gpu.func @k() kernel { gpu.return } }", cache=False)
""",
    "torch": """
import torch
assert torch.ones(3).sum() == 3
""",
    "triton": """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
@triton.jit
def fill(out):
    tl.store(out, 1)
source = triton.compiler.ASTSource(fill, {"out": "*i32"})
assert ".entry fill" in triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"]
""",
    "iree": """
from iree.compiler import ir, passmanager
with ir.Context():
    module = ir.Module.parse("func.func @f() { %unused = arith.constant 1 : i32 return }")
    passmanager.PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    assert "constant" not in str(module)
""",
}


@pytest.mark.parametrize(
    "order", ["qview torch triton iree qview", "torch triton iree qview triton iree"]
)
def test_compilers_in_any_order(order, tmp_path):
    script = tmp_path / "together.py"
    script.write_text("".join(STEPS[name] for name in order.split()))
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "QVIEW_CACHE_DIR": tmp_path,
        "TRITON_CACHE_DIR": tmp_path,
        "TRITON_ALWAYS_COMPILE": "1",
    }
    subprocess.run([sys.executable, script], env=environment, check=True)
