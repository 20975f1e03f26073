"""Makes the table in docs/simulator.md of what confirms each family of instructions.

It reads the JUnit report of these tests. With --write it updates the page; without, it fails if
the page is out of date.
"""

import argparse
import difflib
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import qview

PAGE = Path(__file__).parents[2] / "docs/simulator.md"
TABLE = re.compile(r"(?<=<!-- confirmations -->\n).*?(?=<!-- end -->)", re.DOTALL)
CHIPS = ["sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a"]
CONVERSION_TESTS = Path(__file__).parents[1] / "Conversion"
SAMPLES = {
    "QViewToNVGPU/instructions.mlir": "sm_90a",
    "QViewToNVGPU/cp-async.mlir": "sm_80",
    "ScalarsToNVVM/convert.mlir": "sm_100a",
}

ARITHMETIC = "(add|sub|mul|mad|fma|div|min|max|abs|neg)"
TENSOR = r"cp\.async\.bulk\.tensor\.\dd"
# The first pattern that matches the start of an instruction names its family.
FAMILIES = {
    "`f32x2` arithmetic": rf"{ARITHMETIC}\..*f32x2",
    "Mixed f32 and half arithmetic": r"(add|sub|fma)\..*f32\.b?f16",
    "f16 arithmetic": rf"{ARITHMETIC}(\..*)?\.f16",
    "bf16 arithmetic": rf"{ARITHMETIC}(\..*)?\.bf16",
    "f32 and f64 arithmetic": rf"({ARITHMETIC}|rcp|sqrt|copysign|testp)(\..*)?\.f(32|64)",
    "Approximate functions": r"(sin|cos|ex2|lg2|tanh|rsqrt)\.",
    "Integer arithmetic": rf"({ARITHMETIC}c?|rem|sad|dp[24]a|m(ul|ad)24)\.",
    "Logic, shifts and bit counts": r"(and|or|xor|not|sh[lr]|popc|clz|brev|bfind|bmsk|szext)\.",
    "`bfe`, `bfi`": r"bf[ei]\.",
    "`shf`": r"shf\.",
    "`prmt`": r"prmt\.",
    "`lop3`": r"lop3\.",
    "Comparison and selection": r"(setp?|selp|slct)\.",
    "`cvt` of e4m3, e5m2": r"cvt\..*e(4m3|5m2)",
    "`cvt` of e2m1, e2m3, e3m2": r"cvt\..*e[23]m",
    "`cvt` of ue8m0": r"cvt\..*ue8m0",
    "`cvt` to tf32": r"cvt\..*tf32",
    "Other `cvt`": r"cvt\.",
    "`mov`, `cvta`": r"(mov|cvta|isspacep|mapa)\.",
    "256-bit `ld`, `st`": r"(ld|st)\..*(v8\..32|v4\..64)",
    "Local memory": r"(ld|st)\.local",
    "Other `ld`, `st`": r"(ldu?|st|prefetch|createpolicy)\.",
    "`atom`, `red`": r"(atom|red)\.",
    "`call`": r"call\b",
    "Branches and exits": r"(bra|ret|exit|trap|nanosleep|setmaxnreg)\b",
    "`shfl`": r"shfl\.",
    "`vote`, `match`, `redux`": r"(vote|match|redux|activemask)\.",
    "`elect`": r"elect\.",
    "`bar`, `barrier`": r"bar(rier)?\.",
    "Fences": r"(fence|membar)\.",
    "`mbarrier`": r"(cp\.async\.)?mbarrier\.",
    "TMA im2col load": rf"{TENSOR}\.shared.*im2col",
    "TMA im2col store": rf"{TENSOR}\.global.*im2col",
    "TMA tiled load": rf"{TENSOR}\.shared",
    "TMA tiled store": rf"{TENSOR}\.global",
    "Bulk and TMA reductions": r"cp\.reduce\.",
    "Bulk copies and groups": r"cp\.async\.bulk\.",
    "`cp.async`": r"cp\.async\.",
    "`ldmatrix`": r"ldmatrix\.",
    "`stmatrix`": r"stmatrix\.",
    "`movmatrix`": r"movmatrix\.",
    "`mma.sync`": r"mma\.",
    "`wgmma`": r"wgmma\.",
}


