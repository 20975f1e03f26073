"""Copies a box of entries out of a packed buffer on the host, and reads no other bytes."""

import functools

import numpy as np
import numpy.typing as npt

from . import _arrays
from ._errors import ArgumentError
from ._layouts import Shape
from ._packing import Packing, count_fragment_bytes, dense_packing

#: The positions to keep on each axis, in steps of 1.
Box = tuple[range, ...]
Bytes = npt.NDArray[np.uint8]
Addresses = npt.NDArray[np.int64]

#: Entries that are unpacked at once. Their addresses take far more memory than they do.
_CHUNK = 2**16


def as_bytes(what: str, array: _arrays.Array) -> Bytes:
    return _arrays.to_numpy(what, array).reshape(-1).view(np.uint8)


def _row_bytes(count: int, bits: int) -> int:
    return -(-count * bits // 8)


def _slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(part.start, part.stop) for part in box)


def tile_of(bits: int) -> tuple[int, int]:
    """The rows and columns of a tile of repacked codes, which is what one code is padded to."""
    return 16, count_fragment_bytes((1, 1), bits) * 8 // (16 * bits)


def copy_tiles(data: Bytes, shape: Shape, bits: int, box: Box) -> Bytes:
    """Repacked tiles lie in row-major order, and the box is made of whole ones."""
    if data.size < (size := count_fragment_bytes(shape, bits)):
        raise ArgumentError(f"expected {size} bytes of repacked codes, got {data.size}")
    tile = (*[1] * (len(shape) - 2), *tile_of(bits))
    counts = [-(-extent // step) for extent, step in zip(shape, tile, strict=True)]
    kept = tuple(slice(p.start // n, -(-p.stop // n)) for p, n in zip(box, tile, strict=True))
    return data[:size].reshape(*counts, -1)[kept].flatten()


def copy_box(
    data: Bytes, packing: Packing | None, shape: Shape, bits: int, box: Box
) -> tuple[Bytes, Packing | None]:
    """Gives dense rows. They have a packing only if all of some axis shares its entries."""
    if packing is None and box[-1].start * bits % 8 == 0:
        columns = slice(box[-1].start * bits // 8, _row_bytes(box[-1].stop, bits))
        return data.reshape(*shape[:-1], -1)[(*_slices(box[:-1]), columns)].copy(), None
    packing = packing or dense_packing(shape, bits)
    shared = [digits == ((0, 0),) for digits in packing._digits]
    kept = tuple(part[:1] if same else part for part, same in zip(box, shared, strict=True))
    result = _gather(data, packing, bits, kept)
    if kept == box:
        return result, None
    dense = dense_packing(tuple(map(len, kept)), bits)._digits
    strides = (0 if same else axis[0][1] for axis, same in zip(dense, shared, strict=True))
    return result, Packing(*strides)


def dense_copy(data: Bytes, packing: Packing | None, shape: Shape, bits: int) -> Bytes:
    """The whole buffer, in the default packing."""
    return _gather(data, packing or dense_packing(shape, bits), bits, tuple(map(range, shape)))


def _addresses(digits: tuple[tuple[int, ...], ...], part: range) -> Addresses:
    """What each position on one axis adds to an entry's address, in bits."""
    rest, total = np.arange(part.start, part.stop), np.zeros(len(part), np.int64)
    for extent, stride in digits[:-1]:
        rest, digit = np.divmod(rest, extent)
        total += digit * stride
    return total + rest * digits[-1][1]


def _gather(data: Bytes, packing: Packing, bits: int, box: Box) -> Bytes:
    leading = map(_addresses, packing._digits[:-1], box[:-1])
    rows = functools.reduce(np.add.outer, leading, np.array([packing._offset])).reshape(-1, 1)
    result = np.empty((len(rows), _row_bytes(len(box[-1]), bits)), np.uint8)
    for start in range(0, len(box[-1]) if len(rows) else 0, _CHUNK):
        columns = _addresses(packing._digits[-1], box[-1][start : start + _CHUNK])
        first, end = rows.min() + columns.min(), rows.max() + columns.max() + bits
        if first < 0 or end > 8 * data.size:
            raise ArgumentError(
                f"a packing names bits {first} to {end} of a buffer that has {8 * data.size}"
            )
        target = result[:, start * bits // 8 :][:, : _row_bytes(len(columns), bits)]
        step = _CHUNK // len(columns)
        for row in range(0, len(rows), step):
            entries = _read(data, rows[row : row + step] + columns, bits)
            target[row : row + step] = _pack(entries, bits)[:, : target.shape[1]]
    return result.reshape(*map(len, box[:-1]), result.shape[1])


def _read(data: Bytes, addresses: Addresses, bits: int) -> Addresses:
    first, shifts = addresses >> 3, addresses & 7
    words = data.take(first).astype(np.int64)
    for byte in range(1, -(-(int(shifts.max()) + bits) // 8)):
        later = np.minimum(first + byte, (addresses + bits - 1) >> 3)
        words |= data.take(later).astype(np.int64) << 8 * byte
    return (words >> shifts) & ((1 << bits) - 1)


def _pack(entries: Addresses, bits: int) -> Bytes:
    if bits >= 8:
        return entries.astype(f"<u{bits // 8}").view(np.uint8)
    # Four codes of 2, 4 or 6 bits fill whole bytes.
    padded = np.pad(entries.astype(np.uint32), [(0, 0), (0, -entries.shape[1] % 4)])
    words = functools.reduce(np.bitwise_or, (padded[:, i::4] << bits * i for i in range(4)))
    return words[..., None].view(np.uint8)[..., : bits // 2].reshape(len(entries), -1)
