"""Compiles toolkit_decode.cu for a list of formats."""

import tempfile
from pathlib import Path

from oracle import Format

from .sass import run

CUDA_TYPES = {
    "float4_e2m1fn": "E2M1",
    "float6_e2m3fn": "Fp6<__NV_E2M3>",
    "float6_e3m2fn": "Fp6<__NV_E3M2>",
    "float8_e4m3fn": "Fp8<__NV_E4M3>",
    "float8_e5m2": "Fp8<__NV_E5M2>",
    "int4": "Int4",
}
SCALE_TYPES = {
    "float8_e8m0fnu": "__nv_fp8_e8m0",
    "float8_e4m3fn": "__nv_fp8_e4m3",
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
}
PAIR_TYPES = {"float16": "__half2", "bfloat16": "__nv_bfloat162"}


def compile_kernels(kernels: dict[str, tuple[Format, str]], chip: str) -> str:
    """One PTX module, with a kernel of each name for its format and result type."""
    lines = [Path(__file__).with_suffix(".cu").read_text()]
    for name, (fmt, result) in kernels.items():
        block = fmt.extents(1)[0] or 0
        two_levels = "true" if fmt.global_op else "false"
        lines.append(
            f"KERNEL({name}, {CUDA_TYPES[fmt.element]}, {SCALE_TYPES[fmt.scale]}, {block},"
            f" {two_levels}, {PAIR_TYPES[result]})"
        )
    with tempfile.TemporaryDirectory() as scratch:
        source, ptx = Path(scratch, "kernels.cu"), Path(scratch, "kernels.ptx")
        source.write_text("\n".join(lines))
        run("nvcc", "-ptx", f"-arch={chip}", source, "-o", ptx)
        return ptx.read_text()
