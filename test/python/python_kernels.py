"""Small programs that several of these tests run."""

# The view's type is left open. Each thread reads 32 values.
READ = """
!view = {view}
gpu.module @kernels {{
  gpu.func @read(%w: !view, %out: memref<?xf16>) kernel {{
    %c32 = arith.constant 32 : index
    %t = gpu.global_id x
    %i = arith.muli %t, %c32 : index
    %x = qview.quantized_read %w[%i] : !view -> vector<32xf16>
    vector.store %x, %out[%i] {{alignment = 16}} : memref<?xf16>, vector<32xf16>
    gpu.return
  }}
}}
"""

# dst[i] = src[i] * factor + offset
AFFINE = """
gpu.module @kernels {
  gpu.func @affine(%src: memref<?xf32>, %dst: memref<?xf32>, %factor: f32, %offset: i32) kernel {
    %i = gpu.global_id x
    %x = memref.load %src[%i] : memref<?xf32>
    %product = arith.mulf %x, %factor : f32
    %term = arith.sitofp %offset : i32 to f32
    %y = arith.addf %product, %term : f32
    memref.store %y, %dst[%i] : memref<?xf32>
    gpu.return
  }
}
"""


def ptx(parameters, body):
    """An entry named k, with 32-bit registers r0 to r7, 64-bit ones d0 to d7, and p."""
    return (
        f".version 8.0\n.target sm_90a\n.address_size 64\n.visible .entry k({parameters})\n"
        f"{{\n.reg .b32 r<8>;\n.reg .b64 d<8>;\n.reg .pred p;\n{body}\nret;\n}}\n"
    )


# Stores its second parameter, of 32 bits, through its first.
STORE = ptx(
    ".param .u64 out, .param .b32 value",
    "ld.param.u64 d0, [out];\nld.param.b32 r0, [value];\nst.global.b32 [d0], r0;",
)
