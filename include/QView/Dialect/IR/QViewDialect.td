//===- QViewDialect.td - The QView dialect -----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWDIALECT_TD
#define QVIEW_DIALECT_IR_QVIEWDIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def QView_Dialect : Dialect {
  let name = "qview";
  let cppNamespace = "::qview";
  let summary = "Views of quantized tensors and TMA copies on NVIDIA GPUs";
  let description = [{
    A kernel reads a view and gets floats. The view's type says how the bits are
    packed and scaled, and the compiler writes the decode for that format on the
    chosen chip.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect", "::mlir::tensor::TensorDialect"
  ];
  let hasConstantMaterializer = 1;
  // What passes leave for later ones: on kernels, and last on the module.
  let discardableAttrs = (ins
    "::mlir::UnitAttr":$generated,
    "::mlir::UnitAttr":$cp_async,
    "::mlir::UnitAttr":$map_arrays,
    "::mlir::IntegerAttr":$shared_bytes,
    "::mlir::IntegerAttr":$dynamic_shared_bytes,
    "::mlir::StringAttr":$manifest);
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Also takes `e2m3`, `e3m2` and `tf32`, which name builtin types.
    ::mlir::Type parseType(::mlir::DialectAsmParser &parser) const override;
    void printType(::mlir::Type type,
                   ::mlir::DialectAsmPrinter &printer) const override;

  private:
    void registerAttributes();
    void registerTypes();
  }];
}

class QView_Attr<string name, string attrMnemonic, list<Trait> traits = []>
    : AttrDef<QView_Dialect, name, traits> {
  let mnemonic = attrMnemonic;
}

class QView_Op<string mnemonic, list<Trait> traits = []>
    : Op<QView_Dialect, mnemonic, traits>;

#endif // QVIEW_DIALECT_IR_QVIEWDIALECT_TD
