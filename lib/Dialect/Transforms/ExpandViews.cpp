//===- ExpandViews.cpp - Views become pointers and loads ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "QView/Dialect/Transforms/TypeExpansion.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "ViewReader.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace qview {
#define GEN_PASS_DEF_EXPANDVIEWSPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static Value expand(IndexBuilder &b, ViewReader &view, ShapeOp op, Position) {
  return view.getExtent(op.getAxis());
}

static Value expand(IndexBuilder &b, ViewReader &view, ValuesOp op, Position) {
  return makeMemRef(b, op.getType(), view.getValuesPointer(),
                    b.toInteger(view.getValueBytes(), 64));
}

static Value expand(IndexBuilder &b, ViewReader &view, EffectiveScaleOp op,
                    Position position) {
  Value scale = view.loadScales(position, 1).front();
  if (scale.getType().isF32())
    return scale;
  return arith::ExtFOp::create(b, b.getF32Type(), scale);
}

static Value expand(IndexBuilder &b, ViewReader &view, QuantizedReadOp op,
                    Position position) {

  Value codes = view.loadCodes(position, op.getWidth());
  SmallVector<Value> scales = view.loadScales(position, op.getWidth());
  auto type =
      VectorType::get(op.getWidth(), op.getView().getType().getResultType());
  Value lanes = DecodeOp::create(b, type, codes, scales);
  if (isa<VectorType>(op.getType()))
    return lanes;
  return vector::ExtractOp::create(b, lanes, int64_t{0});
}

/// Flattens operands that each convert to one value.
static SmallVector<Value> flatten(ArrayRef<ValueRange> operands) {
  return llvm::map_to_vector(operands,
                             [](ValueRange one) { return one.front(); });
}

namespace {
/// Serves the ops that take a view, and then perhaps a position.
template <typename OpType>
struct ExpandViewUser : OpConversionPattern<OpType> {
  ExpandViewUser(const TypeConverter &converter, MLIRContext *context,
                 const PositionDivisors &divisors)
      : OpConversionPattern<OpType>(converter, context), divisors(divisors) {}

  using Adaptor = typename OpConversionPattern<OpType>::OneToNOpAdaptor;

  LogicalResult
  matchAndRewrite(OpType op, Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (auto read = dyn_cast<QuantizedReadOp>(*op); read && read.testsBounds())
      return op.emitOpError(
          "tests bounds; run --qview-split-checked-reads first");
    IndexBuilder b(op.getLoc(), rewriter);
    ViewReader view(b, op.getView().getType(), adaptor.getView());
    SmallVector<Value> indices = flatten(adaptor.getOperands().drop_front());
    rewriter.replaceOp(
        op, expand(b, view, op, {indices, divisors.lookup_or(op, 1)}));
    return success();
  }

  const PositionDivisors &divisors;
};

struct ExpandMakeView : OpConversionPattern<MakeQuantizedViewOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(MakeQuantizedViewOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    // The verifier makes the operands match the fields, one to one.
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    SmallVector<Value> fields(adaptor.getOperands());
    for (auto [field, value] :
         llvm::zip_equal(getViewFields(op.getType()), fields))
      if (isa<MemRefType>(value.getType()))
        value = castPointer(b, getFirstElementPointer(b, value), field.type);
    rewriter.replaceOpWithMultiple(op, {fields});
    return success();
  }
};

struct ExpandReinterpret : OpConversionPattern<ReinterpretOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(ReinterpretOp op, OneToNOpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    SmallVector<Value> fields(adaptor.getSource().drop_back(
        op.getSource().getType().getNumDynamicDims()));
    llvm::append_range(fields, flatten(adaptor.getSizes()));
    rewriter.replaceOpWithMultiple(op, {fields});
    return success();
  }
};
} // namespace

void qview::populateExpandViewsPatterns(const PositionDivisors &divisors,
                                        TypeConverter &converter,
                                        RewritePatternSet &patterns) {
  converter.addConversion(
      [](QuantizedViewType view, SmallVectorImpl<Type> &types) {
        for (ViewField field : getViewFields(view))
          types.push_back(field.type);
        return success();
      });
  patterns.add<ExpandMakeView, ExpandReinterpret>(converter,
                                                  patterns.getContext());
  patterns
      .add<ExpandViewUser<ShapeOp>, ExpandViewUser<ValuesOp>,
           ExpandViewUser<EffectiveScaleOp>, ExpandViewUser<QuantizedReadOp>>(
          converter, patterns.getContext(), divisors);
}

namespace {
struct ExpandViewsPass : qview::impl::ExpandViewsPassBase<ExpandViewsPass> {
  void runOnOperation() override {
    ExpandingTypeConverter converter;
    RewritePatternSet patterns(&getContext());
    PositionDivisors divisors = findPositionDivisors(getOperation());
    populateExpandViewsPatterns(divisors, converter, patterns);
    ConversionTarget target(getContext());
    target.addIllegalOp<MakeQuantizedViewOp, ReinterpretOp, ShapeOp, ValuesOp,
                        EffectiveScaleOp, QuantizedReadOp>();
    if (failed(applyTypeExpansion(getOperation(), converter, target,
                                  std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
