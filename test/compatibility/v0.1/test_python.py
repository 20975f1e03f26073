"""Uses each public Python name and keyword of version 0.1. Later releases pass it unchanged.

test/peers/test_compatibility_v0_1.py does so for `qview.torch` and `qview.triton`.
"""

import pickle
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import oracle
import pytest
import qview
import safetensors.numpy
from compatibility.signatures import find_broken
from qview import ir, passmanager
from qview.dialects import qview as qv

# Small integers, which MXFP4 and every sum hold exactly.
WEIGHTS = np.random.default_rng(0).integers(-4, 5, (8, 32)).astype(np.float32)
X = np.random.default_rng(1).integers(-2, 3, (3, 32)).astype(np.float16)
MXFP4 = oracle.quantize_mx(WEIGHTS, oracle.FORMATS["mxfp4"])
W = qview.QuantizedTensor(MXFP4.packed(), MXFP4.scales, "mxfp4", WEIGHTS.shape)
ON_SIMULATOR = {"chip": "sm_90a", "device": "sim"}

DIAGONAL = f"""
!view = {W.mlir_type("float32")}
gpu.module @kernels {{
  gpu.func @diagonal(%w: !view, %out: memref<?xf32>) kernel {{
    %i = gpu.global_id x
    %x = qview.quantized_read %w[%i, %i] : !view -> f32
    memref.store %x, %out[%i] : memref<?xf32>
    gpu.return
  }}
}}"""
STORE = """.version 8.0
.target sm_90a
.address_size 64
.visible .entry store(.param .u64 out, .param .b32 value) {
  .reg .b32 r; .reg .b64 d;
  ld.param.u64 d, [out];
  ld.param.b32 r, [value];
  st.global.b32 [d], r;
  ret;
}"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QVIEW_CACHE_DIR", str(tmp_path / "cache"))


def test_signatures():
    assert find_broken(Path(__file__).with_name("signatures.txt"), "qview") == []


def test_version_and_device():
    assert tuple(map(int, qview.__version__.split(".")[:2])) >= (0, 1)
    simulator = qview.device(name="sim")
    assert isinstance(qview.device(), qview.Device)
    assert simulator.name == "sim" and simulator.chip.startswith("sm_") and simulator.description


def test_schemes():
    scales = qview.Scheme("uint8", 4, "float32", table=range(256))
    fields = {"element": "uint4", "block": (1, None), "scale": scales, "global_op": "div"}
    fields |= {"stores_zeros": True, "zero_bias": 1, "offset": "float16", "table": None}
    scheme = qview.Scheme(**fields)
    assert {name: getattr(scheme, name) for name in fields} == fields
    assert scales.table == tuple(range(256)) and len({scheme, qview.Scheme(**fields)}) == 1
    assert qview.Scheme(np.int8, block=None).mlir == "#qview.scheme<si8, scale = f32>"
    for name in "mxfp4", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp8_e4m3", "mxfp8_e5m2", "nvfp4":
        named, format = qview.Scheme.named(name=name), oracle.FORMATS[name]
        assert named == qview.Scheme(
            format.element, format.block, format.scale, global_op=format.global_op
        )


def test_a_tensor_over_the_callers_arrays():
    scheme = qview.Scheme(element="uint4", block=(1, 2), scale="float16", offset="float32")
    parts = {"values": np.uint8([[0x21, 0xF3]]), "scales": np.float16([[0.5, 2]])}
    parts |= {"zeros": np.uint8([[0x10]]), "offsets": np.float32([[0, 100]])}
    w = qview.QuantizedTensor(scheme=scheme, shape=(1, 4), global_scale=2.0, **parts)
    assert all(np.array_equal(getattr(w, name), array) for name, array in parts.items())
    assert (w.shape, w.global_scale, w.whole_scale, w.nbytes) == ((1, 4), 2, None, 19)
    assert (w.scheme.global_op, w.scheme.stores_zeros) == ("mul", True)
    assert w.dequantize().tolist() == [[1, 2, 108, 156]]


def test_packings_and_a_whole_scale():
    down_columns = qview.Packing.along(axis=0, shape=(2, 2), bits=4, word_bits=8)
    assert down_columns == qview.Packing([(2, 4), 16], 8, offset=0)
    codes, scheme = np.uint8([0x21, 0x43, 0, 0]), qview.Scheme("int4")
    for packing in down_columns, {"values": down_columns}:
        w = qview.QuantizedTensor(codes, None, scheme, (2, 2), whole_scale=0.5, packing=packing)
        assert w.dequantize().tolist() == [[0.5, 1.5], [1, 2]]


def test_dequantize_and_views():
    oracle.assert_same_bits(W.dequantize(dtype="float16"), WEIGHTS.astype(np.float16))
    out = np.empty(W.shape, np.float32)
    assert W.dequantize(out=out, schedule="general", portable=True, **ON_SIMULATOR) is out
    oracle.assert_same_bits(out, WEIGHTS)

    def view(w):
        return w.T[2:, ::2].reshape(2, -1, 4).transpose(1, 0, 2)[[3, 1]]

    oracle.assert_same_bits(view(W).dequantize("float32"), view(WEIGHTS))
    assert W.mlir_type(dtype="bfloat16", writable=True).startswith("!qview.quantized_view<?x?xbf16")


def test_repack():
    repacked = W.repack(dtype="bfloat16", device=None)
    expected = oracle.pack_fragments(MXFP4.codes, MXFP4.format, "bfloat16")
    assert np.array_equal(repacked.values, expected)
    assert np.array_equal(repacked.to_dense(device=None).values, MXFP4.packed())


def test_quantize():
    w = qview.quantize(array=WEIGHTS, scheme="mxfp4", **ON_SIMULATOR)
    assert np.array_equal(w.values, MXFP4.packed()) and np.array_equal(w.scales, MXFP4.scales)
    parts = {"scales": 0.5, "global_scale": 4.0, "zeros": 3, "offsets": 1.0}
    scheme, backwards = (
        qview.Scheme("uint8", offset="float32"),
        qview.Packing([(4, -8), 32], offset=24),
    )
    w = qview.quantize(np.float32([1, 3, 5, -1]), scheme, packing=backwards, **parts)
    assert w.values[:4].tolist() == [2, 5, 4, 3]


def test_linear():
    bias, out = np.arange(8, dtype=np.float16), np.empty((3, 8), np.float16)
    schedule = qview.Schedule("direct", 8, rows=None, stages=None, splits=1)
    fields = schedule.kind, schedule.tokens, schedule.rows, schedule.stages, schedule.splits
    assert fields == ("direct", 8, None, None, 1)
    assert schedule.mlir == "#qview.schedule<direct, tokens = 8, splits = 1>"
    options = {"schedule": schedule, "workspace": np.empty(64, np.uint8), "portable": True}
    assert qview.linear(x=X, w=W, bias=bias, out=out, **options, **ON_SIMULATOR) is out
    assert np.array_equal(out, X @ WEIGHTS.T + bias)


def test_experts():
    experts = {"expert_offsets": [0, 1, 2], "tokens": [2, 0], "expert_scales": np.float32([1, 2])}
    y = qview.linear(X, W.reshape(2, 4, 32), schedule="general8", **experts)
    assert np.array_equal(y, [WEIGHTS[:4] @ X[2], 2 * WEIGHTS[4:] @ X[0]])


def test_autotune():
    costs = iter([2.0, 1.0])
    best = qview.autotune(x=X, w=W, candidates=["general8"], measure=lambda call: next(costs))
    assert best == qview.Schedule(kind="general", tokens=8)


def test_compile_and_launch():
    options = {"portable": True, "line_info": True, "cp_async": False, "cache": False}
    kernel = qview.compile(source=DIAGONAL, chip="sm_80", source_name="diagonal.mlir", **options)
    assert isinstance(kernel, qview.Kernel) and kernel.origin == "compiler"
    assert ".target sm_80" in kernel.ptx and kernel.manifest["kernels"][0]["name"] == "diagonal"
    out = np.empty(8, np.float32)
    kernel.launch(W, out, grid=(2, 1, 1), block=4, name="diagonal", device="sim")
    assert np.array_equal(out, WEIGHTS.diagonal())

    key = kernel.key
    assert isinstance(key, qview.Key) and "sm_80" in str(key) and int(key.digest, 16)
    assert len({key, pickle.loads(pickle.dumps(key)), qview.compile(DIAGONAL, "sm_89").key}) == 2
    assert qview.compile(DIAGONAL, "sm_89").origin == "memory"


def test_call():
    source = f"""
        !w = {W.mlir_type()}
        func.func @expand(%w: !w, %out: memref<?x?xf32>) {{
          qview.dequantize %w into %out : !w into memref<?x?xf32>
          return
        }}"""
    out = np.empty(W.shape, np.float32)
    with qview.simulating() as runs:
        qview.compile(source).call(W, out, name="expand", schedule="general", device="sim")
    assert np.array_equal(out, WEIGHTS) and runs[0].schedules == ("general",)


def test_tensor_maps():
    options = {"swizzle": 0, "fill": "zero", "interleave": 0, "l2_promotion": 64, "tf32": False}
    array = WEIGHTS.copy()
    tiles = qview.TensorMap.tiled(array=array, box=(2, 8), element_strides=(1, 1), **options)
    assert tiles.array is array and tiles.box == tiles.tile_shape == (2, 8)
    assert tiles.mlir_type() == "!qview.tensor_map<tiled, box = 2x8xf32>"
    tile = tiles.load(coords=(7, 8), offsets=None, raw=False, **ON_SIMULATOR)
    assert np.array_equal(tile, [WEIGHTS[7, 8:16], np.zeros(8)])
    tiles.store(tile=tile, coords=(0, 0), **ON_SIMULATOR)
    assert np.array_equal(array[:2, :8], tile)

    window = {"lower": (-1,), "upper": (0,), "channels": 32, "pixels": 4, "element_strides": None}
    pixels = qview.TensorMap.im2col(array=WEIGHTS[None], **window, **options)
    assert (pixels.box, pixels.tile_shape) == (None, (4, 32))
    assert np.array_equal(pixels.load((0, -1, 0), (1,), **ON_SIMULATOR), WEIGHTS[:4])


def test_the_simulator():
    out = np.zeros(1, np.int32)
    options = {"hazards": True, "schedule": "random", "seed": 1, "step_limit": 100, "threads": 1}
    sizes = {"grid": (1, 1, 1), "block": 1, "shared_bytes": 0, "device": "sim"}
    with qview.simulating(counters=True, **options) as runs:
        run = qview.simulate(ptx=STORE, name="store", args=[out, 7], **sizes, **options)
    assert out == 7 and runs == [run] and isinstance(run, qview.Simulation)
    assert (run.kernel, run.grid, run.block, run.warnings) == ("store", (1, 1, 1), (1, 1, 1), [])

    counted = qview.simulate(STORE, "store", [out, 7], block=1, counters=True).counters
    assert isinstance(counted, qview.Counters) and counted.instructions["global"] == 1
    assert counted.shared_requests == counted.bank_conflicts == counted.matrix_operations == 0
    assert counted.peak_bytes_in_flight == 0
    (line,) = counted.global_traffic
    assert isinstance(line, qview.Traffic) and "0" in line.buffer
    assert (line.ptx_line, line.is_store, line.requests) == (8, True, 1)
    assert (line.sectors, line.used_bytes) == (line.worst_sectors, line.worst_used_bytes) == (1, 4)


def test_elements():
    element = qview.Element(dtype="float6_e2m3fn")
    assert (element, qview.Element("e3m2")) == (qview.e2m3, qview.e3m2)
    assert (element.name, element.mlir) == ("float6_e2m3fn", "f6E2M3FN")
    assert (element.bit_width, element.size, element.packing) == (6, 1, (4, 3))
    assert element.to_bits(values=-1.0, ties_away=False) == 0b101000
    assert element.from_bits(bits=0b011111) == 7.5
    assert qview.tf32.round(values=1 + 2**-11, ties_away=True) == 1 + 2**-10

    support = element.support(chip="sm_100a")
    assert isinstance(support, qview.Support)
    assert support.conversion == support.tensor_map == "native" and support.arithmetic == "none"
    limits = {"max": 7.5, "min": -7.5, "smallest_normal": 1, "smallest_subnormal": 0.125}
    limits |= {"epsilon": 0.125, "mantissa_digits": 4, "digits": 0, "radix": 2}
    limits |= {"min_exp": 1, "max_exp": 3, "min_10_exp": 0, "max_10_exp": 0}
    limits |= {"has_infinity": False, "has_nan": False}
    assert isinstance(element.limits, qview.Limits)
    assert {name: getattr(element.limits, name) for name in limits} == limits


def test_save_and_load(tmp_path):
    options = {"config": {"model_type": "llama"}, "metadata": {"by": "me"}, "shard_bytes": 1}
    qview.save(path="model", tensors={"a.weight": W, "x": X}, format="qview", **options)
    tensors = qview.load(path=tmp_path / "model", revision=None)
    assert isinstance(tensors, qview.Checkpoint) and isinstance(tensors, Mapping)
    assert (tensors.formats, tensors.unsupported) == ({"a.weight": "qview"}, {})
    assert (tensors.folder, tensors.config) == (tmp_path / "model", options["config"])
    assert tensors.metadata["by"] == "me" and np.array_equal(tensors["x"], X)

    qview.save("export", iter(tensors.items()), format="compressed-tensors")
    assert qview.load("export").formats == {"a.weight": "compressed-tensors mxfp4"}
    assert np.array_equal(qview.load("export")["a.weight"].dequantize(), WEIGHTS)


def test_a_reader():
    def read(arrays, config):
        return qview.QuantizedTensor(arrays.pop("q"), arrays.pop("s"), config["scheme"], (8, 32))

    arrays = {"up.q": MXFP4.packed(), "up.s": MXFP4.scales.view(np.uint8)}
    safetensors.numpy.save_file(arrays, "own.safetensors")
    tensors = qview.load("own.safetensors", quantization={"scheme": "mxfp4"}, reader=read)
    assert np.array_equal(tensors["up.weight"].dequantize(), WEIGHTS)


def raised(kind, call, *args, **options):
    with pytest.raises(kind) as caught:
        call(*args, **options)
    assert isinstance(caught.value, qview.Error)
    return caught.value


def test_errors():
    assert isinstance(raised(qview.ArgumentError, qview.Scheme, "int1"), ValueError)
    raised(qview.CheckpointError, qview.load, Path("absent"))
    raised(qview.DeviceError, qview.device, "cuda:99")

    error = raised(qview.CompileError, qview.compile, "\n  nonsense", source_name="k.mlir")
    first = error.diagnostics[0]
    assert isinstance(first, qview.Diagnostic) and "nonsense" in first.message
    for place in error, first:
        assert (place.file, place.line, place.column) == ("k.mlir", 2, 3)

    error = raised(qview.SimulationError, qview.simulate, STORE, "store", [None, 7], block=1)
    report = error.report
    assert isinstance(report, qview.Report) and report.message
    assert (error.kind, error.ptx_line) == (report.kind, report.ptx_line) == ("invalid-access", 8)
    assert report.block == report.thread == (0, 0, 0)
    assert (report.source_file, report.source_line) == ("", 0)


@pytest.fixture
def context():
    with ir.Context() as context, ir.Location.unknown():
        yield context


def build(cls, **fields):
    """Each parameter of `get` is also a property."""
    made = cls.get(**fields, loc=ir.Location.unknown())
    assert {name: getattr(made, name) for name in fields} == fields
    return made


def test_attributes_and_types(context):
    f16, f32, ui4 = ir.F16Type.get(), ir.F32Type.get(), ir.IntegerType.get_unsigned(4)
    levels = {"element_type": ui4, "block": [1, None], "scale_type": f32}
    inner = build(qv.SchemeAttr, **levels, table=ir.DenseF32ArrayAttr.get([*range(16)]))
    build(qv.SchemeAttr, **levels, scale_scheme=inner, global_op="mul")
    build(qv.SchemeAttr, **levels, float_zero_type=f16)
    scheme = build(qv.SchemeAttr, **levels, stores_zeros=True, zero_bias=1, offset_type=f16)
    build(qv.KnownScaleAttr, kind="whole", constant=0.5)
    dense = qv.DenseLayoutAttr.get(context=context)
    buffer = build(qv.BufferAttr, layout=dense, space="workgroup", align=128, swizzle=0)

    fields = {"shape": [4, None], "result_type": f16, "scheme": scheme, "multiple_of": [1, 32]}
    fields |= dict.fromkeys(("values", "scales", "zeros", "offsets"), buffer)
    view = build(qv.QuantizedViewType, **fields, known_scale=qv.KnownScaleAttr.get(), writable=True)
    turned = view.with_layout(layout=qv.PermuteAttr.get([1, 0]))
    assert turned.shape == [None, 4] and "#qview.permute<1, 0>" in str(turned.layouts)
    build(qv.ViewType, storage=ir.MemRefType.get([8], f32), writable=True, swizzle=0)
    build(qv.PackedType, count=8, element_type=ui4)
    build(qv.BarrierType, slots=4)
    fields = {"box": [16, 8], "element_type": f32, "mode": "im2col", "lower": [-1], "upper": [0]}
    fields |= {"element_strides": [1, 2, 1], "swizzle": 32, "interleave": 0, "l2_promotion": 64}
    build(qv.TensorMapType, **fields, fill="nan")


def test_layout_attributes(context):
    permute = qv.PermuteAttr.get(numbers=[1, 0])
    identity = ir.AffineMap.get_identity(1)
    for made, text in [
        (permute, "permute<1, 0>"),
        (qv.ReshapeAttr.get([None, 4]), "reshape<?, 4>"),
        (qv.TileAttr.get([4]), "tile<4>"),
        (qv.BroadcastAttr.get([2, "?*32"]), "broadcast<2, ?*32>"),
        (qv.SliceAttr.get([1], [2], steps=[3]), "slice<at [1] size [2] step [3]>"),
        (qv.StridedAttr.get(1, [2], [3]), "strided<at 1 size [2] stride [3]>"),
        (qv.AffineAttr.get([2], identity), "affine<size [2] affine_map<(d0) -> (d0)>>"),
        (qv.GatherAttr.get(0, size=2), "gather<axis 0 size 2>"),
        (qv.ChainAttr.get([2, None], [permute]), "chain<2x? to #qview.permute<1, 0>>"),
        (qv.DigitsAttr.get([[(2, -4), 8]], offset=4), "digits<[2: -4, 8], offset 4>"),
        (qv.FragmentsAttr.get(ir.F16Type.get()), "fragments<f16>"),
        (qv.ScheduleAttr.get("mma16"), "schedule<mma, tokens = 16>"),
    ]:
        assert made == ir.Attribute.parse(f"#qview.{text}")


def test_building_ops(context):
    from qview.dialects import func

    module, out_type = ir.Module.create(), ir.Type.parse("memref<?x?xf32>")
    with ir.InsertionPoint(module.body):

        @func.func(ir.Type.parse(W.mlir_type()), out_type)
        def expand(w, out):
            assert isinstance(qv.dequantize(w, out), qv.DequantizeOp)

    out = np.empty(W.shape, np.float32)
    qview.compile(module).call(W, out)
    assert np.array_equal(out, WEIGHTS)

    passmanager.PassManager.parse("builtin.module(qview-pipeline{chip=sm_80})").run(
        module.operation
    )
    assert "qview.dequantize" not in str(module)


@pytest.mark.parametrize(
    "name",
    ["arith", "builtin", "cf", "func", "gpu", "math", "memref", "nvgpu", "nvvm", "scf", "vector"],
)
def test_upstream_dialects(name, context):
    module = __import__(f"qview.dialects.{name}", fromlist=["*"])
    assert any(hasattr(op, "OPERATION_NAME") for op in vars(module).values())
