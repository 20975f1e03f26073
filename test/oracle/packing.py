"""The dense packing: a little-endian bit stream along the last axis, each row on a new byte."""

import numpy as np

from .scalars import Array


def pack(codes: Array, bits: int) -> Array:
    *rows, length = codes.shape
    stream = np.unpackbits(codes[..., None], axis=-1, count=bits, bitorder="little")
    return np.packbits(stream.reshape(*rows, length * bits), axis=-1, bitorder="little")


def unpack(packed: Array, bits: int, length: int) -> Array:
    stream = np.unpackbits(packed, axis=-1, count=length * bits, bitorder="little")
    stream = stream.reshape(*packed.shape[:-1], length, bits)
    return np.packbits(stream, axis=-1, bitorder="little")[..., 0]
