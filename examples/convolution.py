"""A padded 3 x 3 convolution with MXFP6 filters. TMA's im2col mode gathers and pads the pixels."""

import numpy as np
import qview

PIXELS, CHANNELS, FILTERS = 64, 32, 4

# A block makes 64 output pixels. Its threads are pixels along x and filters along y.
SOURCE = """
!images = IMAGES
!filters = FILTERS
!tile = memref<64x32xf32, #gpu.address_space<workgroup>>
// The swizzle spreads the threads' rows over the banks, and the view undoes it.
!pixels = !qview.view<!tile, swizzle = 128>
!out = !qview.view<memref<?x4xf32>, writable>

gpu.module @kernels {
  gpu.func @convolve(%images: !images, %filters: !filters, %out: !out)
      workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c9 = arith.constant 9 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0.0 : f32
    %block = gpu.block_id x
    %pixel = gpu.thread_id x
    %filter = gpu.thread_id y

    // The top left tap of the block's first pixel, which may lie in the padding.
    %first = arith.muli %block, %c64 : index
    %height = qview.shape %images[1] : !images
    %width = qview.shape %images[2] : !images
    %x = arith.remui %first, %width : index
    %row = arith.divui %first, %width : index
    %y = arith.remui %row, %height : index
    %image = arith.divui %row, %height : index
    %top = arith.subi %y, %c1 : index
    %left = arith.subi %x, %c1 : index

    %full = qview.barrier_create : !qview.barrier
    %pixels = qview.make_view %tile : !pixels
    %total = scf.for %tap = %c0 to %c9 step %c1 iter_args(%sum = %zero) -> f32 {
      %dy = arith.divui %tap, %c3 : index
      %dx = arith.remui %tap, %c3 : index
      qview.tensor_map_load %images[%image, %top, %left, %c0] offsets(%dy, %dx)
          into %tile signal %full : !images, !tile
      qview.barrier_commit %full
      %w = qview.quantized_read %filters[%filter, %dy, %dx, %c0] : !filters -> vector<32xf32>
      qview.barrier_wait %full
      %a = qview.read %pixels[%pixel, %c0] : !pixels -> vector<32xf32>
      %products = arith.mulf %a, %w : vector<32xf32>
      %next = vector.reduction <add>, %products, %sum : vector<32xf32> into f32
      scf.yield %next : f32
    }
    %place = arith.addi %first, %pixel : index
    qview.write %total, %out[%place, %filter] checked : f32, !out
    gpu.return
  }
}
"""


def main() -> None:
    # Small integers, which MXFP6 and the float32 sums both hold exactly.
    rng = np.random.default_rng(0)
    images = rng.integers(-9, 10, (2, 9, 11, CHANNELS)).astype(np.float32)
    weights = rng.integers(-7, 8, (FILTERS, 3, 3, CHANNELS)).astype(np.float32)
    filters = qview.quantize(weights, "mxfp6_e2m3")

    # With a padding of 1 and 3 taps, the corners are -1 and 1 - (3 - 1).
    pixels = qview.TensorMap.im2col(images, (-1, -1), (-1, -1), CHANNELS, PIXELS, swizzle=128)
    source = SOURCE.replace("IMAGES", pixels.mlir_type()).replace("FILTERS", filters.mlir_type())
    out = np.empty((2 * 9 * 11, FILTERS), np.float32)
    blocks = -(-len(out) // PIXELS)
    qview.compile(source).launch(pixels, filters, out, grid=blocks, block=(PIXELS, FILTERS))

    padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    expected = np.einsum("nhwcyx,kyxc->nhwk", windows, weights)
    np.testing.assert_array_equal(out.reshape(expected.shape), expected)
    print(f"{expected.size} outputs equal NumPy's convolution")


if __name__ == "__main__":
    main()
