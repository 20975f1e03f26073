"""ptxas must leave the weights of a running `wgmma` alone. No simulation of PTX shows that."""

import os
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import qview
from hosts import CUDA

assemble = runpy.run_path(Path(__file__).parents[2] / "bench/support/sass.py")["assemble"]


@pytest.fixture(autouse=True)
def toolkit(monkeypatch):
    monkeypatch.setenv("PATH", str(CUDA / "bin"), prepend=os.pathsep)


def compile_wgmma(scheme, tokens):
    w = qview.quantize(np.ones((16, 256), np.float32), scheme).mlir_type("bfloat16")
    schedule = qview.Schedule("wgmma", tokens, splits=1).mlir
    source = f"""
        !m = memref<?x?xbf16>
        func.func @f(%x: !m, %w: {w}, %y: !m) {{
          qview.matmul %x, %w into %y {{schedule = {schedule}}} : !m, {w} into !m
          return
        }}"""
    kernel = qview.compile(source, "sm_90a")
    return kernel.ptx, kernel.manifest["kernels"][0]["name"]


@pytest.mark.parametrize(("scheme", "tokens"), [("mxfp4", 256), ("mxfp6_e2m3", 128)])
def test_no_operand_is_overwritten_before_the_wait(scheme, tokens):
    assembly = assemble(*compile_wgmma(scheme, tokens), "sm_90a")
    assert assembly.tensor_loops()
    assert (assembly.count_early_writes(), assembly.serializes_wgmma) == (0, False)


def test_plain_moves_would_not_do():
    ptx, name = compile_wgmma("mxfp4", 256)
    moved = re.sub(r"prmt\.b32 (.*), 0, same;", r"mov.b32 \1;", ptx)
    assert assemble(moved, name, "sm_90a").count_early_writes() > 0
