"""The whole launch plan of a matmul: the cost model's choices, shapes, strides and workspaces."""

import numpy as np
import oracle
import pytest
import qview
from harness import CHIPS, DEFAULT, Target, simulator_only, unwritten
from harness.products import as_weights, exact_product, random_activations, random_weights
from harness.ptxas import assemble
from oracle import FORMATS, Tensor

MXFP4 = FORMATS["mxfp4"]


def operands(m, n, k, dtype="float16"):
    tensor = random_weights(MXFP4, (n, k), whole=True)
    x = random_activations((*np.atleast_1d(m), k), dtype, whole=True)
    return x, as_weights(tensor), exact_product(x, tensor)


def compile_matmul(target, w, tokens="?", lane="f16"):
    return target.compile(f"""
        !x = memref<{tokens}x?x{lane}>
        !w = {w.mlir_type({"f16": "float16", "f32": "float32"}.get(lane, lane))}
        !y = memref<{tokens}x?xf32>
        func.func @linear(%x: !x, %w: !w, %y: !y) {{
          qview.matmul %x, %w into %y : !x, !w into !y
          return
        }}""")


@simulator_only
@pytest.mark.parametrize(
    ("m", "n", "k", "schedule"),
    [
        (1, 130, 2880, "mma16"),
        (16, 1, 256, "mma16"),
        (17, 9, 288, "mma32"),
        (64, 9, 288, "mma64"),
        (65, 9, 96, "wgmma128"),
        (256, 5, 64, "wgmma256"),
        (300, 5, 64, "wgmma128"),
        (2, 3, 511, "general"),
        (70, 3, 1, "general"),
        (3, 5, 0, "general"),
    ],
)
def test_one_compilation_serves_every_shape(m, n, k, schedule):
    x, w, expected = operands(m, n, k)
    qview.linear(*operands(1, 1, 1)[:2])
    misses = qview._linear.multiplier.cache_info().misses
    with qview.simulating() as runs:
        y = qview.linear(x, w)
    assert runs[0].schedules == (schedule,)
    assert qview._linear.multiplier.cache_info().misses == misses
    np.testing.assert_array_equal(y, expected.astype(np.float16))


@pytest.mark.parametrize(("m", "n"), [(0, 4), (4, 0), ((2, 0), 4)])
def test_empty_results(m, n):
    x, w, expected = operands(m, n, 256)
    assert qview.linear(x, w).shape == expected.shape


@pytest.mark.parametrize("chip", CHIPS)
def test_each_chip_assembles_its_schedules(chip):
    x, w, expected = operands(128, 9, 256)
    kernel = assemble(compile_matmul(Target(chip), w))
    assert ("wgmma.mma_async" in kernel.ptx) == (chip == "sm_90a")
    assert ("f16x2.e2m1x2" in kernel.ptx) == (chip in ("sm_100a", "sm_120a"))
    if Target(chip).runs:
        kernel.call(x, w, y := unwritten(expected.shape, "float32"))
        np.testing.assert_array_equal(y, expected)


def test_a_static_count_of_tokens_needs_few_kernels():
    x, w, expected = operands(5, 9, 256)
    kernel = compile_matmul(DEFAULT, w, tokens=5)
    names = {entry["name"] for entry in kernel.manifest["kernels"]}
    assert names == {"linear_mma8", "linear_general", "linear_sum"}
    kernel.call(x, w, y := unwritten(expected.shape, "float32"))
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize(
    "cut",
    [
        lambda x: x[0, 0, :256],
        lambda x: x[:, :, :256],
        lambda x: x[:, 1:3, 8:264],
        lambda x: x[1, :, 1:257],
        lambda x: x[1, ::-1, :256],
        lambda x: x[1, :, ::2],
        lambda x: np.broadcast_to(x[0, 0, :256], (5, 256)),
        lambda x: np.asfortranarray(x[0, :, :256]),
    ],
    ids=["vector", "batched", "apart", "unaligned", "reversed", "gaps", "broadcast", "columns"],
)
def test_strided_and_batched_activations(cut):
    tensor = random_weights(MXFP4, (12, 256), whole=True)
    x = cut(random_activations((2, 4, 512), "float16", whole=True))
    expected = exact_product(x, tensor).astype(np.float16)
    np.testing.assert_array_equal(qview.linear(x, as_weights(tensor)), expected)


@pytest.mark.parametrize("splits", [1, 2])
@pytest.mark.parametrize(
    "cut",
    [
        lambda y: y[:, :, :12],
        lambda y: y[:, :3, 1:13],
        lambda y: y[:, :, ::-2],
        lambda y: y[:, ::-1, 12:],
    ],
    ids=["columns", "apart", "gaps", "reversed"],
)
def test_only_the_output_is_written(cut, splits):
    room = unwritten((2, 4, 24), "float32")
    wanted = room.copy()
    x, w, expected = operands(cut(room).shape[:2], 12, 512)
    bias = np.arange(24, dtype=np.float16)[::2]
    cut(wanted)[...] = expected + bias
    out = cut(room)
    assert qview.linear(x, w, bias, out, schedule=qview.Schedule("mma", 8, splits=splits)) is out
    np.testing.assert_array_equal(room, wanted)


@simulator_only
@pytest.mark.parametrize(("size", "splits"), [(0, 1), (767, 1), (768, 2), (10**5, 4)])
def test_the_callers_workspace_limits_the_split(size, splits):
    x, w, expected = operands(8, 11, 2048)
    workspace = np.full(size, 0xFF, np.uint8)
    with qview.simulating() as runs:
        y = qview.linear(x, w, workspace=workspace, schedule="mma8")
    assert (runs[0].grid[1], len(runs)) == (splits, min(splits, 2))
    np.testing.assert_array_equal(y, expected.astype(np.float16))
    assert (workspace[8 * 12 * 4 * splits :] == 0xFF).all()


# The matmul rows of the known pitfalls.


@pytest.mark.parametrize("schedule", ["mma16", "wgmma16", "general"])
def test_the_smallest_scale_is_not_zero(schedule):
    if schedule == "wgmma16" and DEFAULT.chip != "sm_90a":
        pytest.skip("this GPU has no wgmma")
    format = FORMATS["mxfp8_e4m3"]
    codes = oracle.encode(np.full((1, 128), 256.0), format.element)
    w = as_weights(Tensor(format, codes, np.zeros((1, 4), np.uint8)))
    x = np.full((1, 128), 2.0**112).astype(oracle.dtype_of("bfloat16"))
    assert qview.linear(x, w, schedule=schedule).item() == 1


def test_a_size_that_is_no_multiple_of_the_tile():
    values, scales = np.full((2880, 1440), 0x22, np.uint8), np.full((2880, 90), 127, np.uint8)
    w = qview.QuantizedTensor(values, scales, "mxfp4", (2880, 2880))
    assert (qview.linear(np.ones((1, 2880), np.float16), w) == 2880).all()


@pytest.mark.parametrize("lane", ["f32", "tf32"])
@pytest.mark.parametrize("k", [1, 256])
def test_tf32_is_rounded_and_not_cut(lane, k):
    w = qview.quantize(np.eye(1, k, dtype=np.float32), "mxfp4")
    w = w if lane == "f32" else w.repack()
    x = np.full((1, k), 0x3F801800, np.uint32).view(np.float32)
    compile_matmul(DEFAULT, w, 1, lane).call(x, w, y := unwritten((1, 1), "float32"))
    assert y.item() == 1 + 2**-10
