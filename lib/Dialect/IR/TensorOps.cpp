//===- TensorOps.cpp - Ops on builtin tensors -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace qview;

//===----------------------------------------------------------------------===//
// QuantizedOperands
//===----------------------------------------------------------------------===//

Value QuantizedOperands::get(ViewPart part) const {
  switch (part) {
  case ViewPart::Values:
    return values;
  case ViewPart::Scales:
    return scales;
  case ViewPart::Zeros:
    return zeros;
  case ViewPart::Offsets:
    return offsets;
  default:
    return nullptr;
  }
}

bool QuantizedOperands::isUnpacked(ViewPart part) const {
  bool holdsCodes = part == ViewPart::Values ||
                    (part == ViewPart::Zeros && scheme.getStoresZeros());
  return holdsCodes &&
         getElementTypeOrSelf(get(part)).getIntOrFloatBitWidth() != 8;
}

static QuantizedViewType inferViewType(ErrorEmitter emitError,
                                       const QuantizedOperands &tensor) {
  MLIRContext *context = tensor.scheme.getContext();
  KnownScale known = !tensor.scales ? KnownScale::Whole
                     : tensor.known ? KnownScale::Global
                                    : KnownScale::None;
  auto dense = BufferAttr::get(context);
  return QuantizedViewType::getChecked(
      emitError, context, tensor.type.getShape(), tensor.type.getElementType(),
      tensor.scheme, KnownScaleAttr::get(context, known, nullptr),
      DenseI64ArrayAttr(), dense, dense, dense, dense, /*writable=*/false,
      ChainAttr());
}

QuantizedViewType QuantizedOperands::getViewType() const {
  return inferViewType([&] { return emitError(values.getLoc()); }, *this);
}

static LogicalResult verifyPart(Operation *op, const ViewBuffer &buffer,
                                RankedTensorType given) {
  Type bytes = IntegerType::get(op->getContext(), 8),
       element = given.getElementType();
  bool mayBeBytes = buffer.packed || buffer.getElementBits() == 8;
  bool isBytes = mayBeBytes && element == bytes;
  bool isEntries = buffer.packed ? canHoldCode(element, buffer.element)
                                 : element == buffer.element;
  SmallVector<int64_t> packedShape = getStaticShape(buffer.getArrayShape());
  SmallVector<int64_t> shape = getStaticShape(buffer.shape);
  if ((isBytes || isEntries) &&
      succeeded(verifyCompatibleShape(given.getShape(),
                                      isBytes ? packedShape : shape)))
    return success();

  Type entry = buffer.element.isInteger()
                   ? IntegerType::get(op->getContext(), buffer.getElementBits())
                   : buffer.element;
  InFlightDiagnostic error = op->emitOpError();
  error << "needs '" << stringifyViewPart(buffer.part) << "' that fit ";
  if (mayBeBytes && entry != bytes)
    error << RankedTensorType::get(packedShape, bytes) << " or ";
  return error << RankedTensorType::get(shape, entry) << ", got " << given;
}

static LogicalResult verifyParts(Operation *op,
                                 const QuantizedOperands &tensor) {
  SchemeAttr scheme = tensor.scheme;
  if (scheme.getScaleScheme())
    return op->emitOpError("takes no quantized scales; give f32 scales from a "
                           "qview.tensor_dequantize of their own");
  if (!tensor.scales && !tensor.known)
    return op->emitOpError("needs 'scales', or the whole scale as 'known'");
  if (tensor.scales && scheme.isTwoLevel() != !!tensor.known)
    return op->emitOpError(
        tensor.known
            ? "takes 'known' beside 'scales' only for a two-level scheme"
            : "needs the global scale as 'known'");
  QuantizedViewType view =
      inferViewType([&] { return op->emitOpError(); }, tensor);
  if (!view)
    return failure();
  ViewGeometry geometry(view);
  for (ViewPart part : {ViewPart::Values, ViewPart::Scales, ViewPart::Zeros,
                        ViewPart::Offsets}) {
    const ViewBuffer *buffer = geometry.findBuffer(part);
    Value given = tensor.get(part);
    if (!buffer != !given)
      return op->emitOpError() << (given ? "takes no '" : "needs '")
                               << stringifyViewPart(part) << "' for " << scheme;
    if (given && failed(verifyPart(op, *buffer,
                                   cast<RankedTensorType>(given.getType()))))
      return failure();
  }
  return success();
}

template <typename OpType>
static QuantizedOperands gatherOperands(OpType op, RankedTensorType type) {
  return {op.getScheme(), type,          op.getValues(),
          op.getScales(), op.getZeros(), op.getOffsets(),
          op.getKnown()};
}

