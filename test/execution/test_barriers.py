"""Loops that refill a tile or go round a ring. Each warp reads the whole of each tile."""

import oracle
import pytest
import qview
from harness import DEFAULT, View, aligned_copy, needs_tma, random_tensor, simulator_only, unwritten
from harness.timings import timings
from oracle import FORMATS

pytestmark = needs_tma

ROWS, COLUMNS, ROW_BYTES, WARPS = 4, 128, 96, 3
TILE = View(
    FORMATS["mxfp6_e2m3"], "float16", (ROWS, COLUMNS), "whole", 0.5, values_space="workgroup"
)
SHARED = "#gpu.address_space<workgroup>"
# Each runs BODY for %i from 0 to %steps.
LOOPS = {
    "for": "scf.for %i = %c0 to %steps step %c1 { BODY }",
    "while": """
      scf.while (%i = %c0) : (index) -> index {
        %more = arith.cmpi ult, %i, %steps : index
        scf.condition(%more) %i : index
      } do {
      ^body(%i: index):
        BODY
        %next = arith.addi %i, %c1 : index
        scf.yield %next : index
      }""",
    "branches": """
        cf.br ^head(%c0 : index)
      ^head(%i: index):
        %more = arith.cmpi ult, %i, %steps : index
        cf.cond_br %more, ^body, ^done
      ^body:
        BODY
        %next = arith.addi %i, %c1 : index
        cf.br ^head(%next : index)
      ^done:""",
}


def load(step, barrier, tile="%tile", type="!tile"):
    return f"""
      %top_{step[1:]} = arith.muli {step}, %c4 : index
      qview.tensor_map_load %map[%top_{step[1:]}, %c0] into {tile} signal {barrier} : !map, {type}
    """


def consume(step, tile="%tile", type="!tile"):
    """Writes the tile's values to `%out[warp, step]`."""
    return f"""
      %w_{tile[1:]} = qview.make_quantized_view values({tile} : {type}) : !view
      func.call @write_out(%w_{tile[1:]}, {step}, %out) : (!view, index, !out) -> ()
    """


def stage(name, step, stages):
    """Defines `name` as the ring's tile for a step."""
    return f"""
      {name}_slot = arith.remui {step}, %stages : index
      {name} = memref.subview %ring_tiles[{name}_slot, 0, 0] [1, {ROWS}, {ROW_BYTES}] [1, 1, 1]
          : memref<{stages}x{ROWS}x{ROW_BYTES}xi8, {SHARED}> to !stage
    """


def check(body, step_counts=(0, 1, 2, 5), stages=2, functions="", written=lambda step: True):
    kernel = DEFAULT.compile(f"""
    !view = {TILE}
    !map = !qview.tensor_map<tiled, box = {ROWS}x{ROW_BYTES}xi8>
    !tile = memref<{ROWS}x{ROW_BYTES}xi8, {SHARED}>
    !stage = memref<{ROWS}x{ROW_BYTES}xi8, strided<[{ROW_BYTES}, 1], offset: ?>, {SHARED}>
    !out = memref<{WARPS}x?x{ROWS}x{COLUMNS}xf16>
    gpu.module @kernels {{
      {functions}
      func.func private @write_out(%w: !view, %step: index, %out: !out) {{
        %t = gpu.thread_id x
        %warp = affine.apply affine_map<(t) -> (t floordiv 32)>(%t)
        %row = affine.apply affine_map<(t) -> (t mod 32 floordiv 8)>(%t)
        %column = affine.apply affine_map<(t) -> (t mod 8 * 16)>(%t)
        %x = qview.quantized_read %w[%row, %column] : !view -> vector<16xf16>
        vector.store %x, %out[%warp, %step, %row, %column] : !out, vector<16xf16>
        return
      }}
      gpu.func @run(%map: !map, %steps: index, %out: !out)
          workgroup(%tile: !tile, %other: !tile,
                    %ring_tiles: memref<{stages}x{ROWS}x{ROW_BYTES}xi8, {SHARED}>) kernel {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        %c4 = arith.constant 4 : index
        %stages = arith.constant {stages} : index
        {body}
        gpu.return
      }}
    }}""")
    for steps in step_counts:
        tensor = random_tensor(TILE, (max(steps, 1) * ROWS, COLUMNS), seed=steps)
        codes = qview.TensorMap.tiled(aligned_copy(tensor.packed()), (ROWS, ROW_BYTES))
        tiles = tensor.dequantize("float16").reshape(-1, ROWS, COLUMNS)
        expected = unwritten((WARPS, *tiles.shape), "float16")
        for step in filter(written, range(steps)):
            expected[:, step] = tiles[step]
        for timing in timings():
            out = unwritten(expected.shape, "float16")
            with timing:
                kernel.launch(codes, steps, out, grid=1, block=32 * WARPS)
            oracle.assert_same_bits(out, expected, f"{steps} steps")


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_a_loop_refills_one_tile(loop):
    body = f"""
      {load("%i", "%full")}
      qview.barrier_commit %full
      qview.barrier_wait %full
      {consume("%i")}"""
    check("%full = qview.barrier_create : !qview.barrier\n" + loop.replace("BODY", body))


