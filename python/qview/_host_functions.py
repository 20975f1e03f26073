"""Host functions of one op, which are how the package runs the dialect's tensor-level ops.

Each takes the text of its arguments' types. Remembering the kernel saves the compiler from parsing
and hashing the same source for every call.
"""

import functools
from collections.abc import Mapping

from ._kernel import Kernel, compile
from ._schedule import Schedule
from ._types import mlir_name

_remembered = functools.lru_cache(maxsize=256)


def memref_type(rank: int, dtype: str, strided: bool) -> str:
    layout = f", strided<[{', '.join('?' * rank)}], offset: ?>" * strided
    return f"memref<{'?x' * rank}{mlir_name(dtype)}{layout}>"


def view_type(rank: int, result: str, parameters: str) -> str:
    return f"!qview.quantized_view<{'?x' * rank}{mlir_name(result)}, {parameters}>"


def _compile(
    name: str, types: Mapping[str, str], op: str, chip: str, portable: bool = False
) -> Kernel:
    """The argument `%x` has the type `!x`."""
    aliases = "".join(f"!{argument} = {type}\n" for argument, type in types.items())
    parameters = ", ".join(f"%{argument}: !{argument}" for argument in types)
    source = f"{aliases}func.func @{name}({parameters}) {{\n  {op}\n  return\n}}"
    return compile(source, chip, portable=portable, source_name=f"<{name}>")


@_remembered
def dequantizer(
    rank: int, result: str, parameters: str, chip: str, portable: bool, strided: bool = False
) -> Kernel:
    """It spells the types itself, so that a call that finds it here builds no text."""
    types = {"w": view_type(rank, result, parameters), "out": memref_type(rank, result, strided)}
    op = "qview.dequantize %w into %out : !w into !out"
    return _compile("dequantize", types, op, chip, portable)


@_remembered
def quantizer(x: str, w: str, keeps_scales: bool, chip: str) -> Kernel:
    op = f"qview.quantize %x into %w {'keep_scales' * keeps_scales} : !x into !w"
    return _compile("quantize", {"x": x, "w": w}, op, chip)


@_remembered
def repacker(source: str, target: str, chip: str) -> Kernel:
    op = "qview.repack %source into %target : !source into !target"
    return _compile("repack", {"source": source, "target": target}, op, chip)


@_remembered
def multiplier(
    x: str,
    w: str,
    y: str,
    extras: tuple[tuple[str, str], ...],
    schedule: Schedule | None,
    chip: str,
    portable: bool,
) -> Kernel:
    operands = "".join(f" {name}(%{name} : !{name})" for name, _ in extras)
    attributes = f" {{schedule = {schedule.mlir}}}" if schedule else ""
    op = f"qview.matmul %x, %w into %y{operands}{attributes} : !x, !w into !y"
    return _compile("linear", {"x": x, "w": w, "y": y, **dict(extras)}, op, chip, portable)
