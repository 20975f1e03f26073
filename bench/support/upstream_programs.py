"""Programs that dequantize with upstream's ops alone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import oracle
from numpy.typing import NDArray

ROWS, COLUMNS, TOKENS = 256, 1024, 16

KERNEL = """
gpu.module @kernels {
  gpu.func @expand(%codes: memref<128xBYTESxi8>, %scales: memref<128xi8>,
                   %out: memref<128x32xRESULT>) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %bytes = vector.load %codes[%t, %c0] {alignment = 16} : memref<128xBYTESxi8>, vector<BYTESxi8>
    %q = vector.bitcast %bytes : vector<BYTESxi8> to vector<32xCODE>
    %byte = memref.load %scales[%t] : memref<128xi8>
    %scale = arith.bitcast %byte : i8 to f8E8M0FNU
    %s = vector.broadcast %scale : f8E8M0FNU to vector<32xf8E8M0FNU>
    %x = arith.scaling_extf %q, %s : vector<32xCODE>, vector<32xf8E8M0FNU> to vector<32xRESULT>
    vector.store %x, %out[%t, %c0] {alignment = 16} : memref<128x32xRESULT>, vector<32xRESULT>
    gpu.return
  }
}"""


@dataclass
class Program:
    title: str
    text: str
    arguments: list[NDArray[Any]]
    result: NDArray[Any]
    check: Callable[[NDArray[Any]], None]
    #: The constants that stock MLIR makes, by their types.
    constants: dict[str, NDArray[Any]] = field(default_factory=dict)


def normal(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def dequantizing(
    title: str, text: str, arguments: list[Any], expected: NDArray[Any], **constants: Any
) -> Program:
    check = partial(oracle.assert_same_bits, expected=expected)
    return Program(title, text, arguments, np.empty_like(expected), check, constants)


def scaling_extf() -> Program:
    tensor = oracle.quantize_mx(normal(ROWS, COLUMNS), oracle.FORMATS["mxfp4"])
    groups, shape = f"{ROWS}x{COLUMNS // 32}", f"{ROWS}x{COLUMNS}"
    text = f"""
    !q = tensor<{shape}xf4E2M1FN>
    !w = tensor<{shape}xf32>
    #all = affine_map<(i, j) -> (i, j)>
    func.func @main(%q: !q, %s: tensor<{groups}xf8E8M0FNU>) -> !w {{
      %empty = tensor.empty() : !w
      %w = linalg.generic {{indexing_maps = [#all, affine_map<(i, j) -> (i, j floordiv 32)>, #all],
                            iterator_types = ["parallel", "parallel"]}}
          ins(%q, %s : !q, tensor<{groups}xf8E8M0FNU>) outs(%empty : !w) {{
      ^bb0(%code: f4E2M1FN, %scale: f8E8M0FNU, %old: f32):
        %x = arith.scaling_extf %code, %scale : f4E2M1FN, f8E8M0FNU to f32
        linalg.yield %x : f32
      }} -> !w
      return %w : !w
    }}"""
    arguments = [tensor.codes, tensor.scales]
    return dequantizing("`scaling_extf`, FP4 to f32", text, arguments, tensor.dequantize("float32"))


def dcast() -> Program:
    format = oracle.Format("uint8", "float32", (1, None), stores_zeros=True)
    tensor = oracle.quantize_min_max(normal(ROWS, COLUMNS), format)
    assert tensor.scales is not None and tensor.zeros is not None
    pairs = zip(tensor.scales.ravel().tolist(), tensor.zeros.ravel(), strict=True)
    channels = ", ".join(f"{scale:.17e}:{zero}" for scale, zero in pairs)
    text = f"""
    !q = tensor<{ROWS}x{COLUMNS}x!quant.uniform<u8:f32:0, {{{channels}}}>>
    !w = tensor<{ROWS}x{COLUMNS}xf32>
    func.func @main(%q: !q) -> !w {{
      %w = quant.dcast %q : !q to !w
      return %w : !w
    }}"""
    constants = {f"memref<{ROWS}xf32>": tensor.scales, f"memref<{ROWS}xi8>": tensor.zeros}
    title = "`quant.dcast`, 8 bits by rows to f32"
    return dequantizing(title, text, [tensor.codes], tensor.dequantize("float32"), **constants)


GROUPED = f"""
    !q = tensor<{ROWS}x{COLUMNS}xi4>
    !s = tensor<{ROWS}x{COLUMNS // 128}xf16>
    !z = tensor<{ROWS}x{COLUMNS // 128}xi4>
    !w = tensor<{ROWS}x{COLUMNS}xf16>
    !x = tensor<{TOKENS}x{COLUMNS}xf16>
    !y = tensor<{TOKENS}x{ROWS}xf32>
    #all = affine_map<(i, j) -> (i, j)>
    #group = affine_map<(i, j) -> (i, j floordiv 128)>
    func.func @main(%q: !q, %s: !s, %z: !z SIGNATURE {{
      %empty = tensor.empty() : !w
      %w = linalg.generic {{indexing_maps = [#all, #group, #group, #all],
                            iterator_types = ["parallel", "parallel"]}}
          ins(%q, %s, %z : !q, !s, !z) outs(%empty : !w) {{
      ^bb0(%code: i4, %scale: f16, %zero: i4, %old: f16):
        %a = arith.uitofp %code : i4 to f16
        %b = arith.uitofp %zero : i4 to f16
        %d = arith.subf %a, %b : f16
        %r = arith.mulf %d, %scale : f16
        linalg.yield %r : f16
      }} -> !w
      REST
    }}"""


def grouped() -> Program:
    format = oracle.Format("uint4", "float16", (128,), stores_zeros=True)
    tensor = oracle.quantize_min_max(normal(ROWS, COLUMNS), format)
    text = GROUPED.replace("SIGNATURE", ") -> !w").replace("REST", "return %w : !w")
    arguments = [tensor.codes, tensor.scales, tensor.zeros]
    title = "`linalg.generic`, 4 bits in groups of 128 to f16"
    return dequantizing(title, text, arguments, tensor.dequantize("float16"))


def grouped_matmul() -> Program:
    format = oracle.Format("uint4", "float16", (128,), stores_zeros=True)
    tensor = oracle.quantize_min_max(normal(ROWS, COLUMNS), format)
    matmul = """
      %zero = arith.constant 0.0 : f32
      %none = tensor.empty() : !y
      %start = linalg.fill ins(%zero : f32) outs(%none : !y) -> !y
      %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
             affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
             ins(%x, %w : !x, !w) outs(%start : !y) -> !y
      return %y : !y"""
    x = normal(TOKENS, COLUMNS).astype(np.float16)
    arguments: list[Any] = [tensor.codes, tensor.scales, tensor.zeros, x]
    return Program(
        f"The same into a `linalg.matmul` with {TOKENS} rows",
        GROUPED.replace("SIGNATURE", ", %x: !x) -> !y").replace("REST", matmul),
        arguments,
        np.empty((TOKENS, ROWS), np.float32),
        partial(oracle.assert_product, x=x, weights=tensor.dequantize("float32")),
    )
