import re
from pathlib import Path

import numpy as np
import pytest
import qview
from python_kernels import AFFINE, READ
from qview import ir, passmanager
from qview.dialects import qview as qv

ODS = Path(__file__).parents[2] / "include/QView/Dialect/IR"
MXFP4 = "#qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>"
NONE = "#qview.known_scale<none>"


@pytest.fixture(autouse=True)
def context():
    with ir.Context(), ir.Location.file("built.py", 3, 1):
        yield


def test_every_attribute_type_and_op_has_a_class():
    definitions = "".join(path.read_text() for path in ODS.glob("*.td"))
    names = re.findall(r"^def QView_(\w+(?:Attr|Type|Op))\b", definitions, re.MULTILINE)
    assert {"SchemeAttr", "BarrierType", "QuantizedReadOp"} <= set(names)
    # An enumeration's attribute is made from the Python enum.
    assert [name for name in names if not hasattr(qv, name)] == ["ViewPartAttr"]


@pytest.mark.parametrize(
    "name",
    ["arith", "builtin", "cf", "func", "gpu", "math", "memref", "nvgpu", "nvvm", "scf", "vector"],
)
def test_upstream_dialects(name):
    module = __import__(f"qview.dialects.{name}", fromlist=["*"])
    ops = [op.OPERATION_NAME for op in vars(module).values() if hasattr(op, "OPERATION_NAME")]
    assert ops and all(map(ir.Context.current.is_registered_operation, ops))


def test_matmul_attributes():
    assert str(qv.FragmentsAttr.get(ir.BF16Type.get())) == "#qview.fragments<bf16>"
    assert str(qv.ScheduleAttr.get("mma16")) == "#qview.schedule<mma, tokens = 16>"


def test_scheme():
    si4, f16 = ir.IntegerType.get_signed(4), ir.F16Type.get()
    parsed = ir.Attribute.parse("#qview.scheme<si4, block = [1, ?], scale = f16, global = div>")
    assert parsed == qv.SchemeAttr.get(si4, [1, None], f16, "div")
    assert parsed == qv.SchemeAttr.get(si4, [1, ir.ShapedType.get_dynamic_size()], f16, "div")
    assert (parsed.element_type, parsed.block) == (si4, [1, None])
    assert (parsed.scale_type, parsed.global_op) == (f16, "div")
    plain = qv.SchemeAttr.get(si4, None, f16)
    assert (str(plain), plain.block, plain.global_op) == (
        "#qview.scheme<si4, scale = f16>",
        [],
        None,
    )


def test_known_scale():
    parsed = ir.Attribute.parse("#qview.known_scale<whole = 0.125>")
    assert parsed == qv.KnownScaleAttr.get("whole", 0.125)
    assert (parsed.kind, parsed.constant) == ("whole", 0.125)
    assert (str(qv.KnownScaleAttr.get()), qv.KnownScaleAttr.get().constant) == (NONE, None)


def test_buffer():
    parsed = ir.Attribute.parse("#qview.buffer<space = workgroup, align = 128>")
    assert parsed == qv.BufferAttr.get(space="workgroup", align=128)
    assert (parsed.layout, parsed.space, parsed.align) == (
        qv.DenseLayoutAttr.get(),
        "workgroup",
        128,
    )


def test_quantized_view():
    f16, scheme, known = ir.F16Type.get(), ir.Attribute.parse(MXFP4), ir.Attribute.parse(NONE)
    plain = ir.Type.parse(f"!qview.quantized_view<4x?xf16, {MXFP4}, {NONE}>")
    assert plain == qv.QuantizedViewType.get([4, None], f16, scheme, known)
    assert (plain.shape, plain.result_type, plain.multiple_of) == ([4, None], f16, [])
    assert (plain.scheme, plain.known_scale) == (scheme, known)

    options = "multiple_of = [32], values = <align = 4>, scales = <align = 2>"
    full = ir.Type.parse(f"!qview.quantized_view<?xf16, {MXFP4}, {NONE}, {options}>")
    buffers = {"values": qv.BufferAttr.get(align=4), "scales": qv.BufferAttr.get(align=2)}
    assert full == qv.QuantizedViewType.get([None], f16, scheme, known, multiple_of=[32], **buffers)
    assert (full.multiple_of, full.values.align, full.scales.align) == ([32], 4, 2)


