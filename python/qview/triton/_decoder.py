"""Defines a `@triton.jit` function for each scheme."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import triton
import triton.language as tl

from .. import _runtime
from .._errors import ArgumentError
from .._scheme import Scheme
from .._types import TYPES, name_of
from ._call import FLOATS, Call

_RESULTS = ("float16", "bfloat16", "float32")


def decoder(scheme: Scheme | str, dtype: object = "float16") -> Any:
    """A `@triton.jit` function that turns a tile of packed words into its values, exactly.

    It is `decode(words, scales, global_scale=None, zeros=None, offsets=None, scale_scales=None,
    scale_zeros=None, scale_offsets=None)`, and takes what the scheme has. Codes run along the last
    axis of `words`. FP6 comes as a tuple of three tensors, which hold every third word. Each entry
    on the last axis of the other operands covers an equal share of the codes. Stored zero points
    are codes if they come as integers, and may also be float16, bfloat16 or float32 numbers.
    """
    if not isinstance(scheme, Scheme):
        scheme = Scheme.named(scheme)
    name = next((n for n in _RESULTS if dtype is FLOATS[TYPES[n].mlir]), name_of(dtype))
    if name not in _RESULTS:
        raise ArgumentError(
            f"dtype: expected one of {', '.join(_RESULTS)}, got {name}; "
            "decode to float32, and convert that"
        )
    if triton.knobs.runtime.interpret:
        raise ArgumentError(
            "Triton's interpreter runs no PTX; unset TRITON_INTERPRET, and without a GPU run the "
            "compiled kernel with qview.simulate"
        )
    return _define(scheme, TYPES[name].mlir)


@functools.cache
def _define(scheme: Scheme, result: str) -> Any:
    sources = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    facts = (scheme.mlir, result, _runtime.compiler_digest(), sources)
    digest = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
    # Triton's cache key covers the constexprs that a function names, and skips its builtins.
    key = tl.constexpr(digest)

    def build(key: object, words: Any, _semantic: Any = None, **operands: Any) -> Any:
        return Call(_semantic, scheme, result).build(words, operands)

    expand = tl.core.builtin(build)

    # Triton reads an annotation as the type of a constant.
    def decode(  # type: ignore[no-untyped-def]
        words,
        scales,
        global_scale=None,
        zeros=None,
        offsets=None,
        scale_scales=None,
        scale_zeros=None,
        scale_offsets=None,
    ):
        return expand(
            key,
            words,
            scales=scales,
            global_scale=global_scale,
            zeros=zeros,
            offsets=offsets,
            scale_scales=scale_scales,
            scale_zeros=scale_zeros,
            scale_offsets=scale_offsets,
        )

    # Within a kernel, and as an argument of one, Triton tells functions apart by name alone.
    decode.__qualname__ = f"decode_{digest}"
    return triton.jit(decode)
