"""Warps that read fragments of any views, multiply them, and write the sums."""

from dataclasses import replace

import numpy as np
import oracle
from harness import MLIR_TYPES, View, argument, unwritten
from harness.boxes import expected_tile
from harness.formats import choose
from harness.layouts import HOLE, pick
from harness.products import random_activations, random_weights

from .matmul import any_weight_format
from .operands import Given, Memory, any_chain, any_target, between, chance, hide
from .program import Program


def _window(numbers, corner, size):
    """Of the last two axes."""
    rows, columns = (start + np.arange(n) for start, n in zip(corner[-2:], size, strict=True))
    return pick(numbers, *corner[:-2], rows[:, None], columns)


def _corner(random, shape, size):
    """Mostly one whose tile is aligned. Often it fits, if it can."""
    free = [
        choose(random, [0, 0, 8, between(random, -3, 9), max(extent - n, 0)])
        for extent, n in zip(shape[-2:], size, strict=True)
    ]
    return [
        *(between(random, 0, n - 1) for n in shape[:-2]),
        *np.minimum(free, shape[-2:]).tolist(),
    ]


def draw(random):
    lane = choose(random, [*oracle.RESULTS, "tf32"])
    dtype, element = lane.replace("tf", "float"), MLIR_TYPES[lane]
    rows, tokens = choose(random, [2, 2, 4]), between(random, 1, 3)
    pair = 4 // oracle.dtype_of(lane).itemsize
    run, order = 2 * pair * choose(random, [1, 1, 2, 3, 4]), choose(random, ["", "interleaved"])
    warps, steps = between(random, 1, 2), between(random, 1, 2)
    m, n, k = 8 * tokens, 8 * rows * warps, 4 * run * steps

    def shape_near(*size):
        extents = (extent + choose(random, [0, 8, 32, between(random, -5, 9)]) for extent in size)
        return (*[2] * chance(random, 0.2), *extents)

    # Small integers give exact sums.
    format = replace(any_weight_format(random, "direct"), scale_format=None)
    shape, seed, whole = shape_near(n, k), between(random, 0, 2**30), not format.table
    tensor, view = (
        random_weights(format, shape, seed, whole),
        View(format, lane, hide(random, shape)),
    )
    w = Given.parts("%source", tensor, view)
    if not format.float_zero and chance(random, 0.7):
        w = Given.whole("%source", str(view), argument(tensor, view))
    while (chain := any_chain(random, shape, choose(random, [0, 0, 1, 2]))).elements.ndim < 2:
        pass
    x, y = random_activations(shape_near(m, k), dtype, seed, whole=True), shape_near(m, n)
    inputs, outputs = Memory.draw(random, x.shape), Memory.draw(random, y)
    result = choose(random, oracle.RESULTS) if whole else "float32"
    before = unwritten(y, result)

    corners, bounds, elements, lines = {}, {}, {}, []
    for name, numbers, size in [
        ("w", chain.elements, (n, k)),
        ("x", np.arange(x.size).reshape(x.shape), (m, k)),
        ("y", np.arange(before.size).reshape(y), (m, n)),
    ]:
        corner = _corner(random, numbers.shape, size)
        elements[name] = _window(numbers, corner, size)
        bounds[name] = "checked" * bool((elements[name] == HOLE).any() or chance(random, 0.2))
        shifts = {"w": ["%top", "%k"], "x": ["%c0", "%k"], "y": ["%c0", "%top"]}[name]
        shifts = [*["%c0"] * (len(corner) - 2), *shifts]
        corners[name] = ", ".join(f"%{name}{axis}_" for axis in range(len(corner)))
        lines.append(
            "".join(
                f"\n    %{name}{axis}_ = affine.apply affine_map<(i) -> (i + {start})>({shift})"
                for axis, (start, shift) in enumerate(zip(corner, shifts, strict=True))
            )
        )
    weights = expected_tile(tensor.dequantize(lane), elements["w"])
    activations, written = expected_tile(x, elements["x"]), elements["y"] != HOLE
    exact = activations.astype(np.float64) @ weights.astype(np.float64).T + 0.0
    # By step, warp, row of a fragment, group, and thread of the group.
    shares = weights.reshape(warps, rows, 8, steps, -1, 4, pair if order else run)
    shares = shares.transpose(3, 0, 2, 5, 1, 4, 6).reshape(steps, 32 * warps, rows * run)

    def check(kernel):
        found, out = unwritten(shares.shape, lane), outputs.holding(before)
        arguments = *w.arguments, inputs.holding(x), out, found, *chain.operands, *chain.indices
        kernel.launch(*arguments, grid=1, block=block)
        oracle.assert_same_bits(found, shares, "the fragments")
        sums, out = oracle.round_to(exact, result), out.flatten()
        sums[written] = out[elements["y"][written]]
        if whole:
            np.testing.assert_array_equal(sums, oracle.round_to(exact, result))
        else:
            oracle.assert_product(sums, activations, weights)
        assert (np.delete(out, elements["y"][written]) == before.flat[0]).all()

    block = choose(random, [(32 * warps, 1), (16, 2 * warps)])
    make, type = chain.apply(w.type)
    sums = f"vector<{rows}x{2 * tokens}x{MLIR_TYPES[result]}>"
    source = f"""
!w = {type}
!x = !qview.view<{inputs.type(element)}>
!y = !qview.view<{outputs.type(MLIR_TYPES[result])}, writable>
!a = vector<{rows}x{run}x{element}>
!b = vector<{tokens}x{run}x{element}>
!sums = vector<{rows}x{2 * tokens}xf32>
!share = vector<{rows * run}x{element}>
!shares = memref<?x?x{rows * run}x{element}>
gpu.module @kernels {{
gpu.func @multiply({w.parameters}, %x: !x, %y: !y, %shares: !shares {chain.parameters}) kernel {{
  {w.statement}
  {make}
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = memref.dim %shares, %c0 : !shares
  %i = gpu.thread_id x
  %j = gpu.thread_id y
  %t = affine.apply affine_map<(i, j) -> (i + 16 * j)>(%i, %j)
  %top = affine.apply affine_map<(t) -> (t floordiv 32 * {8 * rows})>(%t)
  %zeros = arith.constant dense<0.0> : !sums
  %sums = scf.for %step = %c0 to %steps step %c1 iter_args(%before = %zeros) -> !sums {{
    %k = affine.apply affine_map<(i) -> (i * {4 * run})>(%step){lines[0]}{lines[1]}
    %a = qview.fragment_read %view[{corners["w"]}] {bounds["w"]} {order} : !w -> !a
    %b = qview.fragment_read %x[{corners["x"]}] {bounds["x"]} {order} : !x -> !b
    %share = vector.shape_cast %a : !a to !share
    vector.store %share, %shares[%step, %t, %c0] : !shares, !share
    %after = qview.mma %a, %b, %before : !a, !b, !sums
    scf.yield %after : !sums
  }}{lines[2]}
  %result = qview.convert %sums : !sums to {sums}
  qview.fragment_write %result, %y[{corners["y"]}] {bounds["y"]} : {sums}, !y
  gpu.return
}}
}}"""
    return Program(source, any_target(random), check)
