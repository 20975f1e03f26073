"""Probes of TMA copies and the bytes that they count on an mbarrier."""

import itertools
from collections.abc import Sequence

import ml_dtypes
import numpy as np
from qview import TensorMap

from .probe import FAULT, Array, Experiment, Outcome, probe

TILE_BYTES = 1024
#: Shared memory holds this before a copy, so the bytes that the copy leaves alone show.
UNTOUCHED = 0xEE
MAP = ".param .align 64 .b8 map[128]"
PROLOGUE = f"""
    .shared .align 1024 .b8 tile[{TILE_BYTES}];
    .shared .align 8 .b64 full;
    .reg .b64 %map;
    .reg .b16 %offset<3>;
    mov.b64 %map, map;
    cvta.param.u64 %map, %map;
    mov.u32 %r8, tile;
    mov.u32 %r9, 0;
  clear:
    add.u32 %r10, %r8, %r9;
    st.shared.u32 [%r10], {UNTOUCHED * 0x01010101};
    add.u32 %r9, %r9, 4;
    setp.lt.u32 %p, %r9, {TILE_BYTES};
    @%p bra clear;
    mbarrier.init.shared.b64 [full], 1;
    fence.proxy.async;"""


def vector(register: str, kind: str, values: Sequence[int]) -> tuple[str, str]:
    """Instructions that fill registers, innermost axis first, and the operand that lists them."""
    names = [f"%{register}{index}" for index in range(len(values))]
    moves = [f"mov.{kind} {name}, {x};" for name, x in zip(names, reversed(values), strict=True)]
    return "\n".join(moves), "{" + ", ".join(names) + "}"


def load(
    map: TensorMap,
    coords: Sequence[int],
    expected_bytes: int,
    predicted: Outcome | None,
    offsets: Sequence[int] = (),
) -> Experiment:
    """Gives the tile, and then a word that says whether the barrier's phase ended."""
    set_coords, position = vector("r", "s32", coords)
    set_offsets, taps = vector("offset", "u16", offsets)
    body = f"""{PROLOGUE}
        {set_coords}
        {set_offsets}
        mbarrier.arrive.expect_tx.shared.b64 _, [full], {expected_bytes};
        cp.async.bulk.tensor.{len(coords)}d.shared::cluster.global{".im2col" * bool(offsets)}\
.mbarrier::complete_tx::bytes [tile], [%map, {position}], [full]{f", {taps}" * bool(offsets)};
        mov.u32 %r9, 0;
      poll:
        mbarrier.test_wait.parity.shared.b64 %p, [full], 0;
        selp.u32 %r11, 1, 0, %p;
        add.u32 %r9, %r9, 1;
        setp.lt.and.u32 %p, %r9, 50, !%p;
        @%p nanosleep.u32 100000;
        @%p bra poll;
        st.global.u32 [%out+{TILE_BYTES}], %r11;
        mov.u32 %r9, 0;
      copy:
        add.u32 %r10, %r8, %r9;
        ld.volatile.shared.u32 %r11, [%r10];
        st.global.u32 [%out], %r11;
        add.u64 %out, %out, 4;
        add.u32 %r9, %r9, 4;
        setp.lt.u32 %p, %r9, {TILE_BYTES};
        @%p bra copy;"""
    return Experiment(MAP, body, [map], np.zeros(TILE_BYTES + 4, np.uint8), predicted)


def arrived(tile: Array) -> Array:
    """What `load` gives once `tile` is in shared memory and the phase has ended."""
    rest = bytes([UNTOUCHED]) * (TILE_BYTES - tile.nbytes)
    return np.frombuffer(tile.tobytes() + rest + bytes([1, 0, 0, 0]), np.uint8)


def counting(*shape: int) -> Array:
    return np.arange(1, 1 + np.prod(shape), dtype=np.uint32).reshape(shape)