def test_the_phase_follows_the_waits_and_not_the_loop():
    check(
        f"""
      %full = qview.barrier_create : !qview.barrier
      %c3 = arith.constant 3 : index
      scf.for %i = %c0 to %steps step %c1 {{
        %rest = arith.remui %i, %c3 : index
        %wanted = arith.cmpi ne, %rest, %c1 : index
        scf.if %wanted {{
          {load("%i", "%full")}
          qview.barrier_commit %full
          qview.barrier_wait %full
          {consume("%i")}
        }}
      }}""",
        step_counts=[9],
        written=lambda step: step % 3 != 1,
    )


def test_commits_without_a_copy():
    """Nothing holds the electing warp back, so it could run two phases ahead of another."""
    check(f"""
      %full = qview.barrier_create : !qview.barrier
      scf.for %i = %c0 to %steps step %c1 {{
        scf.for %j = %c0 to %i step %c1 {{
          qview.barrier_commit %full
          qview.barrier_wait %full
        }}
        {load("%i", "%full")}
        qview.barrier_commit %full
        qview.barrier_wait %full
        {consume("%i")}
      }}""")


def test_two_barriers_are_awaited_out_of_order():
    check(
        f"""
      %first = qview.barrier_create : !qview.barrier
      %second = qview.barrier_create : !qview.barrier
      scf.for %i = %c0 to %steps step %c2 {{
        %j = arith.addi %i, %c1 : index
        {load("%i", "%first")}
        {load("%j", "%second", "%other")}
        qview.barrier_commit %first
        qview.barrier_commit %second
        qview.barrier_wait %second
        {consume("%j", "%other")}
        qview.barrier_wait %first
        {consume("%i")}
      }}""",
        step_counts=[2, 6],
    )


def test_two_tiles_and_barriers_swap_in_a_loop():
    check(f"""
      %first = qview.barrier_create : !qview.barrier
      %second = qview.barrier_create : !qview.barrier
      {load("%c0", "%first")}
      qview.barrier_commit %first
      %last:4 = scf.for %i = %c0 to %steps step %c1
          iter_args(%now = %tile, %next = %other, %now_full = %first, %next_full = %second)
          -> (!tile, !tile, !qview.barrier, !qview.barrier) {{
        %j = arith.addi %i, %c1 : index
        {load("%j", "%next_full", "%next")}
        qview.barrier_commit %next_full
        qview.barrier_wait %now_full
        {consume("%i", "%now")}
        scf.yield %next, %now, %next_full, %now_full : !tile, !tile, !qview.barrier, !qview.barrier
      }}
      qview.barrier_wait %last#2""")


HANDLES = "!map, !qview.barrier"
JOIN = f"""
    cf.cond_br %is_odd, ^join(%map, %odd : {HANDLES}), ^join(%map, %even : {HANDLES})
  ^join(%m: !map, %b: !qview.barrier):"""
# Each gives the map as %m, and the step's barrier as %b.
CHOICES = {
    "select": """
      %m = arith.select %is_odd, %map, %map : !map
      %b = arith.select %is_odd, %odd, %even : !qview.barrier""",
    "branch": JOIN,
    "switch": f"""
        %n = arith.index_cast %i : index to i32
        cf.switch %n : i32, [default: ^join(%map, %even : {HANDLES}), 1: ^odd,
                             3: ^join(%map, %odd : {HANDLES})]
      ^odd:
        cf.br ^join(%map, %odd : {HANDLES})
      ^join(%m: !map, %b: !qview.barrier):""",
    "region": f"""
      %m, %b = scf.execute_region -> ({HANDLES}) {{
        {JOIN}
        scf.yield %m, %b : {HANDLES}
      }}""",
}


