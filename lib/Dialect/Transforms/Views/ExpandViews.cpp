//===- ExpandViews.cpp - Views become their fields ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// First the ops that build views go, and control flow carries their fields.
// Then each op that uses a view is rewritten, in IR that is whole again, so
// that the analyses can follow its operands.
//
//===----------------------------------------------------------------------===//

#include "ExpandedView.h"
#include "QView/Dialect/IR/TmaChunk.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "QView/Dialect/Transforms/TypeExpansion.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "ReadOnly.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace qview {
#define GEN_PASS_DEF_EXPANDVIEWSPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

static bool isView(Type type) { return isa<ViewType, QuantizedViewType>(type); }

//===----------------------------------------------------------------------===//
// Ops that build views
//===----------------------------------------------------------------------===//

using Fields = SmallVector<Value>;

/// Each takes the fields of the op's first operand. A memref stands for its
/// address, or its length.
static Fields getFields(MakeViewOp op, ValueRange) { return op->getOperands(); }

static Fields getFields(MakeQuantizedViewOp op, ValueRange) {
  return op.getOperands();
}

static Fields getFields(ReinterpretOp op, ValueRange source) {
  ViewGeometry geometry(op.getSource().getType());
  Fields fields(source.drop_back(geometry.getSymbols().size()));
  llvm::append_range(fields, op.getSizes());
  return fields;
}

static Fields getFields(WithLayoutOp op, ValueRange source) {
  Fields fields(source);
  llvm::append_range(fields, llvm::make_second_range(op.getAddedFields()));
  return fields;
}

static Fields getFields(WithScaleOp op, ValueRange source) {
  ViewGeometry before(op.getSource().getType()), after(op.getType());
  return llvm::map_to_vector(after.getFields(), [&](ViewField field) -> Value {
    if (field.kind == ViewField::KnownScale)
      return op.getScale();
    return source[llvm::find(before.getFields(), field) -
                  before.getFields().begin()];
  });
}

namespace {
template <typename OpType>
struct ExpandBuilder : OpConversionPattern<OpType> {
  using OpConversionPattern<OpType>::OpConversionPattern;
  using Adaptor = typename OpConversionPattern<OpType>::OneToNOpAdaptor;

  LogicalResult
  matchAndRewrite(OpType op, Adaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    Fields fields = getFields(op, adaptor.getOperands().front());
    for (auto [type, value] :
         llvm::zip_equal(getFieldTypes(op.getType()), fields)) {
      if (value.getType() == type)
        continue;
      value = type.isIndex()
                  ? memref::DimOp::create(b, value, 0)
                  : castPointer(b, getFirstElementPointer(b, value), type);
    }
    rewriter.replaceOpWithMultiple(op, {fields});
    return success();
  }
};
} // namespace

void qview::populateViewExpansionPatterns(TypeConverter &converter,
                                          RewritePatternSet &patterns,
                                          ConversionTarget &target) {
  converter.addConversion(
      [](Type type,
         SmallVectorImpl<Type> &fields) -> std::optional<LogicalResult> {
        if (!isView(type))
          return std::nullopt;
        llvm::append_range(fields, getFieldTypes(type));
        return success();
      });
  patterns.add<ExpandBuilder<MakeViewOp>, ExpandBuilder<MakeQuantizedViewOp>,
               ExpandBuilder<ReinterpretOp>, ExpandBuilder<WithLayoutOp>,
               ExpandBuilder<WithScaleOp>>(converter, patterns.getContext());
  target.addIllegalOp<MakeViewOp, MakeQuantizedViewOp, ReinterpretOp,
                      WithLayoutOp, WithScaleOp>();
}

/// Leaves each op that uses a view with a cast from the view's fields.
static LogicalResult expandBuilders(Operation *root) {
  ExpandingTypeConverter converter;
  RewritePatternSet patterns(root->getContext());
  ConversionTarget target(*root->getContext());
  populateViewExpansionPatterns(converter, patterns, target);
  return applyTypeExpansion(root, converter, target, std::move(patterns));
}

//===----------------------------------------------------------------------===//
// Ops that use views
//===----------------------------------------------------------------------===//

static int64_t findVectorSize(ExpandedView &view, Value owner) {
  if (findTensorMap(view.type))
    return 1;
  const ViewBuffer *codes = view.geometry.findBuffer(ViewPart::Values);
  int64_t bits = codes ? codes->getElementBits()
                       : 8 * getStorageBytes(getLaneType(view.type));
  SmallVector<int64_t> shape = getViewShape(view.type);
  for (int64_t width = llvm::bit_floor<uint64_t>(128 / bits); width > 1;
       width /= 2) {
    Position position;
    for (unsigned axis = 0; axis < shape.size(); ++axis)
      position.push_back(view.algebra.ofUnknown(owner, axis));
    position.back() = position.back() * width;
    SmallVector<Position> lanes;
    for (int64_t lane = 0; lane < width; ++lane) {
      lanes.push_back(view.toStored(position));
      position.back() = position.back() + 1;
    }
    SmallVector<Linear> places =
        codes ? view.locate(*codes, lanes) : locateElements(view, lanes);
    if ((ShapedType::isDynamic(shape.back()) || shape.back() % width == 0) &&
        llvm::all_of(llvm::seq(width), [&](int64_t lane) {
          return places[lane] == places.front() + lane * bits;
        }))
      return width;
  }
  return 1;
}

