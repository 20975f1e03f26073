"""Seeded draws of schemes, shapes, layout chains and positions, against NumPy."""

import copy
import math
from dataclasses import dataclass, replace

import numpy as np
import oracle
import pytest
from harness import (
    BLOCK,
    CHIPS,
    MLIR_TYPES,
    THOROUGH,
    Target,
    View,
    aligned_copy,
    argument,
    grid_for,
    random_tensor,
)
from harness.formats import choose, random_format
from harness.layouts import HOLE, Chain, pick
from harness.ptxas import assemble
from harness.reads import FAR

DRAWS = 1000 if THOROUGH else 50
TARGETS = [Target(chip, portable) for chip in CHIPS for portable in (False, False, True)]
TARGETS = [target for target in TARGETS if target.runs]


@dataclass
class Accesses:
    """Each thread accesses `width` lanes, at a position from a table."""

    chain: Chain
    width: int
    checked: bool
    #: The last coordinate is the table's times this.
    step: int
    table: np.ndarray
    #: The number of the stored element in each lane, or a hole.
    elements: np.ndarray

    def keep(self, rows):
        self.table, self.elements = self.table[rows], self.elements[rows]

    def keep_disjoint(self):
        """So that no two threads write one element."""
        taken, rows = set(), []
        for row, lanes in enumerate(self.elements.tolist()):
            if taken.isdisjoint(own := set(lanes) - {HOLE}):
                taken |= own
                rows.append(row)
        self.keep(rows)

    def run(self, target, source, source_type, lanes, element, access):
        """`access` may use %view at POSITION, and its row of `lanes` as %x. Gives the flags."""
        make, type = self.chain.apply(source_type)
        rank, width = self.table.shape[1], self.width
        coordinates = "".join(
            f"""
            %axis{axis} = arith.constant {axis} : index
            %p{axis} = memref.load %table[%t, %axis{axis}] : !table"""
            for axis in range(rank)
        )
        position = ", ".join([*(f"%p{axis}" for axis in range(rank - 1)), "%last"])
        text = f"""
        !table = memref<?x{rank}xindex>
        !lanes = memref<?x{width}x{element}>
        !vector = vector<{width}x{element}>
        !view = {type}
        gpu.module @kernels {{
          gpu.func @access(%source: {source_type}, %table: !table, %lanes: !lanes,
                           %flags: memref<?x{width}xi8> {self.chain.parameters}) kernel {{
            {make}
            %t = gpu.global_id x
            %c0 = arith.constant 0 : index
            %count = memref.dim %table, %c0 : !table
            %active = arith.cmpi ult, %t, %count : index
            scf.if %active {{{coordinates}
              %step = arith.constant {self.step} : index
              %last = arith.muli %p{rank - 1}, %step : index
              %inside = qview.is_in_bounds %view[{position}] : !view -> vector<{width}xi1>
              %bytes = arith.extui %inside : vector<{width}xi1> to vector<{width}xi8>
              vector.store %bytes, %flags[%t, %c0] : memref<?x{width}xi8>, vector<{width}xi8>
              %x = vector.load %lanes[%t, %c0] : !lanes, !vector
              {access.replace("POSITION", position)}
            }}
            gpu.return
          }}
        }}"""
        print(target, text, self.chain.operands, self.chain.indices)
        flags = np.zeros(self.elements.shape, np.int8)
        assemble(target.compile(text)).launch(
            *(source, self.table, lanes, flags, *self.chain.operands, *self.chain.indices),
            grid=grid_for(len(self.table)),
            block=BLOCK,
        )
        np.testing.assert_array_equal(flags, self.elements != HOLE)

    def check_read(self, op, target, source, source_type, stored, element, random):
        lanes = stored.ravel()[random.integers(stored.size, size=self.elements.shape)]
        masked = self.checked and random.random() < 0.5
        expected = lanes.copy() if masked else np.zeros_like(lanes)
        inside = self.elements != HOLE
        expected[inside] = stored.ravel()[self.elements[inside]]
        bounds = "masked(%x)" if masked else "checked" * self.checked
        read = f"""%y = qview.{op} %view[POSITION] {bounds} : !view -> !vector
                   vector.store %y, %lanes[%t, %c0] : !lanes, !vector"""
        self.run(target, source, source_type, lanes, element, read)
        oracle.assert_same_bits(lanes, expected)

    def write(self, op, target, source, source_type, values, element):
        """Writes the stored tensor's `values` where the lanes lie. Gives a mask of those places."""
        self.keep_disjoint()
        write = f"qview.{op} %x, %view[POSITION] {'checked' * self.checked} : !vector, !view"
        self.run(target, source, source_type, values.ravel()[self.elements], element, write)
        return np.isin(np.arange(values.size), self.elements).reshape(values.shape)


def random_shape(random):
    rows = random.integers(1, 6, choose(random, [0, 1, 1, 1, 2, 4]))
    return (*rows.tolist(), choose(random, [7, 32, 45, 64, 96, 128]))


