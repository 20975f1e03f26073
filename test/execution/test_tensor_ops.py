"""The ops on tensors: through the pipeline, through linalg, and in tiles."""

from dataclasses import replace

import numpy as np
import oracle
import pytest
from harness import DEFAULT, THOROUGH, View, cpu, random_tensor
from harness.formats import choose
from harness.functions import dequantizing, multiplying, quantizing, random_tensor_format
from harness.products import TUNED_FORMATS, random_weights
from oracle import FORMATS, Format

DRAWS = 200 if THOROUGH else 10
AWQ = Format("uint4", "float16", (32,), stores_zeros=True)
HQQ = Format("uint4", "float16", (64,), float_zero="float16")


def on_gpu(function, text=None):
    function.run_in_place(DEFAULT.compile(text or str(function)).call)


def on_cpu(function, text=None):
    lowered = cpu.qview_opt(text or function, "--qview-to-linalg").stdout
    function.run_in_place(cpu.compile_for_cpu(lowered))


def bufferized_first(function):
    on_cpu(function, cpu.mlir_opt(function, cpu.BUFFERIZE, plugin=True))


routes = pytest.mark.parametrize("run", [on_gpu, on_cpu, bufferized_first])


def random_shape(random):
    rows = random.integers(1, 6, random.integers(3))
    return (*rows.tolist(), choose(random, [7, 32, 45, 96]))


