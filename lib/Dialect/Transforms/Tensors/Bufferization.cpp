//===- Bufferization.cpp - Ops on tensors become ops on views -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/TensorInterfaces.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace qview;

namespace {
/// Rewrites one op. After a failure, its results mean nothing.
class Bufferizer {
public:
  Bufferizer(DestinationStyleOpInterface op, RewriterBase &rewriter,
             const BufferizationOptions &options)
      : op(op), rewriter(rewriter), b(op.getLoc(), rewriter), options(options) {
  }

  LogicalResult run(BufferizationState &state);

private:
  LogicalResult rewrite(TensorDequantizeOp dequantize);
  LogicalResult rewrite(TensorQuantizeOp quantize);
  LogicalResult rewrite(TensorMatmulOp matmul);

  /// The operand's buffer, or a copy if a view cannot lie over that.
  FailureOr<Value> getDenseBuffer(OpOperand &part);
  FailureOr<Value> makeView(const QuantizedOperands &tensor, ValueRange shape,
                            bool writable = false);
  /// The layout of a memref with one code in each place.
  DigitsAttr describeCodes(Value codes, SmallVectorImpl<Value> &strides);
  SmallVector<Value> getShape(Value memref);

  DestinationStyleOpInterface op;
  RewriterBase &rewriter;
  IndexBuilder b;
  const BufferizationOptions &options;
  /// For each operand that is a tensor.
  SmallVector<Value> buffers;
  /// What was written in place of a destination, and that destination.
  SmallVector<std::pair<Value, Value>> copies;
};
} // namespace

SmallVector<Value> Bufferizer::getShape(Value memref) {
  return llvm::map_to_vector(
      llvm::seq(cast<MemRefType>(memref.getType()).getRank()),
      [&](int64_t axis) {
        return b.createOrFold<memref::DimOp>(memref, axis);
      });
}

FailureOr<Value> Bufferizer::getDenseBuffer(OpOperand &part) {
  Value buffer = buffers[part.getOperandNumber()];
  auto type = cast<MemRefType>(buffer.getType());
  // Codes are written with atomics on words, which need an aligned start.
  bool isWritten = op.isDpsInit(&part);
  if (isWritten ? type.getLayout().isIdentity() : isContiguous(type))
    return buffer;
  SmallVector<Value> sizes;
  for (auto [extent, size] : llvm::zip_equal(type.getShape(), getShape(buffer)))
    if (ShapedType::isDynamic(extent))
      sizes.push_back(size);
  FailureOr<Value> copy = options.createAlloc(
      b, b.getLoc(), MemRefType::get(type.getShape(), type.getElementType()),
      sizes);
  if (failed(copy) || (!isWritten && failed(options.createMemCpy(
                                         b, b.getLoc(), buffer, *copy))))
    return failure();
  if (isWritten)
    copies.emplace_back(*copy, buffer);
  return copy;
}

DigitsAttr Bufferizer::describeCodes(Value codes,
                                     SmallVectorImpl<Value> &strides) {
  auto type = cast<MemRefType>(codes.getType());
  SmallVector<Value> shape = getShape(codes);
  SmallVector<Digit> digits;
  for (int64_t axis = 0; axis < type.getRank(); ++axis) {
    LayoutNumber stride = {8 * getElementBytes(type)};
    SmallVector<Value> unknown;
    for (int64_t inner = axis + 1; inner < type.getRank(); ++inner) {
      if (type.isDynamicDim(inner))
        unknown.push_back(shape[inner]);
      else
        stride.factor *= std::max<int64_t>(type.getDimSize(inner), 1);
    }
    stride.dynamic = !unknown.empty();
    if (stride.dynamic)
      strides.push_back(b.product(unknown));
    digits.push_back({0, stride});
  }
  return b.getAttr<DigitsAttr>(digits, 0);
}

