"""CUTLASS's mixed-input GEMM for 16 tokens of f16. It is counted and not run.

Nothing here checks its results, and `peer_matmul.launch` does not take it. Only its codes are as
QView stores them: it wants scales as [K / 128, N], and in place of packed zero points an f16
offset for each block, which it adds after scaling.
"""

import hashlib
import importlib.metadata
import re
import tempfile
from pathlib import Path

from oracle import Format

from .peer_matmul import CASES, CHIP, Kernel, Peer, weights_per_iteration
from .sass import run

CACHE = Path(__file__).parents[2] / "build/bench"
ROWS, TOKENS, DEPTH = 256, 16, 128
# For a format, and whether it is repacked: the arguments of `Gemm`.
VARIANTS = {
    (CASES["int4"], False): "RowMajor, cutlass::int4b_t, Half",
    (CASES["int4"], True): "Repacked, cutlass::int4b_t, Half",
    (CASES["uint4 with zeros"], False): "RowMajor, cutlass::uint4b_t, Half, Half",
    (CASES["FP8"], False): "RowMajor, cutlass::float_e4m3_t, float",
}


def _compile(source: str) -> str:
    """PTX, from the cache if it is there, since nvcc is slow on these headers."""
    package = importlib.metadata.distribution("nvidia-cutlass")
    root = Path(str(package.locate_file("cutlass_library/source")))
    flags = ["-ptx", f"-arch={CHIP}", "-std=c++17", "--expt-relaxed-constexpr", "-DNDEBUG"]
    flags += [f"-DROWS={ROWS}", f"-DTOKENS={TOKENS}", f"-DDEPTH={DEPTH}"]
    key = "\n".join([source, *flags, package.version, run("nvcc", "--version")])
    cached = CACHE / f"cutlass-{hashlib.sha256(key.encode()).hexdigest()[:16]}.ptx"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            text, ptx = Path(scratch, "kernel.cu"), Path(scratch, "kernel.ptx")
            text.write_text(source)
            headers = f"-I{root}/include", f"-I{root}/tools/util/include"
            run("nvcc", *flags, *headers, text, "-o", ptx)
            ptx.replace(cached)
    return cached.read_text()


def build(fmt: Format, repacked: bool = False) -> Peer:
    """One of `VARIANTS`."""
    template = Path(__file__).with_suffix(".cu").read_text()
    ptx = _compile(f"{template}\nKERNEL(matmul, {VARIANTS[fmt, repacked]})\n")
    constants = dict(re.findall(r"\.u32 matmul(\w+) = (\d+);", ptx))
    kernel = Kernel(ptx, "matmul", int(constants["Threads"]), int(constants["Shared"]))
    return Peer(kernel, ROWS, TOKENS, DEPTH, weights_per_iteration(kernel, TOKENS))