def normal(shape, dtype="float32"):
    values = np.random.default_rng(shape).normal(size=shape)
    return oracle.round_to(values * 2.0 ** (np.arange(shape[-1]) // 16), dtype)


@routes
@pytest.mark.parametrize("seed", range(DRAWS))
def test_dequantize(run, seed):
    random = np.random.default_rng([seed, len(run.__name__)])
    shape = random_shape(random)
    format = random_tensor_format(random, len(shape))
    view = View(format, known=choose(random, ["none", "none", "whole"]))
    result = choose(random, [*oracle.RESULTS * 2, "float64"])
    # On the CPU, upstream has no storage for single narrow floats.
    unpacked = random.random() < 0.4 and (run is on_gpu or "int" in format.element)
    run(dequantizing(random_tensor(view, shape, seed), result, random.random() < 0.5, unpacked))


@routes
@pytest.mark.parametrize("seed", range(DRAWS // 2))
def test_quantize_under_given_scales(run, seed):
    random = np.random.default_rng([seed, 1, len(run.__name__)])
    shape = random_shape(random)
    format = replace(random_tensor_format(random, len(shape)), float_zero=None)
    tensor = random_tensor(View(format), shape, seed)
    with np.errstate(all="ignore"):
        noisy = tensor.dequantize("float64") * random.uniform(0.7, 1.3, shape)
    values = oracle.round_to(noisy, choose(random, oracle.RESULTS))
    tensor.codes = tensor.encode(values)
    run(quantizing(values, tensor, keep_scales=True, dynamic=random.random() < 0.5))


def quantize_nvfp4(values, _):
    return oracle.quantize_nvfp4(values)


RULES = {
    "mxfp6": (oracle.quantize_mx, FORMATS["mxfp6_e3m2"]),
    "nvfp4": (quantize_nvfp4, None),
    "zeros": (oracle.quantize_min_max, AWQ),
    "offsets": (oracle.quantize_min_max, Format("int2", "float32", (2, 5), offset="bfloat16")),
}


@pytest.mark.parametrize("run", [on_gpu, on_cpu])
@pytest.mark.parametrize("rule", RULES)
def test_quantize_chooses_scales(run, rule):
    values = normal((3, 75), "float16")
    quantize, format = RULES[rule]
    run(quantizing(values, quantize(values, format), dynamic=rule == "zeros"))


@pytest.mark.parametrize("run", [on_gpu, on_cpu])
@pytest.mark.parametrize(
    ("format", "dtype", "options"),
    [
        (FORMATS["mxfp6_e2m3"], "float16", {"bias": True}),
        (FORMATS["nvfp4"], "bfloat16", {"transposed": True}),
        (AWQ, "float16", {"unpacked": True}),
        (HQQ, "float16", {}),
        (replace(HQQ, float_zero="float32", offset="bfloat16"), "bfloat16", {}),
        (TUNED_FORMATS["fp8"], "float32", {"dynamic": True, "bias": True}),
    ],
)
def test_matmul(run, format, dtype, options):
    run(multiplying(random_weights(format, (128, 256)), 3, dtype, **options))


def test_float_zero_points_in_each_schedule():
    function = multiplying(random_weights(HQQ, (128, 512)), 8, "float16")
    source = cpu.qview_opt(function, "--qview-bufferize-functions").stdout
    line = next(line for line in source.splitlines() if "qview.matmul" in line)
    for kind in "mma", "wgmma", "general":
        if kind == "wgmma" and DEFAULT.chip != "sm_90a":
            continue
        chosen = line.replace(" : ", f" {{schedule = #qview.schedule<{kind}>}} : ", 1)
        function.arguments[-1][...] = 0
        on_gpu(function, source.replace(line, chosen))


def transformed(function, steps):
    """By stock mlir-opt, with `%op` the function's QView op."""
    text = f"""
    module attributes {{transform.with_named_sequence}} {{
      {function}
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %op = transform.structured.match ops{{["qview.tensor_dequantize", "qview.tensor_quantize",
          "qview.tensor_matmul"]}} in %root : (!transform.any_op) -> !transform.any_op
        {steps}
        transform.yield
      }}
    }}"""
    passes = "transform-interpreter,test-transform-dialect-erase-schedule,canonicalize"
    result = cpu.mlir_opt(text, passes, plugin=True)
    assert result.index("scf.for") < result.index("qview.tensor_")
    return result


def tiled(function, sizes):
    types = ", ".join(["!transform.any_op"] * (1 + len(sizes)))
    return transformed(
        function,
        f"""%tiled:{1 + len(sizes)} = transform.structured.tile_using_for %op
              tile_sizes {list(sizes)} : (!transform.any_op) -> ({types})""",
    )


@pytest.mark.parametrize("seed", range(DRAWS))
def test_dequantize_in_any_tiles(seed):
    random = np.random.default_rng([seed, 2])
    shape = (7, choose(random, [75, 96]))
    tensor = random_tensor(View(random_tensor_format(random, 2)), shape, seed)
    function = dequantizing(tensor, "float32", dynamic=random.random() < 0.5)
    on_cpu(function, tiled(function, (choose(random, [2, 3]), choose(random, [5, 18, 32, 64]))))


@pytest.mark.parametrize("rule", RULES)
def test_quantize_in_tiles(rule):
    values = normal((5, 203))
    quantize, format = RULES[rule]
    function = quantizing(values, quantize(values, format), dynamic=rule == "mxfp6")
    on_cpu(function, tiled(function, (2, 3)))


@pytest.mark.parametrize(("transposed", "columns"), [(False, 7), (True, 7), (True, 64)])
def test_matmul_in_tiles(transposed, columns):
    function = multiplying(random_weights(AWQ, (72, 96)), 5, "float16", transposed, bias=True)
    on_cpu(function, tiled(function, (2, columns)))


def test_dequantize_fuses_into_a_hosts_loop():
    tensor = random_tensor(View(FORMATS["mxfp6_e2m3"]), (6, 96))
    function = dequantizing(tensor, "float32")
    out = function.parameters[-1]
    function.body = f"""
        %empty = tensor.empty() : {out.type}
        {function.body.replace("%y", "%w").replace(out.name, "%empty")}
        %y = linalg.negf ins(%w : {out.type}) outs({out}) -> {out.type}"""
    function.check = lambda y: oracle.assert_same_bits(y, -tensor.dequantize("float32"))
    fuse = """
        %user = transform.structured.match ops{["linalg.negf"]} in %root
          : (!transform.any_op) -> !transform.any_op
        %fused:3 = transform.structured.fuse %user tile_sizes [4, 20]
          : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)"""
    on_cpu(function, transformed(function, fuse))


@pytest.mark.parametrize("split", ["tile_sizes [4, 32]", "num_threads [2, 5]"])
def test_parallel_tiles_bufferize(split):
    function = dequantizing(random_tensor(View(FORMATS["mxfp6_e2m3"]), (7, 96)), "float16")
    steps = f"""%tiled:2 = transform.structured.tile_using_forall %op {split}
                  : (!transform.any_op) -> (!transform.any_op, !transform.any_op)"""
    on_cpu(function, cpu.mlir_opt(transformed(function, steps), cpu.BUFFERIZE, plugin=True))
