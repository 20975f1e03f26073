"""A kernel of one's own: silu(x · gateᵀ) * (x · upᵀ) on MXFP4 weights, with nothing in between
written to memory. Each warp makes 8 tokens by 16 outputs."""

import numpy as np
import qview

SOURCE = """
!w = WEIGHTS
!x = !qview.view<memref<?x?xf16>>
!y = !qview.view<memref<?x?xf32>, writable>
!sums = vector<2x2xf32>

gpu.module @kernels {
  gpu.func @swiglu(%x: !x, %gate: !w, %up: !w, %y: !y) kernel {
    %c0 = arith.constant 0 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c128 = arith.constant 128 : index
    %zeros = arith.constant dense<0.0> : !sums
    %ones = arith.constant dense<1.0> : !sums
    %across = gpu.block_id x
    %down = gpu.block_id y
    %row = arith.muli %across, %c16 : index
    %token = arith.muli %down, %c8 : index
    %columns = qview.shape %gate[1] : !w

    // A thread takes 32 columns of each row: one block, and so one scale.
    %g, %u = scf.for %k = %c0 to %columns step %c128
        iter_args(%g0 = %zeros, %u0 = %zeros) -> (!sums, !sums) {
      %xs = qview.fragment_read %x[%token, %k] checked : !x -> vector<1x32xf16>
      %gs = qview.fragment_read %gate[%row, %k] checked : !w -> vector<2x32xf16>
      %us = qview.fragment_read %up[%row, %k] checked : !w -> vector<2x32xf16>
      %g1 = qview.mma %gs, %xs, %g0 : vector<2x32xf16>, vector<1x32xf16>, !sums
      %u1 = qview.mma %us, %xs, %u0 : vector<2x32xf16>, vector<1x32xf16>, !sums
      scf.yield %g1, %u1 : !sums, !sums
    }

    // Both sums of an output are in the same thread.
    %minus = arith.negf %g : !sums
    %power = math.exp %minus : !sums
    %divisor = arith.addf %ones, %power : !sums
    %silu = arith.divf %g, %divisor : !sums
    %result = arith.mulf %silu, %u : !sums
    qview.fragment_write %result, %y[%token, %row] checked : !sums, !y
    gpu.return
  }
}
"""
# The promise that rows are whole blocks is what allows wide loads.
WEIGHTS = """!qview.quantized_view<?x?xf16, SCHEME, #qview.known_scale<none>,
                                   multiple_of = [1, 32]>"""


def main() -> None:
    tokens, rows, columns = 11, 40, 288
    random = np.random.default_rng(0)
    x = random.standard_normal((tokens, columns)).astype(np.float16)
    gate, up = (qview.quantize(w, "mxfp4") for w in random.normal(0, 0.1, (2, rows, columns)))
    y = np.zeros((tokens, rows), np.float32)

    source = SOURCE.replace("WEIGHTS", WEIGHTS).replace("SCHEME", gate.scheme.mlir)
    grid = (-(-rows // 16), -(-tokens // 8))
    qview.compile(source).launch(x, gate, up, y, grid=grid, block=32)

    g, u = (x @ w.dequantize("float64").T for w in (gate, up))
    np.testing.assert_allclose(y, g / (1 + np.exp(-g)) * u, rtol=1e-4, atol=1e-4)
    print(f"One kernel gave the SwiGLU of {tokens} tokens by {rows} outputs")


if __name__ == "__main__":
    main()
