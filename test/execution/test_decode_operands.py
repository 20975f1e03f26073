"""`qview.decode` with any count of lanes and scales, and scales that it can see through."""

import itertools
from dataclasses import dataclass

import numpy as np
import oracle
import pytest
from harness import BLOCK, MLIR_TYPES, TARGETS, THOROUGH, aligned_copy, rotation, unwritten
from harness.scales import edge_scales
from oracle import ELEMENTS, RESULTS, SCALES

THREADS = 8 * BLOCK
# Exact in both halves, in only one of them, or in neither; and the ends of their ranges.
CONSTANTS = [
    *(1, -0.125, 0.0, -0.0, np.inf, np.nan, 448, 1024, 65504, 2.0**-24, 1 + 2.0**-10),
    *(2.0**16, 2.0**-25, 2.0**127, -(2.0**-133), 0.1, 2.0**-149, 3e38),
]


@dataclass(frozen=True)
class Scale:
    """A value that each thread loads, or a constant."""

    type: str
    constant: float | None = None
    # Scales of one type and one id are the same value.
    id: int = 0


@dataclass(frozen=True)
class Decode:
    element: str
    count: int
    scales: tuple[Scale, ...]
    result: str
    # Whether the scales are extended to f32 first.
    extended: bool = False

    @property
    def distinct(self):
        return list(dict.fromkeys(self.scales))

    @property
    def words(self):
        return -(-self.count * oracle.BITS[self.element] // 32)

    def define(self, i, scale):
        mlir, bits = MLIR_TYPES[scale.type], 8 * oracle.dtype_of(scale.type).itemsize
        if scale.constant is None:
            narrow = "arith.trunci" if bits < 32 else "arith.bitcast"
            lines = [
                f"%c{i}_ = arith.constant {i} : index",
                f"%word{i} = memref.load %scales[%t, %c{i}_] : memref<?x?xi32>",
                f"%bits{i} = {narrow} %word{i} : i32 to i{bits}",
                f"%s{i} = arith.bitcast %bits{i} : i{bits} to {mlir}",
            ]
        else:
            pattern = oracle.round_to(scale.constant, scale.type).view(f"u{bits // 8}")
            lines = [f"%s{i} = arith.constant {pattern:#x} : {mlir}"]
        if self.extended and mlir != "f32":
            return [*lines, f"%wide{i} = arith.extf %s{i} : {mlir} to f32"], f"%wide{i}"
        return lines, f"%s{i}"

    def kernel(self, name):
        definitions = {scale: self.define(i, scale) for i, scale in enumerate(self.distinct)}
        body = "\n".join(line for lines, _ in definitions.values() for line in lines)
        operands = ", ".join(definitions[scale][1] for scale in self.scales)
        scale_type = "f32" if self.extended else MLIR_TYPES[self.scales[0].type]
        packed = f"!qview.packed<{self.count} x {MLIR_TYPES[self.element]}>"
        source, words = f"memref<?x{self.words}xi32>", f"vector<{self.words}xi32>"
        lanes = f"{self.count}x{MLIR_TYPES[self.result]}"
        return f"""
        gpu.func @{name}(%in: {source}, %scales: memref<?x?xi32>, %out: memref<?x{lanes}>) kernel {{
          %c0 = arith.constant 0 : index
          %t = gpu.global_id x
          %words = vector.load %in[%t, %c0] : {source}, {words}
          %codes = qview.from_bits %words : {words} -> {packed}
          {body}
          %x = qview.decode %codes scales({operands} : {scale_type}) : {packed} -> vector<{lanes}>
          vector.store %x, %out[%t, %c0] : memref<?x{lanes}>, vector<{lanes}>
          gpu.return
        }}"""

    def check(self, kernel, name):
        random = np.random.default_rng(self.count)
        words = random.integers(2**32, size=(THREADS, self.words), dtype=np.uint32)
        codes = oracle.unpack(words.view(np.uint8), oracle.BITS[self.element], self.count)
        values = {
            scale: random.choice(edge_scales(scale.type), THREADS)
            if scale.constant is None
            else oracle.round_to(np.full(THREADS, scale.constant), scale.type)
            for scale in self.distinct
        }
        bits = np.stack([v.view(f"u{v.itemsize}").astype(np.uint32) for v in values.values()], 1)
        out = unwritten((THREADS, self.count), self.result)
        inputs = [aligned_copy(array.view(np.int32)) for array in (words, bits)]
        kernel.launch(*inputs, out, grid=THREADS // BLOCK, block=BLOCK, name=name)

        with np.errstate(all="ignore"):
            factors = np.stack([oracle.round_to(values[s], "float32") for s in self.scales], 1)
            factors = factors.repeat(self.count // len(self.scales), axis=1)
            expected = oracle.round_to(oracle.decode(codes, self.element) * factors, self.result)
        oracle.assert_same_bits(out, expected, str(self))


def check(target, decodes):
    kernel = target.compile_kernels(*(d.kernel(f"decode{i}") for i, d in enumerate(decodes)))
    for i, decode in enumerate(decodes):
        decode.check(kernel, f"decode{i}")


def loaded(scale_type, *ids):
    return tuple(Scale(scale_type, id=id) for id in ids)


@pytest.mark.parametrize("target", TARGETS)
def test_counts_of_lanes_and_scales(target):
    """Odd counts leave half a pair, and odd runs give the lanes of a pair different scales."""
    shapes = [(1, 1), (3, 3), (5, 1), (6, 2), (7, 1), (10, 2), (11, 1), (15, 5), (17, 1), (21, 3)]
    shapes += [(22, 1), (27, 1), (43, 1), (48, 3)]
    random = np.random.default_rng(0)
    decodes = [
        Decode(element, count, loaded(random.choice(SCALES), *range(runs)), result)
        for (count, runs), element, result in rotation(shapes, ELEMENTS, RESULTS)
    ]
    check(target, [*decodes, Decode("float6_e3m2fn", 256, loaded("float16", 0, 1), "float16")])


@pytest.mark.parametrize("target", TARGETS)
def test_fp4_tables(target):
    """Four lanes share a look-up, so a table must not serve a group with two scales."""
    runs = [(17, [0]), (18, [0]), (36, [0, 1]), (40, [0, 1]), (32, [0, 1, 1, 0]), (32, [0, 1] * 8)]
    decodes = [
        Decode("float4_e2m1fn", count, loaded(scale, *ids), result)
        for (count, ids), scale, result in rotation(runs, SCALES, RESULTS[:2])
    ]
    check(target, decodes)


@pytest.mark.parametrize("target", TARGETS)
def test_constant_scales(target):
    """A constant picks its recipe by its value, whatever its type."""
    constants = [Scale("float32", value) for value in CONSTANTS]
    constants += [Scale("float8_e8m0fnu", value) for value in (2.0**-127, 1, 2.0**17, np.nan)]
    constants += [Scale("float8_e4m3fn", -448), Scale("float16", 0.1), Scale("bfloat16", 1e-7)]
    decodes = [
        Decode(element, 16, (scale,), result)
        for scale, element, result in rotation(constants, ELEMENTS, RESULTS)
    ]
    check(target, decodes)


@pytest.mark.parametrize("target", TARGETS)
def test_unequal_powers_of_two(target):
    """Unpacking applies a power of two for free, but the same one to every lane."""
    scales = Scale("float32", 0.5), Scale("float32", 4)
    check(target, [Decode(element, 16, scales, "float16") for element in ("int4", "float4_e2m1fn")])


@pytest.mark.parametrize("target", TARGETS)
def test_extended_and_mixed_scales(target):
    narrow = [Scale(name) for name in SCALES[:-1]]
    pairs = [(scale, Scale(scale.type, id=1)) for scale in narrow]
    pairs += [(scale, Scale(scale.type, 2)) for scale in narrow]
    mixed = list(itertools.combinations([*narrow, Scale("float32", 0.5), Scale("float32")], 2))
    pairs += mixed if THOROUGH else mixed[::4]
    decodes = [
        Decode(element, 6, scales, result, extended=True)
        for scales, element, result in rotation(pairs, ELEMENTS, RESULTS)
    ]
    check(target, decodes)


@pytest.mark.parametrize("target", TARGETS)
def test_bf16_scales_are_not_narrowed_to_f16(target):
    """LLVM would do that to a product whose factors have no more mantissa bits than f16."""
    own = loaded("bfloat16", 0, 1)
    decodes = [Decode("int4", 1, own[:1], "float16"), Decode("float8_e5m2", 2, own, "float16")]
    decodes.append(Decode("int8", 2, (own[0], Scale("float16")), "float16", extended=True))
    check(target, decodes)
