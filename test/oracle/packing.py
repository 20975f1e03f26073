"""The dense packing: a little-endian bit stream along the last axis, each row on a new byte."""

import numpy as np

from .scalars import Array


def bits_of(codes: Array, bits: int) -> Array:
    """Adds a last axis with each code's bits, the lowest first."""
    spaced = np.ascontiguousarray(codes[..., None]).view(np.uint8)
    return np.unpackbits(spaced, axis=-1, count=bits, bitorder="little")


def pack(codes: Array, bits: int) -> Array:
    *rows, length = codes.shape
    stream = bits_of(codes, bits).reshape(*rows, length * bits)
    return np.packbits(stream, axis=-1, bitorder="little")


def unpack(packed: Array, bits: int, length: int) -> Array:
    stream = np.unpackbits(packed, axis=-1, count=length * bits, bitorder="little")
    stream = stream.reshape(*packed.shape[:-1], length, bits)
    return np.packbits(stream, axis=-1, bitorder="little").view(f"u{-(-bits // 8)}")[..., 0]


def pack_along(codes: Array, bits: int, axis: int) -> Array:
    """As GPTQ does: each 32-bit word has as many neighbours on `axis` as fit, the first lowest."""
    count = 32 // bits
    last = np.moveaxis(codes, axis, -1).astype(np.uint32)
    last = np.pad(last, [(0, 0)] * (codes.ndim - 1) + [(0, -last.shape[-1] % count)])
    groups = last.reshape(*last.shape[:-1], last.shape[-1] // count, count)
    words = (groups << (bits * np.arange(count, dtype=np.uint32))).sum(-1, dtype=np.uint32)
    return np.ascontiguousarray(np.moveaxis(words, -1, axis))
