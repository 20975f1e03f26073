//===- Planner.h - Runs a host function on symbols --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_MANIFEST_PLANNER_H
#define QVIEW_LIB_TARGET_MANIFEST_PLANNER_H

#include "Arguments.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace qview {

struct PlannedVariant {
  Assumptions assumptions;
  llvm::json::Array tensorMaps, launches;

  llvm::json::Object toJson(llvm::StringRef name) {
    return llvm::json::Object{
        {"name", toJsonText(name)},
        {"assumptions", llvm::json::Array(assumptions.toJson())},
        {"tensor_maps", std::move(tensorMaps)},
        {"launches", std::move(launches)}};
  }
};

class Planner {
public:
  explicit Planner(mlir::SymbolTableCollection &symbols) : symbols(symbols) {}
  llvm::FailureOr<llvm::json::Object> describe(mlir::func::FuncOp function);

private:
  static llvm::LogicalResult refuse(mlir::Operation *op,
                                    const llvm::Twine &reason) {
    return op->emitOpError() << "cannot be part of a launch plan: " << reason;
  }

  llvm::LogicalResult run(mlir::Block &block);
  llvm::LogicalResult run(mlir::Operation *op);
  llvm::LogicalResult runArithmetic(mlir::Operation *op);
  llvm::LogicalResult run(mlir::arith::ConstantOp op);
  llvm::LogicalResult run(mlir::arith::CmpIOp op);
  llvm::LogicalResult run(mlir::arith::IndexCastOp op);
  llvm::LogicalResult run(mlir::memref::AllocOp op);
  llvm::LogicalResult run(mlir::memref::DeallocOp op);
  llvm::LogicalResult run(mlir::memref::DimOp op);
  llvm::LogicalResult run(mlir::memref::ExtractStridedMetadataOp op);
  llvm::LogicalResult run(mlir::memref::CastOp op);
  llvm::LogicalResult run(mlir::memref::ReinterpretCastOp op);
  llvm::LogicalResult run(mlir::memref::ViewOp op);
  llvm::LogicalResult reshape(mlir::Value source, mlir::Value result,
                              llvm::ArrayRef<Expression> shape);
  llvm::LogicalResult run(mlir::memref::CollapseShapeOp op);
  llvm::LogicalResult run(mlir::memref::ExpandShapeOp op);
  llvm::LogicalResult run(MakeQuantizedViewOp op);
  llvm::LogicalResult run(BytesOp op);
  llvm::LogicalResult run(ShapeOp op);
  llvm::LogicalResult run(WithLayoutOp op);
  llvm::LogicalResult run(VariantsOp op);
  llvm::LogicalResult run(mlir::gpu::LaunchFuncOp op);
  llvm::LogicalResult launch(mlir::gpu::LaunchFuncOp op, PlannedVariant &into);
  void assumeNoZeroStride(const HostValue &array, Assumptions &into);
  bool isGenerated(mlir::Operation *op);
  void noteUse(const HostValue &value, Written written, bool isUnchanging);

  Expression get(mlir::OpFoldResult integer);
  /// For where the unsigned and signed readings must agree.
  Expression getNonNegative(mlir::Value integer);
  std::vector<Expression> getShape(llvm::ArrayRef<mlir::OpFoldResult> sizes);
  llvm::LogicalResult define(mlir::Value result, const Expression &integer);
  llvm::LogicalResult define(mlir::Value result, HostValue value);
  Assumptions &getAssumptions() {
    return variant ? variant->assumptions : assumptions;
  }

  mlir::SymbolTableCollection &symbols;
  llvm::DenseMap<mlir::Value, HostValue> values;
  llvm::DenseMap<unsigned, ArgumentUse> uses;
  Assumptions assumptions;
  llvm::json::Array steps;
  /// In bytes.
  std::vector<Expression> workspaces;
  /// Set inside a region of `qview.variants`.
  PlannedVariant *variant = nullptr;
};

} // namespace qview

#endif // QVIEW_LIB_TARGET_MANIFEST_PLANNER_H
