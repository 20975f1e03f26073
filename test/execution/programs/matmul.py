"""A host function with a matmul, in any schedule that fits. docs/matmul.md has what each needs."""

from dataclasses import replace

import numpy as np
import oracle
from harness import MLIR_TYPES, Target, View, aligned_copy, unwritten
from harness.formats import choose
from harness.products import as_weights, random_activations, random_weights
from qview import Schedule

from .operands import Given, Memory, any_format, any_target, between, chance, hide, with_float_zeros
from .program import Program

HALVES = ("float16", "bfloat16")


def any_weight_format(random, kind):
    format = any_format(random, rank=2)
    while kind == "wgmma" and format.bits > 8:
        format = any_format(random, rank=2)
    if kind in ("mma", "wgmma") and format.block and (format.block[-1] or 8) % 8:
        format = replace(format, block=(*format.block[:-1], choose(random, [8, 16, 64, 128])))
    format = with_float_zeros(random, format, 0.25)
    # Larger ones would leave the range of f16.
    return replace(format, zero_bias=int(np.clip(format.zero_bias, -8, 8)))


def weights_within(dtype, format, shape, seed, whole):
    """The bound needs weights that the activations' type holds. Quantized scales can exceed f16."""
    for attempt in range(seed, seed + 100):
        tensor = random_weights(format, shape, attempt, whole)
        with np.errstate(over="ignore"):
            if np.isfinite(tensor.dequantize(dtype)).all():
                return tensor
    raise AssertionError(f"no weights of {format} fit {dtype}")


def draw(random):
    kind = choose(random, ["general", "direct", "mma", "mma", "wgmma", "wgmma"])
    target = Target("sm_90a") if kind == "wgmma" else any_target(random)
    has_ring = kind in ("mma", "wgmma")
    dtype = choose(random, HALVES if kind == "wgmma" else oracle.RESULTS)
    tokens, stages = choose(random, [8, 8, 8, 16, 16, 32, 64]), between(random, 2, 3)
    if kind == "mma":
        # The ring must fit in shared memory, of which these chips have the most.
        roomy = target.chip in ("sm_90a", "sm_100a")
        tokens = min(tokens, (64 if roomy else 32) // (2 if dtype == "float32" else 1))
        stages = stages if roomy else 2
    schedule = Schedule(
        kind,
        tokens=tokens,
        rows=choose(random, [64, 64, 128]),
        stages=stages if has_ring else None,
        splits=choose(random, [None, 1, 1, 2, 3]),
    )
    format, experts = any_weight_format(random, kind), choose(random, [0, 0, 1, 3])
    m, n = between(random, 1, schedule.tokens + 3), between(random, 1, schedule.rows + 9)
    k = {"general": between(random, 1, 90), "direct": 32 * between(random, 1, 6)}.get(kind)
    k = k or 64 * between(random, 4, 7)

    seed, shape = between(random, 0, 2**30), (*[experts] * bool(experts), n, k)
    # Small integers give exact sums, which show far smaller faults than the bound does.
    whole = not format.table and not format.scale_format and chance(random, 0.6)
    tensor = weights_within(dtype, format, shape, seed, whole)
    x = random_activations((m, k), dtype, seed, whole)
    if format.float_zero:
        w = Given.parts("%w", tensor, View(format, dtype, hide(random, shape)))
    else:
        storage = choose(random, ["dense", "dense", "repacked", *["packed"] * (not has_ring)])
        w = as_weights(tensor, between(random, 0, len(shape) - 1) if storage == "packed" else None)
        w = w.repack(choose(random, HALVES)) if storage == "repacked" else w
        w = Given.whole("%w", w.mlir_type(dtype), w)

    extras = {}
    offsets = np.array([0, *np.sort(random.integers(m + 1, size=max(experts - 1, 0))), m], np.int32)
    if experts:
        extras["experts"] = offsets, "memref<?xi32>"
    chosen = x
    if experts and kind != "wgmma" and chance(random, 0.7):
        x = x[: between(random, 1, m)]
        tokens = random.integers(-1, len(x) + 1, m, np.int32)
        tokens[random.random(m) < 0.1] = choose(random, [2**31 - 1, -(2**31)])
        extras["tokens"] = aligned_copy(tokens), "memref<?xi32>"
        chosen = np.pad(x, [(0, 1), (0, 0)])[np.clip(tokens, -1, len(x))]
    bias = random_activations(shape[:-1], dtype, seed + 1, whole) if chance(random, 0.4) else None
    if bias is not None:
        # Or else the bound would hide it.
        bias *= 256
        extras["bias"] = aligned_copy(bias), f"memref<{'?x' * bias.ndim}{MLIR_TYPES[dtype]}>"
    result = "float32" if whole else choose(random, oracle.RESULTS)
    largest = np.abs(tensor.dequantize("float64") @ x.astype(np.float64).T).max()
    if result == "float16" and largest > 2**15:
        # The bound does not allow for an output that overflows.
        result = "float32"
    inputs = Memory.draw(random, x.shape, ["dense", "padded", *["reversed"] * (kind == "general")])
    outputs = Memory.draw(random, (m, n))
    source = f"""
    !x = {inputs.type(MLIR_TYPES[dtype])}
    !w = {w.type}
    !y = {outputs.type(MLIR_TYPES[result])}
    func.func @linear(%x: !x, {w.parameters}, %y: !y
                      {"".join(f", %{name}: {type}" for name, (_, type) in extras.items())}) {{
      {w.statement}
      qview.matmul %x, %w into %y
          {" ".join(f"{name}(%{name} : {type})" for name, (_, type) in extras.items())}
          {{schedule = {schedule.mlir}}} : !x, !w into !y
      return
    }}"""

    def check(kernel):
        y = outputs.holding(unwritten((m, n), result))
        kernel.call(inputs.holding(x), *w.arguments, y, *(array for array, _ in extras.values()))
        for expert, weights in enumerate(tensor.dequantize("float32").reshape(-1, n, k)):
            rows = slice(*offsets[expert : expert + 2])
            added = np.zeros(n) if bias is None else bias.reshape(-1, n)[expert].astype(np.float64)
            oracle.assert_product(y[rows], chosen[rows], weights, added)
            if whole:
                np.testing.assert_array_equal(
                    y[rows], chosen[rows].astype(np.float64) @ weights.T + added
                )

    return Program(source, target, check)
