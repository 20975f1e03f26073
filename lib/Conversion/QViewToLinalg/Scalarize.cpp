//===- Scalarize.cpp - Thread-level ops as scalar arith -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Scalarize.h"
#include "QView/Conversion/QViewToArith.h"
#include "QView/Conversion/ScalarsToNVVM.h"
#include "StrictFloats.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace qview;

Value qview::selectEntry(IndexBuilder &b, ArrayRef<float> table, Value index) {
  Values entries =
      llvm::map_to_vector(table, [&](float entry) { return b.real(entry); });
  for (int64_t bit = 0; entries.size() > 1; ++bit) {
    Value isSet = arith::TruncIOp::create(
        b, b.getI1Type(),
        b.createOrFold<arith::ShRUIOp>(index, b.toInteger(bit, 32)));
    for (size_t pair = 0; pair < entries.size() / 2; ++pair)
      entries[pair] = arith::SelectOp::create(b, isSet, entries[2 * pair + 1],
                                              entries[2 * pair]);
    entries.truncate(entries.size() / 2);
  }
  return entries.front();
}

/// The one result of `op`, with each vector of one lane as that lane.
static Value cloneAsScalar(IndexBuilder &b, Operation *op, IRMapping &scalars) {
  if (isa<vector::VectorDialect>(op->getDialect()) ||
      isa<UnrealizedConversionCastOp, arith::IndexCastUIOp>(op))
    return scalars.lookup(op->getOperand(0));
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    if (auto lanes = dyn_cast<DenseElementsAttr>(constant.getValue()))
      return arith::ConstantOp::create(
          b, cast<TypedAttr>(lanes.getSplatValue<Attribute>()));
  if (auto load = dyn_cast<memref::LoadOp>(op)) {
    auto table = SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
        op,
        load.getMemRef().getDefiningOp<memref::GetGlobalOp>().getNameAttr());
    return selectEntry(
        b, llvm::to_vector(table.getConstantInitValue().getValues<float>()),
        scalars.lookup(load.getIndices().front()));
  }
  if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
    Value x = scalars.lookup(op->getOperand(0));
    Type type = getElementTypeOrSelf(op->getResult(0));
    if (x.getType().isF32() || type.isF32())
      return convertStrictly(b, x, type);
  }
  Value result = b.clone(*op, scalars)->getResult(0);
  result.setType(getElementTypeOrSelf(result));
  return isa<arith::MulFOp>(op) ? keepUnfused(b, result) : result;
}

Values
qview::buildScalarized(IndexBuilder &b, ValueRange arguments,
                       function_ref<Values(IndexBuilder &, ValueRange)> body) {
  // The lowerings swap types and add globals, so they run in a module apart.
  OwningOpRef<ModuleOp> scratch = ModuleOp::create(b.getLoc());
  IndexBuilder inner(b.getLoc(), b.getContext());
  inner.setInsertionPointToStart(scratch->getBody());
  auto function = func::FuncOp::create(
      inner, "lane", b.getFunctionType(arguments.getTypes(), {}));
  inner.setInsertionPointToStart(function.addEntryBlock());
  auto exit =
      func::ReturnOp::create(inner, body(inner, function.getArguments()));
  function.setType(
      b.getFunctionType(arguments.getTypes(), exit.getOperandTypes()));

  RewritePatternSet patterns(b.getContext());
  populateQViewToArithPatterns(patterns);
  (void)applyDecodePatterns(function, std::move(patterns));
  lowerScalars(function, /*chip=*/nullptr);

  IRMapping scalars;
  scalars.map(function.getArguments(), arguments);
  for (Operation &op : function.front().without_terminator())
    if (!isa<memref::GetGlobalOp>(op))
      scalars.map(op.getResult(0), cloneAsScalar(b, &op, scalars));
  return llvm::map_to_vector(
      exit.getOperands(), [&](Value result) { return scalars.lookup(result); });
}
