//===- QViewToLinalg.cpp - Tensor-level ops, for any target ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/QViewToLinalg.h"
#include "QView/Conversion/Passes.h"
#include "StoredTensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace qview {
#define GEN_PASS_DEF_QVIEWTOLINALGPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

//===----------------------------------------------------------------------===//
// Views
//===----------------------------------------------------------------------===//

static Value findBaseView(Value view) {
  while (auto layout = view.getDefiningOp<WithLayoutOp>())
    view = layout.getSource();
  return view;
}

static Values getFields(IndexBuilder &b, Value view) {
  auto layout = view.getDefiningOp<WithLayoutOp>();
  if (!layout)
    return view.getDefiningOp()->getOperands();
  Values fields = getFields(b, layout.getSource());
  for (auto [field, operand] : layout.getAddedFields())
    fields.push_back(field.kind == ViewField::Number &&
                             !operand.getType().isIndex()
                         ? getArrayShape(b, operand).front()
                         : operand);
  return fields;
}

static StoredTensor openView(IndexBuilder &b,
                             TypedValue<QuantizedViewType> view) {
  return {b, view.getType(), getFields(b, view)};
}

static Type getArgumentType(const ViewGeometry &geometry, ViewField field,
                            Builder b) {
  if (field.kind == ViewField::KnownScale)
    return b.getF32Type();
  if (field.kind == ViewField::Indices)
    return MemRefType::get(ShapedType::kDynamic, b.getI32Type());
  if (field.kind != ViewField::Buffer)
    return b.getIndexType();
  const ViewBuffer &buffer = *geometry.findBuffer(field.getPart());
  if (buffer.getDigits())
    return MemRefType::get(ShapedType::kDynamic, b.getI8Type());
  return MemRefType::get(getStaticShape(buffer.getArrayShape()),
                         buffer.packed || buffer.getElementBits() == 8
                             ? b.getI8Type()
                             : buffer.element);
}

/// Gives the function the fields of each view, and casts them back.
static LogicalResult expandArguments(func::FuncOp function) {
  for (unsigned number : llvm::reverse(llvm::seq(function.getNumArguments()))) {
    auto type =
        dyn_cast<QuantizedViewType>(function.getArgumentTypes()[number]);
    if (!type)
      continue;
    if (function.isExternal())
      return function.emitOpError("takes a view but has no body; pass memrefs, "
                                  "and make the view in the callee");
    BlockArgument view = function.getArgument(number);
    IndexBuilder b(view.getLoc(), &function.front(), function.front().begin());
    ViewGeometry geometry(type);
    Values fields;
    for (ViewField field : geometry.getFields()) {
      unsigned place = number + 1 + fields.size();
      if (failed(function.insertArgument(
              place, getArgumentType(geometry, field, b), {}, view.getLoc())))
        return failure();
      fields.push_back(function.getArgument(place));
    }
    view.replaceAllUsesWith(
        UnrealizedConversionCastOp::create(b, type, fields).getResult(0));
    if (failed(function.eraseArgument(number)))
      return failure();
  }
  return success();
}

/// Whether `getFields` can take `view` apart.
static bool showsFields(Value view) {
  view = findBaseView(view);
  auto cast = view.getDefiningOp<UnrealizedConversionCastOp>();
  if (!cast)
    return view.getDefiningOp<MakeQuantizedViewOp>();
  // The input may have casts of its own, from anything.
  ViewGeometry geometry(view.getType());
  return llvm::equal(
      cast.getOperandTypes(),
      llvm::map_range(geometry.getFields(), [&](ViewField field) {
        return getArgumentType(geometry, field, Builder(cast));
      }));
}

