"""What each chip supports, found by asking the built compiler."""

import json
import re
import subprocess
from collections.abc import Iterator
from typing import Any

import qview
from qview._schedule import _KINDS
from qview._types import TYPES

from .common import ROOT, table

WEIGHTS = """
#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>
!w = !qview.quantized_view<?x?xf16, #mxfp4, #qview.known_scale<none>>
"""
DEQUANTIZE = """
func.func @f(%w: !w, %y: memref<?x?xf16>) {
  qview.dequantize %w into %y : !w into memref<?x?xf16>
  return
}"""
MATMUL = """
func.func @f(%x: memref<16x?xf16>, %w: !w, %y: memref<16x?xf16>) {
  qview.matmul %x, %w into %y {schedule = #qview.schedule<KIND>}
      : memref<16x?xf16>, !w into memref<16x?xf16>
  return
}"""


class RefusedError(Exception):
    """Holds the compiler's diagnostics."""


def kernel(body: str, arguments: str = "", tile: str = "16x64xi8") -> str:
    return f"""
!tile = memref<{tile}, #gpu.address_space<workgroup>>
gpu.module @m {{
  gpu.func @k(%i: index{arguments}) workgroup(%tile: !tile) kernel
      attributes {{known_block_size = array<i32: 128, 1, 1>}} {{
    {body}
    gpu.return
  }}
}}"""


def load(options: str, coordinates: str) -> str:
    body = f"""
    %full = qview.barrier_create : !qview.barrier
    qview.tensor_map_load %map[{coordinates}] into %tile signal %full : !map, !tile
    qview.barrier_commit %full
    qview.barrier_wait %full"""
    return f"!map = !qview.tensor_map<{options}>" + kernel(body, ", %map: !map")


FEATURES = {
    "[Tiled tensor maps](../tensor-maps.md)": load("tiled, box = 16x64xi8", "%i, %i"),
    "im2col tensor maps": load("im2col, box = 16x64xi8, lower = [0], upper = [0]", "%i, %i, %i"),
    "[Roles](../tensor-maps.md#roles)": kernel("qview.roles [4] { gpu.barrier }"),
}


def manifest(source: str, options: str) -> Any:
    command = [str(ROOT / "build/bin/qview-opt"), f"--qview-pipeline=chip={options}"]
    result = subprocess.run(
        [*command, "--emit=manifest"], input=source, capture_output=True, encoding="utf-8"
    )
    if result.returncode == 1:
        raise RefusedError(result.stderr)
    result.check_returncode()
    return json.loads(result.stdout)


def quote_refusal(source: str, options: str, pattern: str) -> str:
    """Some facts are only told in a diagnostic."""
    try:
        manifest(source, options)
    except RefusedError as error:
        if match := re.search(pattern, str(error)):
            return match[1]
        raise
    raise AssertionError(f"with chip={options}, the compiler no longer refuses {source}")


def try_manifest(source: str, options: str) -> Any:
    """`None` if the chip is the obstacle. A mistake in the source must not read as that."""
    try:
        return manifest(source, options)
    except RefusedError as error:
        if re.search(r"sm_\d+|cp-async", str(error).partition("\n")[0]):
            return None
        raise


def support(source: str, chip: str) -> str:
    if try_manifest(source, chip):
        return "yes"
    return "with `cp-async`" if try_manifest(source, f"{chip} cp-async") else "no"


def schedules(sources: list[str], chip: str) -> str:
    plans = filter(None, (try_manifest(WEIGHTS + source, chip) for source in sources))
    steps = [step for plan in plans for step in plan["functions"][0]["steps"]]
    names = [variant["name"] for step in steps for variant in step["variants"]]
    return ", ".join(dict.fromkeys(f"`{name.rstrip('0123456789')}`" for name in names))


def facts(chip: str) -> dict[str, str]:
    too_large = kernel("%x = memref.load %tile[%i] : !tile", tile=f"{1 << 24}xi8")
    shared_bytes = int(quote_refusal(too_large, chip, r"gives a block (\d+)"))
    matmuls = [MATMUL.replace("KIND", kind) for kind in _KINDS]
    return {
        "PTX version": manifest(kernel(""), chip)["ptx_version"],
        "Workgroup memory for a block": f"{shared_bytes / 1024:g} KiB",
        **{name: support(source, chip) for name, source in FEATURES.items()},
        "[Dequantize](../language.md#dequantize-and-quantize)": schedules([DEQUANTIZE], chip),
        "[Matmul](../matmul.md#schedules)": schedules(matmuls, chip),
    }


def element_table(field: str, chips: list[str]) -> str:
    """Types with the same answers share a row."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for element in (qview.Element(name) for name in (*TYPES, "tf32") if name != "bool"):
        levels = tuple(getattr(element.support(chip), field) for chip in chips)
        groups.setdefault(levels, []).append(f"`{element.mlir}`")
    return table(("Types", *chips), [(", ".join(names), *row) for row, names in groups.items()])


def page() -> Iterator[str]:
    chips = quote_refusal(kernel(""), "none", r"use one of (.*)").split(", ")
    columns = [facts(chip) for chip in chips]
    yield "# Chips"
    yield (
        "What the compiler accepts and reports for each chip. The last two rows are the schedules\n"
        "for MXFP4 weights and f16."
    )
    yield table(("", *chips), [(row, *(column[row] for column in columns)) for row in columns[0]])
    yield "## Element types"
    yield "From `qview.Element(dtype).support(chip)`. QView emulates with other instructions."
    for field, title in (
        ("conversion", "Conversion to and from f32"),
        ("arithmetic", "Arithmetic"),
        ("tensor_map", "Tiled loads through a tensor map"),
    ):
        yield from (f"### {title}", element_table(field, chips))
