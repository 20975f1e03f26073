"""Builds a kernel op by op, compiles it and runs it: a matrix-vector product on MXFP6 weights."""

import numpy as np
import qview
import qview.ir as ir
from qview.dialects import arith, gpu, memref, scf, vector
from qview.dialects import qview as qv

LANES = 32


def build_module() -> ir.Module:
    """Each thread computes one row of y = w · x, reading `LANES` weights at a time."""
    f32, index = ir.F32Type.get(), ir.IndexType.get()
    lanes = ir.VectorType.get([LANES], f32)
    array = ir.MemRefType.get([ir.ShapedType.get_dynamic_size()], f32)
    mxfp6 = qv.SchemeAttr.get(ir.Float6E2M3FNType.get(), [32], ir.Float8E8M0FNUType.get())
    weights = qv.QuantizedViewType.get(
        [None, None], f32, mxfp6, qv.KnownScaleAttr.get("none"), multiple_of=[1, LANES]
    )

    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        kernels = gpu.GPUModuleOp("kernels")
    with ir.InsertionPoint(kernels.bodyRegion.blocks.append()):
        signature = ir.FunctionType.get([weights, array, array], [])
        function = gpu.GPUFuncOp(signature, "matvec", kernel=True)
    with ir.InsertionPoint(function.add_entry_block()):
        w, x, y = function.entry_block.arguments
        row = gpu.global_id(gpu.Dimension.x)
        start, step = arith.constant(index, 0), arith.constant(index, LANES)
        columns = qv.shape(w, 1)
        loop = scf.ForOp(start, columns, step, [arith.constant(f32, 0.0)])
        with ir.InsertionPoint(loop.body):
            column = loop.induction_variable
            products = arith.mulf(
                qv.quantized_read(lanes, w, [row, column]), vector.load(lanes, x, [column])
            )
            total = vector.reduction(f32, "add", products, acc=loop.inner_iter_args[0])
            scf.yield_([total])
        memref.store(loop.result, y, [row])
        gpu.return_([])
    return module


def main() -> None:
    with ir.Context(), ir.Location.unknown():
        module = build_module()
    print(module)
    kernel = qview.compile(module)

    # Small integers, which MXFP6 and the float32 sums both hold exactly.
    rng = np.random.default_rng(0)
    matrix = rng.integers(-7, 8, (64, 256)).astype(np.float32)
    x = rng.integers(-9, 10, 256).astype(np.float32)
    y = np.empty(64, np.float32)
    kernel.launch(qview.quantize(matrix, "mxfp6_e2m3"), x, y, grid=2, block=32)
    np.testing.assert_array_equal(y, matrix @ x)
    print(f"y = {y[:4]} ... equals NumPy's product")


if __name__ == "__main__":
    main()