def test_layouts():
    plain = qv.ViewType.get(ir.Type.parse("memref<6xf32>")).with_layout(qv.TileAttr.get([4]))
    assert str(plain) == "!qview.view<memref<6xf32> to #qview.tile<4>>"

    view = ir.Type.parse(f"!qview.quantized_view<6x8xf32, {MXFP4}, {NONE}>")
    diagonal = ir.AffineMap.get(1, 0, [ir.AffineDimExpr.get(0)] * 2)
    steps = [
        (qv.PermuteAttr.get([1, 0]), [8, 6]),
        (qv.SliceAttr.get([None, 0], [4, 3], [1, 2]), [4, 3]),
        (qv.AffineAttr.get([3], diagonal), [3]),
        (qv.StridedAttr.get(0, [2, 2], [1, 1]), [2, 2]),
        (qv.BroadcastAttr.get([5, 2, 2]), [5, 2, 2]),
        (qv.ReshapeAttr.get([20]), [20]),
        (qv.TileAttr.get([8]), [3, 8]),
        (qv.GatherAttr.get(0, None), [None, 8]),
    ]
    for layout, shape in steps:
        view = view.with_layout(layout)
        assert list(view.shape) == shape
    assert str(qv.DigitsAttr.get([[(2, -4), 8]], 4)) == "#qview.digits<[2: -4, 8], offset 4>"


def test_other_types():
    i8, fp6 = ir.IntegerType.get_signless(8), ir.Float6E2M3FNType.get()
    packed = ir.Type.parse("!qview.packed<16 x f6E2M3FN>")
    assert (packed, packed.count, packed.element_type) == (qv.PackedType.get(16, fp6), 16, fp6)
    tensor_map = ir.Type.parse("!qview.tensor_map<tiled, box = 64x96xi8>")
    assert tensor_map == qv.TensorMapType.get([64, 96], i8)
    assert (tensor_map.mode, tensor_map.box, tensor_map.element_type) == ("tiled", [64, 96], i8)
    assert ir.Type.parse("!qview.barrier") == qv.BarrierType.get()
    assert ir.Type.parse("!qview.barrier<4>").slots == qv.BarrierType.get(4).slots == 4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda f32: qv.SchemeAttr.get(f32, [32], f32), "f32"),
        (lambda f32: qv.KnownScaleAttr.get("all"), "one of 'none', 'global', 'whole'; got 'all'"),
        (lambda f32: qv.BufferAttr.get(align=3), "3"),
        (lambda f32: qv.PackedType.get(8, f32), "f32"),
        (lambda f32: qv.TensorMapType.get([300], f32), "300"),
        (lambda f32: qv.BarrierType.get(0), "0"),
    ],
)
def test_the_verifier_refuses_bad_parameters(build, message):
    with pytest.raises(ir.MLIRError, match=f'"built.py":3:1: .*{message}'):
        build(ir.F32Type.get())


def test_the_pipeline_runs_under_the_pass_manager():
    module = ir.Module.parse(READ.format(view=f"!qview.quantized_view<?xf16, {MXFP4}, {NONE}>"))
    pipeline = "builtin.module(canonicalize, qview-pipeline{chip=sm_90a})"
    passmanager.PassManager.parse(pipeline).run(module.operation)
    assert "qview.quantized_read" not in str(module)
    assert "llvm.func @read" in str(module)


def test_a_module_compiles_like_its_text():
    kernel = qview.compile(ir.Module.parse(AFFINE))
    assert kernel.key == qview.compile(AFFINE).key
    dst = np.zeros(2, np.float32)
    kernel.launch(np.float32([1, 2]), dst, 3.0, 1, grid=1, block=2)
    assert dst.tolist() == [4, 7]


def test_an_invalid_op_is_reported_where_it_was_built():
    module = ir.Module.parse(READ.format(view=f"!qview.quantized_view<?xf16, {MXFP4}, {NONE}>"))
    body = module.body.operations[0].regions[0].blocks[0].operations[0].entry_block
    with ir.InsertionPoint.at_block_begin(body):
        qv.shape(body.arguments[0], 7)
    with pytest.raises(qview.CompileError, match="7") as caught:
        qview.compile(module)
    assert (caught.value.file, caught.value.line) == ("built.py", 3)