@pytest.mark.parametrize("choice", CHOICES)
def test_a_map_and_a_barrier_are_chosen_at_run_time(choice):
    step = f"""
      %is_odd = arith.index_cast %i : index to i1
      {CHOICES[choice]}
      {load("%i", "%b").replace("%map", "%m")}
      qview.barrier_commit %b
      qview.barrier_wait %b
      {consume("%i")}"""
    check(f"""
      %odd = qview.barrier_create : !qview.barrier
      %even = qview.barrier_create : !qview.barrier
      {LOOPS["branches"].replace("BODY", step)}""")


def test_a_barrier_crosses_a_call():
    functions = f"""
      func.func private @fetch(%map: !map, %i: index, %tile: !tile, %full: !qview.barrier) {{
        %c0 = arith.constant 0 : index
        %c4 = arith.constant 4 : index
        {load("%i", "%full")}
        qview.barrier_commit %full
        qview.barrier_wait %full
        return
      }}"""
    body = f"""
      %full = qview.barrier_create : !qview.barrier
      scf.for %i = %c0 to %steps step %c1 {{
        func.call @fetch(%map, %i, %tile, %full) : (!map, index, !tile, !qview.barrier) -> ()
        {consume("%i")}
      }}"""
    check(body, functions=functions)


def test_a_copy_follows_the_threads_own_stores():
    check(f"""
      %full = qview.barrier_create : !qview.barrier
      %t = gpu.thread_id x
      %junk = arith.constant 85 : i8
      scf.for %i = %c0 to %steps step %c1 {{
        gpu.barrier
        memref.store %junk, %tile[%c1, %t] : !tile
        {load("%i", "%full")}
        qview.barrier_commit %full
        qview.barrier_wait %full
        {consume("%i")}
      }}""")


@pytest.mark.parametrize("stages", [2, 3, 4, 32])
def test_a_ring(stages):
    """The loop runs `stages - 1` copies ahead of the tile that it reads."""
    check(
        f"""
      %ring = qview.barrier_create : !qview.barrier<{stages}>
      %lead = arith.subi %stages, %c1 : index
      %end = arith.addi %steps, %lead : index
      scf.for %i = %c0 to %end step %c1 {{
        %loads = arith.cmpi ult, %i, %steps : index
        scf.if %loads {{
          {stage("%next", "%i", stages)}
          {load("%i", f"%ring[%i of {stages}]", "%next", "!stage")}
          qview.barrier_commit %ring[%i of {stages}]
        }}
        %reads = arith.cmpi uge, %i, %lead : index
        scf.if %reads {{
          %j = arith.subi %i, %lead : index
          qview.barrier_wait %ring[%j of {stages}]
          {stage("%now", "%j", stages)}
          {consume("%j", "%now", "!stage")}
        }}
      }}""",
        step_counts=[0, 1, stages, 2 * stages + 3],
        stages=stages,
    )


def test_the_slots_of_a_ring_keep_phases_of_their_own():
    """Slot `i * i mod 3` is never 2, and is 1 twice as often as 0."""
    check(
        f"""
      %ring = qview.barrier_create : !qview.barrier<3>
      scf.for %i = %c0 to %steps step %c1 {{
        %slot = arith.muli %i, %i : index
        {load("%i", "%ring[%slot of 3]")}
        qview.barrier_commit %ring[%slot of 3]
        qview.barrier_wait %ring[%slot of 3]
        {consume("%i")}
      }}""",
        step_counts=[8],
    )


@simulator_only
def test_a_read_before_the_wait_is_caught():
    """Without this, the tests above would prove nothing about races."""
    with pytest.raises(qview.SimulationError) as caught:
        check(f"""
          %full = qview.barrier_create : !qview.barrier
          {load("%c0", "%full")}
          qview.barrier_commit %full
          {consume("%c0")}
          qview.barrier_wait %full""")
    assert caught.value.kind == "unfinished-copy"