/// Why `op` cannot be lowered, and what to do instead; empty if it can.
static StringRef findProblem(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), [](Type type) {
        return getElementTypeOrSelf(type).isTF32();
      }))
    return "works on tf32, which only --qview-pipeline has; use f32";
  if (auto matmul = dyn_cast<MatmulOp>(op);
      matmul && (matmul.getExperts() || matmul.getTokens()))
    return "has 'experts' or 'tokens', which only --qview-pipeline serves; "
           "multiply by each expert apart";
  for (Value operand : op->getOperands()) {
    if (isa<ViewType, TensorMapType>(operand.getType()))
      return "takes a plain view or a tensor map, which only --qview-pipeline "
             "serves; use a memref";
    auto view = dyn_cast<QuantizedViewType>(operand.getType());
    if (!view)
      continue;
    if (!showsFields(operand))
      return "takes a view whose buffers are not in sight; use an argument or "
             "qview.make_quantized_view, with any layouts";
    if (view.getResultType().isTF32())
      return "takes a view of tf32, which only --qview-pipeline has; use f32";
    auto buffers = {view.getValues(), view.getScales(), view.getZeros(),
                    view.getOffsets()};
    if (view.isRepacked() || llvm::any_of(buffers, [](BufferAttr buffer) {
          return buffer.getSwizzle();
        }))
      return "takes a repacked or swizzled view, which only --qview-pipeline "
             "reads; keep the stored packing";
    if (isa<QuantizeOp>(op) && !view.isDense())
      return "writes through layouts or digits, as only --qview-pipeline can; "
             "quantize into a dense view";
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

static Value dequantize(IndexBuilder &b, StoredTensor &tensor, Value output,
                        bool transposes = false) {
  return fillArrays(b, output, {}, [&](ValueRange position, ValueRange) {
    return Values{tensor.read(transposes ? Values{position[1], position[0]}
                                         : Values(position))};
  })[0];
}

static Value multiply(IndexBuilder &b, Value activations, StoredTensor &tensor,
                      bool transposed, Value bias, Value output) {
  Temporaries temporaries(b, output);
  Values shape = getArrayShape(b, output);
  Values weightsShape = {shape[1], getArrayShape(b, activations)[1]};
  Value weights = dequantize(
      b, tensor, temporaries.create(weightsShape, tensor.type.getResultType()),
      transposed);

  auto widen = [&](Value x) { return convertFloat(b, x, b.getF32Type()); };
  AffineExpr m, n, k;
  bindDims(b.getContext(), m, n, k);
  SmallVector<AffineExpr, 4> axes[] = {{m, k}, {n, k}, {m, n}};
  Value sums = reduceArrays(
      b, temporaries.createZeros(shape), {activations, weights},
      AffineMap::inferFromExprList(axes, b.getContext()),
      [&](ValueRange elements) -> Value {
        Value x = widen(elements[0]);
        return arith::AddFOp::create(
            b, elements[2], arith::MulFOp::create(b, x, widen(elements[1])));
      });
  return fillArrays(
      b, output, sums, [&](ValueRange position, ValueRange elements) {
        Value sum = elements.front();
        if (bias)
          sum = arith::AddFOp::create(b, sum,
                                      widen(loadElement(b, bias, position[1])));
        return Values{convertFloat(b, sum, getElementTypeOrSelf(output))};
      })[0];
}

static Values lower(IndexBuilder &b, DequantizeOp op) {
  StoredTensor tensor = openView(b, op.getView());
  dequantize(b, tensor, op.getOutput());
  return {};
}

static Values lower(IndexBuilder &b, QuantizeOp op) {
  StoredTensor tensor = openView(b, op.getView());
  quantizeInto(b, tensor, op.getInput(), op.getKeepScales());
  return {};
}

static Values lower(IndexBuilder &b, MatmulOp op) {
  StoredTensor tensor = openView(b, op.getWeights());
  multiply(b, op.getActivations(), tensor, /*transposed=*/false, op.getBias(),
           op.getOutput());
  return {};
}

static Values lower(IndexBuilder &b, ShapeOp op) {
  return {openView(b, cast<TypedValue<QuantizedViewType>>(Value(op.getView())))
              .getExtent(op.getAxis())};
}

static Values lower(IndexBuilder &b, TensorDequantizeOp op) {
  StoredTensor tensor(b, op.getQuantized(), getArrayShape(b, op.getOutput()));
  return {dequantize(b, tensor, op.getOutput())};
}

static Values lower(IndexBuilder &b, TensorQuantizeOp op) {
  StoredTensor tensor(b, op.getQuantized(), getArrayShape(b, op.getInput()));
  quantizeInto(b, tensor, op.getInput(), op.getKeepScales());
  return llvm::map_to_vector(
      tensor.geometry.getBuffers().take_front(op.getNumResults()),
      [&](const ViewBuffer &buffer) { return tensor.getArray(buffer.part); });
}

static Values lower(IndexBuilder &b, TensorMatmulOp op) {
  Values shape = {getArrayShape(b, op.getOutput())[1],
                  getArrayShape(b, op.getActivations())[1]};
  if (op.getTransposed())
    std::swap(shape[0], shape[1]);
  StoredTensor tensor(b, op.getQuantized(), shape);
  return {multiply(b, op.getActivations(), tensor, op.getTransposed(),
                   op.getBias(), op.getOutput())};
}

namespace {
template <typename OpType>
struct Lower : OpRewritePattern<OpType> {
  using OpRewritePattern<OpType>::OpRewritePattern;

  LogicalResult matchAndRewrite(OpType op,
                                PatternRewriter &rewriter) const override {
    if (StringRef problem = findProblem(op); !problem.empty())
      return rewriter.notifyMatchFailure(op, problem);
    IndexBuilder b(op.getLoc(), rewriter);
    rewriter.replaceOp(op, lower(b, op));
    return success();
  }
};
} // namespace

void qview::populateQViewToLinalgPatterns(RewritePatternSet &patterns) {
  patterns.add<Lower<DequantizeOp>, Lower<MatmulOp>, Lower<QuantizeOp>,
               Lower<ShapeOp>, Lower<TensorDequantizeOp>, Lower<TensorMatmulOp>,
               Lower<TensorQuantizeOp>>(patterns.getContext());
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

static bool isQViewType(Type type) {
  return isa<QViewDialect>(type.getDialect());
}

/// Fails at the last op that is left of QView, once unused views are gone.
static LogicalResult checkLowered(Operation *root) {
  WalkResult result = root->walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) -> WalkResult {
        if (isa<MakeQuantizedViewOp, WithLayoutOp, UnrealizedConversionCastOp>(
                op) &&
            op->use_empty()) {
          op->erase();
          return success();
        }
        if (isa_and_present<QViewDialect>(op->getDialect())) {
          StringRef problem = findProblem(op);
          return op->emitOpError()
                 << "cannot be lowered to linalg: it "
                 << (problem.empty() ? "is not dequantize, quantize or matmul; "
                                       "use --qview-pipeline"
                                     : problem);
        }
        if (llvm::any_of(op->getOperandTypes(), isQViewType))
          return op->emitOpError(
              "passes a view on, which cannot be lowered to linalg; inline "
              "calls, or use --qview-pipeline");
        return success();
      });
  return failure(result.wasInterrupted());
}

/// A host may have functions of its own, such as IREE's `util.func`.
static bool holdsQViewOps(Operation *op) {
  return llvm::any_of(op->getRegions(), [](Region &region) {
    return llvm::any_of(region.getOps(), [](Operation &inner) {
      return isa_and_present<QViewDialect>(inner.getDialect());
    });
  });
}

namespace {
struct QViewToLinalgPass
    : qview::impl::QViewToLinalgPassBase<QViewToLinalgPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    populateQViewToLinalgPatterns(patterns);
    FrozenRewritePatternSet frozen(std::move(patterns));
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      // Kernels are for --qview-pipeline.
      if (isa<gpu::GPUModuleOp>(op))
        return WalkResult::skip();
      auto function = dyn_cast<func::FuncOp>(op);
      if (!function && !holdsQViewOps(op))
        return WalkResult::advance();
      if (function && failed(expandArguments(function)))
        signalPassFailure();
      walkAndApplyPatterns(op, frozen);
      if (failed(checkLowered(op)))
        signalPassFailure();
      return WalkResult::skip();
    });
  }
};
} // namespace