FailureOr<Value> Bufferizer::makeView(const QuantizedOperands &tensor,
                                      ValueRange shape, bool writable) {
  QuantizedViewType dense = tensor.getViewType();
  ViewGeometry geometry(dense);
  QuantizedViewParts type(dense);
  type.writable = writable;
  // In the order of `ViewPart`.
  BufferAttr *attrs[] = {&type.values, &type.scales, &type.zeros,
                         &type.offsets};

  SmallVector<Value> fields, strides;
  for (auto [buffer, operand] :
       llvm::zip(geometry.getBuffers(), op->getOpOperands())) {
    FailureOr<Value> memref = getDenseBuffer(operand);
    if (failed(memref))
      return failure();
    fields.push_back(*memref);
    Attribute layout = b.getAttr<DenseLayoutAttr>();
    if (tensor.isUnpacked(buffer.part))
      layout = describeCodes(*memref, strides);
    *attrs[llvm::to_underlying(buffer.part)] = b.getAttr<BufferAttr>(
        layout, MemorySpace::Global,
        getArgumentAlignment(cast<MemRefType>(memref->getType())), 0);
  }
  // Digits say nothing of a buffer's shape, so nothing else would check it.
  if (tensor.isUnpacked(ViewPart::Values))
    for (auto [extent, given] :
         llvm::zip_equal(shape, getShape(fields.front())))
      if (Value agree = b.equal(extent, given); !matchPattern(agree, m_One()))
        cf::AssertOp::create(b, agree, "there is one code for each value");

  if (FloatAttr constant;
      tensor.known && matchPattern(tensor.known, m_Constant(&constant)))
    type.knownScale =
        b.getAttr<KnownScaleAttr>(type.knownScale.getKind(), constant);
  else if (tensor.known)
    fields.push_back(tensor.known);
  for (auto [extent, size] : llvm::zip_equal(type.shape, shape))
    if (ShapedType::isDynamic(extent))
      fields.push_back(size);
  fields.append(strides);
  return MakeQuantizedViewOp::create(b, type.build(), fields).getView();
}

LogicalResult Bufferizer::rewrite(TensorDequantizeOp dequantize) {
  Value output = buffers.back();
  FailureOr<Value> view = makeView(dequantize.getQuantized(), getShape(output));
  if (succeeded(view))
    DequantizeOp::create(b, *view, output);
  return view;
}

LogicalResult Bufferizer::rewrite(TensorQuantizeOp quantize) {
  Value input = buffers.back();
  FailureOr<Value> view =
      makeView(quantize.getQuantized(), getShape(input), /*writable=*/true);
  if (succeeded(view))
    QuantizeOp::create(b, input, *view, quantize.getKeepScales());
  return view;
}

LogicalResult Bufferizer::rewrite(TensorMatmulOp matmul) {
  unsigned first = matmul.getActivationsMutable().getOperandNumber();
  Value activations = buffers[first], output = buffers.back();
  SmallVector<Value> shape = {getShape(output).back(),
                              getShape(activations).back()};
  if (matmul.getTransposed())
    std::swap(shape[0], shape[1]);
  FailureOr<Value> weights = makeView(matmul.getQuantized(), shape);
  if (failed(weights))
    return failure();
  if (matmul.getTransposed())
    weights = WithLayoutOp::create(
                  b, *weights, b.getAttr<PermuteAttr>(ArrayRef<int64_t>{1, 0}))
                  .getView();
  MatmulOp::create(b, activations, *weights, output,
                   matmul.getBias() ? buffers[first + 1] : Value(),
                   /*experts=*/nullptr, /*tokens=*/nullptr,
                   /*expert_scales=*/nullptr,
                   /*workspace=*/nullptr, /*schedule=*/nullptr);
  return success();
}

LogicalResult Bufferizer::run(BufferizationState &state) {
  for (Value operand : op->getOperands()) {
    FailureOr<Value> buffer = isa<TensorType>(operand.getType())
                                  ? getBuffer(rewriter, operand, options, state)
                                  : Value();
    if (failed(buffer))
      return failure();
    buffers.push_back(*buffer);
  }
  if (failed(TypeSwitch<Operation *, LogicalResult>(op)
                 .Case<TensorDequantizeOp, TensorMatmulOp, TensorQuantizeOp>(
                     [&](auto known) { return rewrite(known); })))
    return failure();
  for (auto [copy, destination] : copies)
    if (failed(options.createMemCpy(b, b.getLoc(), copy, destination)))
      return failure();
  OperandRange destinations = op.getDpsInits();
  replaceOpWithBufferizedValues(
      rewriter, op,
      ArrayRef(buffers).slice(destinations.getBeginOperandIndex(),
                              destinations.size()));
  return success();
}

namespace {
template <typename OpType>
struct Model : DstBufferizableOpInterfaceExternalModel<Model<OpType>, OpType> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    return !cast<DestinationStyleOpInterface>(op).isDpsInit(&operand);
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    return Bufferizer(cast<DestinationStyleOpInterface>(op), rewriter, options)
        .run(state);
  }
};
} // namespace

void qview::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, QViewDialect *) {
    context->loadDialect<cf::ControlFlowDialect, memref::MemRefDialect>();
    TensorDequantizeOp::attachInterface<Model<TensorDequantizeOp>>(*context);
    TensorMatmulOp::attachInterface<Model<TensorMatmulOp>>(*context);
    TensorQuantizeOp::attachInterface<Model<TensorQuantizeOp>>(*context);
  });
}