def nan_fill(dtype: type) -> Experiment:
    row: Array = np.ones(16 // np.dtype(dtype).itemsize, dtype)
    tile = np.concatenate([row.view(np.uint16), np.full(8, 0x7FF7, np.uint16)])
    return load(TensorMap.tiled(row, (2 * row.size,), fill="nan"), [0], 32, arrived(tile))


@probe()
def nan_fill_f16() -> Experiment:
    """NaN fill puts 0x7FF7 in each f16."""
    return nan_fill(np.float16)


@probe()
def nan_fill_bf16() -> Experiment:
    """NaN fill puts 0x7FF7 in each bf16."""
    return nan_fill(ml_dtypes.bfloat16)


@probe()
def nan_fill_f32() -> Experiment:
    """NaN fill puts 0x7FF7 in both halves of each f32."""
    return nan_fill(np.float32)


@probe()
def nan_fill_f64() -> Experiment:
    """NaN fill puts 0x7FF7 in every 16 bits of each f64."""
    return nan_fill(np.float64)


@probe()
def fill_is_counted() -> Experiment:
    """A copy completes the bytes of its whole box, fill included."""
    matrix = counting(2, 4)
    tile = np.pad(matrix, ((1, 1), (4, 0)))
    return load(TensorMap.tiled(matrix, (4, 8)), [-1, -4], tile.nbytes, arrived(tile))


@probe()
def strided_rows_are_counted() -> Experiment:
    """With an element stride, a copy completes only the bytes of the rows that it takes."""
    matrix = counting(8, 4)
    map = TensorMap.tiled(matrix, (6, 4), element_strides=(2, 1))
    return load(map, [1, 0], 48, arrived(matrix[1:7:2]))


@probe()
def strided_rows_round_up() -> Experiment:
    """A box that its element stride does not divide moves, and counts, the quotient rounded up."""
    matrix = counting(8, 4)
    map = TensorMap.tiled(matrix, (5, 4), element_strides=(2, 1))
    return load(map, [0, 0], 48, arrived(matrix[0:5:2]))


@probe()
def too_many_bytes_expected() -> Experiment:
    """If the barrier expects more than the copy brings, the data arrives but the phase goes on."""
    matrix = counting(4, 4)
    predicted = arrived(matrix).copy()
    predicted[TILE_BYTES] = 0
    return load(TensorMap.tiled(matrix, (4, 4)), [0, 0], matrix.nbytes + 16, predicted)


@probe()
def too_few_bytes_expected() -> Experiment:
    """If the barrier expects less than the copy brings, the phase may end early, or never."""
    return load(TensorMap.tiled(counting(8, 32), (8, 32)), [0, 0], 128, None)


@probe()
def misaligned_coordinate() -> Experiment:
    """A copy whose innermost coordinate is not a multiple of 16 bytes kills the kernel."""
    return load(TensorMap.tiled(counting(4, 8), (4, 4)), [0, 1], 64, FAULT)


@probe()
def narrow_rows_fill_their_swizzle() -> Experiment:
    """A row narrower than the swizzle span still occupies the whole span."""
    matrix = counting(8, 8)
    tile = np.full((8 * 64 // 16, 4), UNTOUCHED * 0x01010101, np.uint32)
    for row, chunk in itertools.product(range(8), range(2)):
        address = row * 64 + chunk * 16
        tile[(address ^ (address >> 3 & 48)) // 16] = matrix[row, 4 * chunk : 4 * chunk + 4]
    return load(TensorMap.tiled(matrix, (8, 8), swizzle=64), [0, 0], matrix.nbytes, arrived(tile))


#: Ties and their neighbours, subnormals, the largest number and infinities.
F32_EDGES = np.array(
    [
        *(0x3F801000, 0x3F803000, 0x3F801001, 0x3F800FFF, 0xBF803000, 0x3F801800),
        *(0x00000001, 0x00003000, 0x80000000, 0x7F7FFFFF, 0x7F800000, 0xFF800000),
    ],
    np.uint32,
)
F32_NANS = np.array([0x7FC00000, 0x7F800001, 0x7FFFFFFF, 0xFFC01234], np.uint32)


@probe()
def tf32_map_rounds_to_even() -> Experiment:
    """A TFLOAT32 map rounds to nearest even as it loads, and keeps infinities."""
    rounded = (F32_EDGES + 0xFFF + (F32_EDGES >> 13 & 1)) & 0xFFFFE000
    map = TensorMap.tiled(F32_EDGES.view(np.float32), (12,), tf32=True)
    return load(map, [0], 48, arrived(rounded))


@probe()
def tf32_map_nans() -> Experiment:
    """A TFLOAT32 map keeps a NaN a NaN, with bits that are not known."""
    return load(TensorMap.tiled(F32_NANS.view(np.float32), (4,), tf32=True), [0], 16, None)


@probe()
def f32_map_copies_bits() -> Experiment:
    """A FLOAT32 map changes no bit, of subnormals and NaNs either."""
    bits = np.concatenate([F32_EDGES, F32_NANS])
    return load(TensorMap.tiled(bits.view(np.float32), (16,)), [0], 64, arrived(bits))


def im2col(steps: tuple[int, int], start: tuple[int, int, int]) -> Experiment:
    """Takes 24 pixels of two 4 x 5 images, with unlike corners and taps on the two axes."""
    images, lower, upper, taps = counting(2, 4, 5, 4), (-1, -2), (-1, 0), (1, 2)
    rows, columns = (
        range(low, extent + high, step)
        for low, high, extent, step in zip(lower, upper, (4, 5), steps, strict=True)
    )
    walk = list(itertools.product(range(5), rows, columns))
    padded = np.pad(images, ((0, 3), (0, 8), (0, 8), (0, 0)))
    pixels = [padded[n, h + taps[0], w + taps[1]] for n, h, w in walk[walk.index(start) :][:24]]
    map = TensorMap.im2col(images, lower, upper, 4, 24, element_strides=(1, *steps, 1))
    return load(map, [*start, 0], 24 * 16, arrived(np.array(pixels)), taps)


@probe()
def im2col_walk() -> Experiment:
    """im2col walks W, then H, then images, between its corners, and counts pixels x channels."""
    return im2col((1, 1), (0, 1, 1))


@probe()
def im2col_strided_walk() -> Experiment:
    """im2col steps by the element strides, restarts at the lower corner and fills past the end."""
    return im2col((2, 3), (0, -1, 1))


@probe()
def store_tail() -> Experiment:
    """A store may overwrite the bytes from the tensor's edge up to the next multiple of 16."""
    matrix = np.full((2, 32), 7, np.uint8)
    body = f"""{PROLOGUE}
        mov.u32 %r0, 0;
        cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {{%r0, %r0}}], [tile];
        cp.async.bulk.commit_group;
        cp.async.bulk.wait_group 0;"""
    # `out` is the whole matrix, so the bytes past the map's edge come back too.
    return Experiment(MAP, body, [TensorMap.tiled(matrix[:, :18], (2, 32))], matrix, None)