def random_accesses(random, shape):
    chain = Chain(random, np.arange(math.prod(shape)).reshape(shape))
    for _ in range(random.integers(4)):
        chain.grow()
    width = choose(random, [1, 2, 3, 4, 8, 8, 16, 32])
    step, extents = choose(random, [1, 2, width, width]), chain.elements.shape
    columns = [random.integers(-1, extent + 1, 600) for extent in extents[:-1]]
    table = np.stack([*columns, random.integers(-2, extents[-1] // step + 2, 600)], axis=1)
    table[np.arange(len(FAR)), random.integers(len(extents), size=len(FAR))] = FAR
    lanes = table[:, -1:] * step + np.arange(width)
    elements = pick(chain.elements, *table.T[:-1, :, None], lanes)
    inside = (elements != HOLE).all(axis=1)
    checked = not inside.any() or random.random() < 0.5
    accesses = Accesses(chain, width, checked, step, table, elements)
    if not checked:
        accesses.keep(inside)
    return accesses


def hide(random, shape):
    return tuple(choose(random, [None, extent]) for extent in shape)


def random_quantized(random, writable):
    """The oracle's tensor, its view, the launch argument, that one's type and any packed axis."""
    shape = random_shape(random)
    format = random_format(random, len(shape))
    known = choose(random, ["none", "none", "whole", *["global"] * bool(format.global_op)])
    constant = None if known == "none" else choose(random, [None, 0.25, 4.0, 0.3])
    result = choose(random, [*oracle.RESULTS * 2, "float64", "tf32"])
    view = View(format, result, hide(random, shape), known, constant, writable=writable)
    if random.random() < 0.5:
        view = replace(view, multiple_of=(*[1] * (len(shape) - 1), math.gcd(shape[-1], 96)))
    tensor = random_tensor(view, shape, int(random.integers(1000)))
    if constant is None and known != "global" and not format.global_op and random.random() < 0.4:
        axis = int(random.integers(len(shape)))
        source = argument(tensor, view, axis)
        return tensor, view, source, source.mlir_type(result, writable=writable), axis
    return tensor, view, argument(tensor, view), str(view), None


@pytest.mark.parametrize("seed", range(DRAWS))
def test_quantized_reads(seed):
    random = np.random.default_rng([1, seed])
    tensor, view, source, type, _ = random_quantized(random, writable=False)
    stored, target = tensor.dequantize(view.result), choose(random, TARGETS)
    accesses = random_accesses(random, tensor.shape)
    accesses.check_read("quantized_read", target, source, type, stored, view.type, random)


@pytest.mark.parametrize("seed", range(DRAWS))
def test_quantized_writes(seed):
    random = np.random.default_rng([2, seed])
    tensor, view, source, type, axis = random_quantized(random, writable=True)
    other = replace(tensor, codes=random.permutation(tensor.codes.ravel()).reshape(tensor.shape))
    with np.errstate(all="ignore"):
        noisy = other.dequantize("float64") * random.uniform(0.7, 1.3, tensor.shape)
    values, before = oracle.round_to(noisy, view.result), copy.copy(source.values)
    accesses = random_accesses(random, tensor.shape)
    written = accesses.write(
        "quantized_write", choose(random, TARGETS), source, type, values, view.type
    )

    bits, codes = tensor.format.bits, np.where(written, tensor.encode(values), tensor.codes)

    def packed(codes):
        return oracle.pack(codes, bits) if axis is None else oracle.pack_along(codes, bits, axis)

    # Padding keeps its bits too.
    np.testing.assert_array_equal(source.values ^ before, packed(codes ^ tensor.codes))


PLAIN = {"int8": "i8", "int16": "i16", "int64": "i64", "float6_e3m2fn": "f6E3M2FN"}
PLAIN |= {name: MLIR_TYPES[name] for name in ("float8_e4m3fn", *oracle.RESULTS, "float64", "tf32")}


def random_plain(random, writable):
    """Values, an array that holds others, its view's type and its element's."""
    shape, name = random_shape(random), choose(random, list(PLAIN))
    values, array = (oracle.round_to(random.uniform(-25, 25, shape), name) for _ in range(2))
    array, layout = aligned_copy(array), ""
    if random.random() < 0.4:
        array = aligned_copy(array.T[::-1])[::-1].T
        layout = f", strided<[{', '.join('?' * len(shape))}], offset: ?>"
    extents = "".join(f"{extent or '?'}x" for extent in hide(random, shape))
    type = f"!qview.view<memref<{extents}{PLAIN[name]}{layout}>{', writable' * writable}>"
    return values, array, type, PLAIN[name]


@pytest.mark.parametrize("seed", range(DRAWS // 2))
def test_plain_reads(seed):
    random = np.random.default_rng([3, seed])
    _, array, type, element = random_plain(random, writable=False)
    accesses = random_accesses(random, array.shape)
    accesses.check_read("read", choose(random, TARGETS), array, type, array, element, random)


@pytest.mark.parametrize("seed", range(DRAWS // 2))
def test_plain_writes(seed):
    random = np.random.default_rng([4, seed])
    values, array, type, element = random_plain(random, writable=True)
    before, accesses = array.copy(), random_accesses(random, array.shape)
    written = accesses.write("write", choose(random, TARGETS), array, type, values, element)
    oracle.assert_same_bits(array, np.where(written, values, before))
