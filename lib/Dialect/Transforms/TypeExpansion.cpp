//===- TypeExpansion.cpp - Replaces a type everywhere ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/TypeExpansion.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/ControlFlow/Transforms/StructuralTypeConversions.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"

using namespace mlir;
using namespace qview;

ExpandingTypeConverter::ExpandingTypeConverter() {
  addConversion([](Type type) { return type; });
  addSourceMaterialization([](OpBuilder &builder, Type type, ValueRange parts,
                              Location loc) -> Value {
    return UnrealizedConversionCastOp::create(builder, loc, type, parts)
        .getResult(0);
  });
  addTargetMaterialization(
      [](OpBuilder &builder, TypeRange types, ValueRange whole, Location loc) {
        return SmallVector<Value>(
            UnrealizedConversionCastOp::create(builder, loc, types, whole)
                .getResults());
      });
}

namespace {
struct SelectEachPart : OpConversionPattern<arith::SelectOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(arith::SelectOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    SmallVector<Value> parts;
    for (auto [ifTrue, ifFalse] :
         llvm::zip_equal(adaptor.getTrueValue(), adaptor.getFalseValue()))
      parts.push_back(arith::SelectOp::create(
          rewriter, op.getLoc(), op.getCondition(), ifTrue, ifFalse));
    rewriter.replaceOpWithMultiple(op, {parts});
    return success();
  }
};

/// Upstream's structural conversions leave this op out.
struct ExpandRegionResults : OpConversionPattern<scf::ExecuteRegionOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(scf::ExecuteRegionOp op, OneToNOpAdaptor,
                  ConversionPatternRewriter &rewriter) const override {
    SmallVector<Type> types;
    SmallVector<size_t> starts = {0};
    for (Type type : op.getResultTypes()) {
      if (failed(getTypeConverter()->convertType(type, types)))
        return failure();
      starts.push_back(types.size());
    }
    auto expanded = scf::ExecuteRegionOp::create(rewriter, op.getLoc(), types,
                                                 op.getNoInline());
    rewriter.inlineRegionBefore(op.getRegion(), expanded.getRegion(),
                                expanded.getRegion().end());
    SmallVector<ValueRange> parts;
    for (auto [start, end] : llvm::zip(starts, llvm::drop_begin(starts)))
      parts.push_back(expanded.getResults().slice(start, end - start));
    rewriter.replaceOpWithMultiple(op, parts);
    return success();
  }
};

/// Upstream's pattern cannot turn one value into several.
struct ExpandSwitchOperands : OpConversionPattern<cf::SwitchOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(cf::SwitchOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    const TypeConverter &converter = *getTypeConverter();
    SmallVector<SmallVector<Value>> operands(op->getNumSuccessors());
    ArrayRef<ValueRange> rest = adaptor.getOperands().drop_front();
    for (auto [index, own] : llvm::enumerate(operands)) {
      Block *target = op->getSuccessor(index);
      if (!converter.isLegal(target->getArgumentTypes())) {
        auto conversion = converter.convertBlockSignature(target);
        if (!conversion)
          return failure();
        rewriter.applySignatureConversion(target, *conversion, &converter);
      }
      for (size_t n = op.getSuccessorOperands(index).size(); n > 0; --n)
        llvm::append_range(own, rest.consume_front());
    }
    rewriter.replaceOpWithNewOp<cf::SwitchOp>(
        op, op.getFlag(), op.getDefaultDestination(), operands.front(),
        op.getCaseValuesAttr(), op.getCaseDestinations(),
        SmallVector<ValueRange>(llvm::drop_begin(operands)));
    return success();
  }
};
} // namespace

LogicalResult qview::applyTypeExpansion(Operation *root,
                                        const TypeConverter &converter,
                                        ConversionTarget &target,
                                        RewritePatternSet &&patterns) {
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                       target);
  cf::populateCFStructuralTypeConversionsAndLegality(converter, patterns,
                                                     target);
  populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns,
                                                                 converter);
  populateCallOpTypeConversionPattern(patterns, converter);
  populateReturnOpTypeConversionPattern(patterns, converter);
  patterns.add<ExpandRegionResults, SelectEachPart>(converter,
                                                    patterns.getContext());
  patterns.add<ExpandSwitchOperands>(converter, patterns.getContext(),
                                     /*benefit=*/2);

  target.addDynamicallyLegalOp<func::FuncOp>([&](func::FuncOp function) {
    return converter.isSignatureLegal(function.getFunctionType());
  });
  target.addDynamicallyLegalOp<func::CallOp, func::ReturnOp, arith::SelectOp,
                               scf::ExecuteRegionOp>(
      [&](Operation *op) { return converter.isLegal(op); });
  target.addDynamicallyLegalOp<scf::YieldOp>(
      [&](scf::YieldOp op) -> std::optional<bool> {
        if (!isa<scf::ExecuteRegionOp>(op->getParentOp()))
          return std::nullopt;
        return converter.isLegal(op);
      });
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  return applyPartialConversion(root, target, std::move(patterns));
}
