"""Checked and masked reads at every edge. The simulator refuses any access outside a buffer."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
import qview
from harness import (
    DEFAULT,
    VARIED_FORMATS,
    Read,
    View,
    aligned_copy,
    argument,
    check_reads,
    random_tensor,
    simulator_only,
    unwritten,
)
from oracle import FORMATS, Format

each_format = pytest.mark.parametrize("format", VARIED_FORMATS.values(), ids=VARIED_FORMATS)
both_kinds = pytest.mark.parametrize("bounds", ["checked", "masked"])


def check(reads, *shapes):
    check_reads([(read, random_tensor(read.view, shape)) for read in reads for shape in shapes])


@both_kinds
@each_format
def test_both_ends_of_a_vector(format, bounds):
    reads = [
        Read(View(format, "float32"), None, bounds),
        Read(View(format, "bfloat16"), 5, bounds),
        Read(View(format), 8, bounds, step=8),
        Read(View(format), 6, bounds, step=12, offset=-1),
    ]
    check(reads, (0,), (1,), (3,), (8,), (127,), (128,), (131,))


@each_format
def test_all_edges_of_a_matrix(format):
    view = View(format, shape=(None, None))
    reads = [Read(view, 3, "masked"), Read(view, 16, "checked", step=16)]
    check(reads, (3, 37), (2, 64), (1, 1), (0, 8), (4, 0))


@both_kinds
@each_format
def test_extents_that_the_type_knows(format, bounds):
    """These let one test stand for all lanes, or look as if they might."""
    view = View(format, shape=(None, None), multiple_of=(1, 16))
    check([Read(view, 16, bounds, step=16), Read(view, 16, bounds, step=8)], (3, 48), (2, 0))
    check([Read(replace(view, multiple_of=(1, 8)), 16, bounds, step=16)], (3, 40))
    check([Read(View(format, shape=(2, 5)), 8, bounds, step=8)], (2, 5))


@both_kinds
def test_multiples_that_are_no_power_of_two(bounds):
    """A product that has wrapped around is no longer a multiple of 12."""
    view = View(Format("int4", "float16", (12,)), multiple_of=(12,))
    check([Read(view, 12, bounds, step=12), Read(view, 3, bounds, step=3)], (24,), (120,))


@pytest.mark.parametrize("shape", [(2, 3, 9), (2, 1, 2, 9), (2, 1, 2, 2, 5)], ids=str)
def test_higher_ranks(shape):
    view = View(Format("float6_e3m2fn", "float16", (2, 4)), shape=(None,) * len(shape))
    check([Read(view, 4, "masked", step=2), Read(replace(view, shape=shape), 2, "checked")], shape)


@pytest.mark.parametrize("scale", [np.nan, np.inf, -1.0])
@pytest.mark.parametrize("width", [None, 8])
def test_a_checked_lane_is_plus_zero_whatever_the_scale(scale, width):
    """A zero code with this scale would give NaN or -0."""
    loaded = View(Format("int4", "float32", (8,)))
    two_level = View(replace(loaded.format, global_op="mul"), known="global")
    whole = replace(loaded, known="whole")
    tensors = {view: random_tensor(view, (13,)) for view in (loaded, two_level, whole)}
    tensors[loaded].scales[...] = tensors[two_level].global_scale = scale
    tensors[whole].whole_scale = scale
    check_reads([(Read(view, width, "checked"), tensor) for view, tensor in tensors.items()])


@simulator_only
@both_kinds
@pytest.mark.parametrize("step", [1, 8])
def test_lanes_out_of_bounds_touch_no_memory(bounds, step):
    """Past the end of a row lies the next row, so only the counters can tell."""
    read = Read(View(FORMATS["mxfp8_e4m3"], shape=(None, None)), 8, bounds, step)
    kernel = DEFAULT.compile_kernels(read.kernel("read"))
    tensor = random_tensor(read.view, (3, 35))

    def bytes_loaded(table):
        with qview.simulating(counters=True) as runs:
            read.check(kernel, "read", tensor, table)
        traffic = runs[0].counters.global_traffic
        return [
            sum(line.used_bytes for line in traffic if line.buffer.endswith(f"({buffer})"))
            for buffer in ("values", "scales")
        ]

    assert bytes_loaded([[1, 40 // step], [1, -8 // step], [-1, 0], [3, 0]]) == [0, 0]
    values, scales = bytes_loaded([[1, 32 // step]])
    assert values == 3 and scales > 0


@simulator_only
def test_a_plain_read_out_of_bounds_is_caught():
    """Without this, the tests above would prove nothing about memory."""
    read = Read(View(FORMATS["mxfp4"]), 2, step=2)
    kernel = DEFAULT.compile_kernels(read.kernel("read"))
    weights = argument(random_tensor(read.view, (6,)), read.view)
    with pytest.raises(qview.SimulationError, match="values"):
        kernel.launch(weights, np.array([[3]]), 1, unwritten(2, "float16"), grid=1, block=1)


# Each gives the first three elements of %in as %x.
THREE_LANES = {
    "scalars": """
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %a = memref.load %in[%c0] : memref<3xT>
      %b = memref.load %in[%c1] : memref<3xT>
      %c = memref.load %in[%c2] : memref<3xT>
      %x = vector.from_elements %a, %b, %c : vector<3xT>""",
    "vector": "%x = vector.load %in[%c0] {alignment = 16} : memref<3xT>, vector<3xT>",
    "masked": """
      %mask = vector.constant_mask [3] : vector<4xi1>
      %zero = arith.constant dense<0> : vector<4xT>
      %four = vector.maskedload %in[%c0], %mask, %zero {alignment = 16}
          : memref<3xT>, vector<4xi1>, vector<4xT> into vector<4xT>
      %x = vector.shuffle %four, %four [0, 1, 2] : vector<4xT>, vector<4xT>""",
}


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("load", THREE_LANES)
def test_three_lanes_are_not_rounded_up_to_four(load, bits):
    source = f"""
    gpu.func @copy(%any: memref<3xT>, %out: memref<3xT>) kernel {{
      %c0 = arith.constant 0 : index
      %in = memref.assume_alignment %any, 16 : memref<3xT>
      {THREE_LANES[load]}
      vector.store %x, %out[%c0] : memref<3xT>, vector<3xT>
      gpu.return
    }}"""
    kernel = DEFAULT.compile_kernels(source.replace("xT", f"xi{bits}"))
    values = aligned_copy(np.array([5, -6, 7], f"int{bits}"))
    out = aligned_copy(np.zeros_like(values))
    kernel.launch(values, out, grid=1, block=1)
    assert out.tolist() == [5, -6, 7]


@pytest.mark.parametrize(("count", "bits"), [(3, 1), (3, 4), (3, 6), (6, 6), (7, 4), (6, 24)])
def test_narrow_lanes_are_loaded_from_just_their_bytes(count, bits):
    lanes = count * 8 // bits
    kernel = DEFAULT.compile_kernels(f"""
    gpu.func @widen(%in: memref<{count}xi8>, %out: memref<{lanes}xi32>) kernel {{
      %c0 = arith.constant 0 : index
      %bytes = vector.load %in[%c0] {{alignment = 16}} : memref<{count}xi8>, vector<{count}xi8>
      %narrow = vector.bitcast %bytes : vector<{count}xi8> to vector<{lanes}xi{bits}>
      %wide = arith.extui %narrow : vector<{lanes}xi{bits}> to vector<{lanes}xi32>
      vector.store %wide, %out[%c0] : memref<{lanes}xi32>, vector<{lanes}xi32>
      gpu.return
    }}""")
    stored = aligned_copy(np.random.default_rng(0).integers(0, 256, count, np.uint8))
    out = aligned_copy(np.zeros(lanes, np.int32))
    kernel.launch(stored, out, grid=1, block=1)
    stream = int.from_bytes(stored.tobytes(), "little")
    assert out.tolist() == [(stream >> bits * lane) % 2**bits for lane in range(lanes)]


@pytest.mark.parametrize("position", [-9, -3, 0, 30, 35, 37, 2**32, -(2**63), 2**63 - 2])
def test_constant_positions(position):
    """The bounds tests fold away, and must fold to the right side."""
    view = View(FORMATS["mxfp6_e2m3"], shape=(37,))
    kernel = DEFAULT.compile_kernels(f"""
    gpu.func @read(%w: {view}, %out: memref<4xf16>) kernel {{
      %c0 = arith.constant 0 : index
      %i = arith.constant {position} : index
      %fallback = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf16>
      %x = qview.quantized_read %w[%i] masked(%fallback) : {view} -> vector<4xf16>
      vector.store %x, %out[%c0] : memref<4xf16>, vector<4xf16>
      gpu.return
    }}""")
    tensor, out = random_tensor(view, (37,)), unwritten(4, "float16")
    kernel.launch(argument(tensor, view), out, grid=1, block=1)
    oracle.assert_same_bits(out, tensor.read([[position]], 4, "float16", [1, 2, 3, 4])[0])