static LogicalResult reifyDestinations(DestinationStyleOpInterface op,
                                       OpBuilder &b,
                                       ReifiedRankedShapedTypeDims &shapes) {
  for (Value destination : op.getDpsInits())
    shapes.push_back(tensor::getMixedSizes(b, op.getLoc(), destination));
  return success();
}

//===----------------------------------------------------------------------===//
// TensorDequantizeOp
//===----------------------------------------------------------------------===//

QuantizedOperands TensorDequantizeOp::getQuantized() {
  return gatherOperands(*this, getOutput().getType());
}

MutableOperandRange TensorDequantizeOp::getDpsInitsMutable() {
  return getOutputMutable();
}

LogicalResult
TensorDequantizeOp::inferReturnTypes(MLIRContext *, std::optional<Location>,
                                     Adaptor op, SmallVectorImpl<Type> &types) {
  types.push_back(op.getOutput().getType());
  return success();
}

LogicalResult
TensorDequantizeOp::reifyResultShapes(OpBuilder &b,
                                      ReifiedRankedShapedTypeDims &shapes) {
  return reifyDestinations(*this, b, shapes);
}

LogicalResult TensorDequantizeOp::verify() {
  return verifyParts(*this, getQuantized());
}

//===----------------------------------------------------------------------===//
// TensorQuantizeOp
//===----------------------------------------------------------------------===//

QuantizedOperands TensorQuantizeOp::getQuantized() {
  return gatherOperands(*this, getInput().getType());
}

template <typename OpOrAdaptor>
static unsigned countDestinations(OpOrAdaptor op) {
  return op.getKeepScales()
             ? 1
             : 1 + !!op.getScales() + !!op.getZeros() + !!op.getOffsets();
}

MutableOperandRange TensorQuantizeOp::getDpsInitsMutable() {
  return {*this, 0, countDestinations(*this)};
}

LogicalResult TensorQuantizeOp::inferReturnTypes(MLIRContext *,
                                                 std::optional<Location>,
                                                 Adaptor op,
                                                 SmallVectorImpl<Type> &types) {
  llvm::append_range(
      types, op.getOperands().take_front(countDestinations(op)).getTypes());
  return success();
}

LogicalResult
TensorQuantizeOp::reifyResultShapes(OpBuilder &b,
                                    ReifiedRankedShapedTypeDims &shapes) {
  return reifyDestinations(*this, b, shapes);
}

LogicalResult TensorQuantizeOp::verify() {
  QuantizedOperands tensor = getQuantized();
  if (failed(verifyParts(*this, tensor)))
    return failure();
  if (getScheme().getFloatZeroType())
    return emitOpError("cannot write a scheme with float zero points; use "
                       "'zero = stored' or an offset");
  if (!getScales() && !getKeepScales())
    return emitOpError("cannot choose a whole scale; add 'keep_scales'");
  if (tensor.isUnpacked(ViewPart::Values) ||
      (getZeros() && !getKeepScales() && tensor.isUnpacked(ViewPart::Zeros)))
    return emitOpError("writes codes only packed into i8");
  return success();
}

//===----------------------------------------------------------------------===//
// TensorMatmulOp
//===----------------------------------------------------------------------===//

QuantizedOperands TensorMatmulOp::getQuantized() {
  RankedTensorType x = getActivations().getType();
  int64_t n = getOutput().getType().getDimSize(1), k = x.getDimSize(1);
  if (getTransposed())
    std::swap(n, k);
  return gatherOperands(*this,
                        RankedTensorType::get({n, k}, x.getElementType()));
}

MutableOperandRange TensorMatmulOp::getDpsInitsMutable() {
  return getOutputMutable();
}

LogicalResult TensorMatmulOp::inferReturnTypes(MLIRContext *,
                                               std::optional<Location>,
                                               Adaptor op,
                                               SmallVectorImpl<Type> &types) {
  types.push_back(op.getOutput().getType());
  return success();
}

LogicalResult
TensorMatmulOp::reifyResultShapes(OpBuilder &b,
                                  ReifiedRankedShapedTypeDims &shapes) {
  return reifyDestinations(*this, b, shapes);
}

LogicalResult TensorMatmulOp::verify() {
  RankedTensorType x = getActivations().getType(), y = getOutput().getType();
  if (failed(verifyCompatibleDims({x.getDimSize(0), y.getDimSize(0)})))
    return emitOpError() << "needs an output with the rows of " << x << ", got "
                         << y;
  if (getBias() && failed(verifyCompatibleShape(getBias().getType().getShape(),
                                                y.getDimSize(1))))
    return emitOpError() << "needs a bias for each column of " << y << ", got "
                         << getBias().getType();
  return verifyParts(*this, getQuantized());
}
