"""bitsandbytes' 4-bit tables, NF4 and FP4. Blocks run through the flattened weight."""

import functools
import math

import numpy as np

from ..._scheme import Scheme
from ..._tensor import QuantizedTensor
from ..._text import parse_json
from ..refusals import Unsupported
from ..settings import Settings, positive
from .layer import Array, Layer, Reading, Shape
from .rows import high_nibble_first

_STATES = {f".quant_state.bitsandbytes__{kind}": kind for kind in ("nf4", "fp4")}
PARTS = ("", ".absmax", ".quant_map", ".nested_absmax", ".nested_quant_map", *_STATES)
_LONGEST_STATE = 10_000


def read(layer: Layer) -> Reading:
    part = next((part for part in _STATES if part in layer.parts), next(iter(_STATES)))
    state = _read_state(layer, part)
    extents = state.need("shape")
    if not isinstance(extents, list) or not extents:
        raise Unsupported(f"shape: expected a list of extents, got {extents!r:.60}")
    shape = tuple(positive("shape", extent) for extent in extents)
    count, size = math.prod(shape), positive("blocksize", state.need("blocksize"))
    # For sharded training, the bytes may be stored as any type.
    codes = layer.take("", None).reshape(-1).view(np.uint8)
    if codes.size != -(-count // 2):
        raise Unsupported(
            f"it has {codes.size} bytes, but its shape {shape} needs {-(-count // 2)}"
        )

    # Without a reshape, a matmul is faster.
    in_rows = len(shape) == 2 and shape[1] % math.lcm(size, 2) == 0
    blocks = (shape[0], shape[1] // size) if in_rows else (-(-count // size),)
    is_nested = state.get("nested_blocksize") is not None
    scales: Array | QuantizedTensor
    if is_nested:
        scales = _take_nested_scales(layer, state, blocks)
    else:
        scales = layer.take(".absmax", ["float32"], (math.prod(blocks),)).reshape(blocks)
    scale = scales.scheme if isinstance(scales, QuantizedTensor) else "float32"
    scheme = _with_table(layer.take(".quant_map", ["float32"], (16,)).tobytes(), size, scale, None)
    stored = shape if len(scales.shape) == 2 else (count,)
    w = QuantizedTensor(codes, scales, scheme, stored, packing=high_nibble_first(stored))
    return w.reshape(shape), f"bitsandbytes {_STATES[part]}{' nested' * is_nested}"


@functools.lru_cache(maxsize=64)
def _with_table(
    table: bytes, block: int | tuple[int | None, ...], scale: str | Scheme, offset: str | None
) -> Scheme:
    """Every layer repeats the tables, which are slow to check."""
    entries = np.frombuffer(table, np.float32)
    return Scheme(
        "uint4" if len(entries) == 16 else "uint8", block, scale, offset=offset, table=entries
    )


def _read_state(layer: Layer, part: str) -> Settings:
    text = layer.take(part, ["uint8"]).reshape(-1)[:_LONGEST_STATE].tobytes()
    if (state := parse_json(text)) is None:
        raise Unsupported(f"{layer.stem}{part} is not valid JSON")
    return Settings(state, layer.stem + part)


def _take_nested_scales(layer: Layer, state: Settings, blocks: Shape) -> QuantizedTensor:
    """They keep their rows only if their own blocks are parts of a row, or whole rows."""
    size, count = positive("nested_blocksize", state.need("nested_blocksize")), math.prod(blocks)
    block: tuple[int | None, ...] = (size,)
    if len(blocks) == 2 and size % blocks[1] == 0:
        block = (size // blocks[1], None)
    elif blocks[-1] % size:
        blocks = (count,)
    table = layer.take(".nested_quant_map", ["float32"], (256,))
    codes = layer.take(".absmax", ["uint8"], (count,))
    scales = layer.take(".nested_absmax", ["float32"], (-(-count // size),))
    if not isinstance(offset := state.need("nested_offset"), int | float) or abs(offset) > 1e38:
        raise Unsupported(f"nested_offset: expected a float32 number, got {offset!r:.60}")
    scheme = _with_table(table.tobytes(), block, "float32", "float32")
    offsets = np.full(scales.shape, offset, np.float32)
    return QuantizedTensor(codes, scales, scheme, blocks, offsets=offsets)