def entry_of(ptx, name):
    start = re.search(rf"\.entry {name}\b", ptx).end()
    return re.split(r"\.entry |\.func |\.section", ptx[start:], maxsplit=1)[0]


def families_in(ptx):
    code = re.sub(r"//.*|(?m:^\s*\.(loc|file)\b.*)", "", ptx)
    names = re.findall(
        r"(?:[;{}]|\w:\s)\s*(?:@!?%?\w+\s+)?([a-z]\w*\.[\w.:]+|bra|ret|call)\b", code
    )
    found = set()
    for name in set(names):
        family = next((f for f, pattern in FAMILIES.items() if re.match(pattern, name)), None)
        assert family, f"{name} belongs to no family"
        found.add(family)
    return sorted(found)


def emitted_by_qview():
    """The families in the generated kernels, and in the copies and scalars that those lack."""
    found = set()
    for name, chip in SAMPLES.items():
        source = (CONVERSION_TESTS / name).read_text(encoding="utf-8")
        kernel = qview.compile(source, chip, cp_async=chip == "sm_80", cache=False)
        found.update(families_in(kernel.ptx))
    schemes = [qview.Scheme.named(name) for name in ("mxfp4", "mxfp6_e2m3", "mxfp8_e5m2", "nvfp4")]
    schemes += [qview.Scheme("int4", (1, 128), "float16"), qview.Scheme("int8", (1, 32), "float32")]
    schemes += [qview.Scheme("uint4", (1, 32), "float16", offset="float16")]
    for scheme in schemes:
        tensor = qview.quantize(np.ones((1, 128), np.float32), scheme)
        for dtype, result in (("float16", "f16"), ("bfloat16", "bf16"), ("float32", "f32")):
            view, out = tensor.mlir_type(dtype), f"memref<?x?x{result}>"
            writable = tensor.mlir_type(dtype, writable=True)
            source = f"""func.func @expand(%w: {view}, %out: {out}, %back: {writable}) {{
                qview.dequantize %w into %out : {view} into {out}
                qview.quantize %out into %back : {out} into {writable}
                return
            }}"""
            for chip in CHIPS:
                found.update(families_in(qview.compile(source, chip, cache=False).ptx))
    view, matrix = tensor.mlir_type("float16"), "memref<?x?xf16>"
    source = f"""func.func @linear(%x: {matrix}, %w: {view}, %y: {matrix}) {{
        qview.matmul %x, %w into %y : {matrix}, {view} into {matrix}
        return
    }}"""
    found.update(families_in(qview.compile(source, "sm_90a", cache=False).ptx))
    return found


def table(report):
    evidence = {family: set() for family in FAMILIES}
    for case in ElementTree.parse(report).iter("testcase"):
        if all(child.tag == "properties" for child in case):
            for note in case.iter("property"):
                evidence[note.get("value")].add(note.get("name"))
    emitted = emitted_by_qview()
    rows = ["| Family | QView emits it | Confirmed by |", "|---|---|---|"]
    for family, sources in evidence.items():
        confirmed = ", ".join(sorted(sources, key=str.lower)) or "**unconfirmed**"
        rows.append(f"| {family} | {'yes' if family in emitted else ''} | {confirmed} |")
    return "\n".join(rows) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--write", action="store_true")
    args = parser.parse_args()
    old = PAGE.read_text(encoding="utf-8")
    new = TABLE.sub(lambda _: table(args.report), old)
    if args.write:
        PAGE.write_text(new, encoding="utf-8")
    elif new != old:
        print(*difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""), sep="\n")
        sys.exit("docs/simulator.md is out of date; run: make test-peers CONFIRMATIONS=--write")


if __name__ == "__main__":
    main()