/// Makes a copy take the map under its view.
template <typename OpType>
static LogicalResult mapCoordinates(ExpandedView &view, OpType op) {
  view.mapsOutside = true;
  Position corner;
  if (!op.getCoordinates().empty())
    corner = view.toStored(view.ofValues(op.getCoordinates()));
  int64_t step = getChunkElements(findTensorMap(view.type));
  if (!isa<TensorMapStoreOp>(op) && !corner.empty() &&
      corner.back().constant % std::gcd(corner.back().getStep(), step) != 0)
    return op.emitOpError()
           << "a box must start on a multiple of 16 bytes, but the layouts "
              "make the last coordinate "
           << corner.back().constant
           << (corner.back().isConstant() ? "" : " past an aligned one")
           << "; use a multiple of " << step;
  op.getCoordinatesMutable().assign(llvm::map_to_vector(
      corner, [&](const Linear &x) { return view.emit(x); }));
  op.getMapMutable().assign(view.getStorage());
  return success();
}

static bool testsBounds(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<ReadOp, QuantizedReadOp>(
          [](auto read) { return read.testsBounds(); })
      .Case<WriteOp, QuantizedWriteOp>(
          [](auto write) { return write.getChecked(); })
      .Default(false);
}

static LogicalResult expandUser(Operation *op) {
  auto operands = op->getOperands();
  auto subject =
      llvm::find_if(operands, [](Value x) { return isView(x.getType()); });
  if (subject == operands.end())
    return success();
  IndexBuilder b(op->getLoc(), op);
  IndexAlgebra algebra;
  ExpandedView view(b, algebra, *subject);
  auto replace = [&](Value result) {
    if (result)
      op->getResult(0).replaceAllUsesWith(result);
    op->erase();
    return success();
  };
  if (testsBounds(op))
    return replace(expandChecked(view, op));
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<BytesOp, EffectiveScaleOp, GlobalScaleOp, IsInBoundsOp,
            LinearSliceOp, QuantizedReadOp, ReadCodesOp, ReadOp>(
          [&](auto known) { return replace(expand(view, known)); })
      .Case([&](ReadBlockOp read) {
        read.replaceAllUsesWith(expand(view, read));
        return replace(nullptr);
      })
      .Case<QuantizedWriteOp, WriteOp, WriteScaleOp>([&](auto known) {
        expand(view, known);
        return replace(nullptr);
      })
      .Case([&](QuantizedLoadOp load) {
        return failed(expand(view, load)) ? failure() : replace(nullptr);
      })
      .Case<TensorMapLoadOp, TensorMapPrefetchOp, TensorMapStoreOp>(
          [&](auto copy) { return mapCoordinates(view, copy); })
      .Case([&](TensorMapOfOp) { return replace(view.getStorage()); })
      .Case([&](ShapeOp shape) {
        return replace(view.emitExtent(
            view.evaluate(view.geometry.getShape()[shape.getAxis()])));
      })
      .Case([&](VectorSizeOp) {
        return replace(b.index(findVectorSize(view, *subject)));
      })
      .Default([](Operation *other) {
        return other->emitOpError("cannot take a view here");
      });
}

/// Reduces the questions that need no view's fields to `shape` and `stride`.
static void simplifyQuery(Operation *op) {
  if (!isa<BufferLenOp, CoordinateOp, LenOp, RankOp, VectorSizeOp>(op))
    return;
  Value subject = op->getOperand(0);
  if (isa<VectorSizeOp>(op) && isView(subject.getType()))
    return;
  IndexBuilder b(op->getLoc(), op);
  int64_t rank = getViewShape(subject.getType()).size();
  auto extent = [&](int64_t axis) {
    return b.createOrFold<ShapeOp>(subject, axis);
  };
  auto stride = [&](int64_t axis) -> Value {
    return StrideOp::create(b, subject, axis);
  };
  Value result = b.index(isa<RankOp>(op) ? rank : 1);
  if (auto coordinate = dyn_cast<CoordinateOp>(op)) {
    Value steps =
        b.div(coordinate.getOffset(), b.max(stride(coordinate.getAxis()), 1));
    result = b.rem(steps, extent(coordinate.getAxis()));
  }
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (isa<LenOp>(op))
      result = b.mul(result, extent(axis));
    if (isa<BufferLenOp>(op)) {
      Value last = b.sub(extent(axis), 1);
      result = b.add(result, b.mul(last, stride(axis)));
    }
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

static LogicalResult expandUsers(Operation *root,
                                 function_ref<bool(Operation *)> isDue) {
  SmallVector<Operation *> users;
  root->walk([&](Operation *op) {
    if (isa_and_present<QViewDialect>(op->getDialect()) && isDue(op))
      users.push_back(op);
  });
  return success(llvm::all_of(
      users, [](Operation *op) { return succeeded(expandUser(op)); }));
}

namespace {
struct ExpandViewsPass : qview::impl::ExpandViewsPassBase<ExpandViewsPass> {
  void runOnOperation() override {
    Operation *root = getOperation();
    root->walk(simplifyQuery);
    // Shapes go last, since the divisors of positions are read from them.
    auto isShape = llvm::IsaPred<ShapeOp>;
    if (failed(checkReadOnlyViews(root)) || failed(expandBuilders(root)) ||
        failed(expandUsers(root, testsBounds)) ||
        failed(
            expandUsers(root, [&](Operation *op) { return !isShape(op); })) ||
        failed(expandUsers(root, isShape)))
      return signalPassFailure();
    root->walk([](UnrealizedConversionCastOp cast) {
      if (cast->use_empty())
        cast.erase();
    });
  }
};
} // namespace
