//===- TensorMapType.cpp - Descriptors and their limits -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Dialect/IR/TmaChunk.h"

using namespace mlir;
using namespace qview;

static LogicalResult verifyBox(ErrorEmitter emitError, ArrayRef<int64_t> box,
                               bool isIm2col) {
  if (isIm2col && box.size() != 2)
    return emitError() << "an im2col box is pixels by channels, got rank "
                       << box.size();
  if (box.empty() || box.size() > maxRank)
    return emitError() << "a box has rank 1 to " << maxRank << ", got rank "
                       << box.size();
  for (auto [axis, extent] : llvm::enumerate(box)) {
    if (ShapedType::isDynamic(extent))
      return emitError() << "a box has static extents, got '?'";
    if (int64_t limit = isIm2col && axis == 0 ? 1024 : 256;
        extent < 1 || extent > limit)
      return emitError() << "a box extent is from 1 to " << limit << ", got "
                         << extent << "; use several copies for a larger tile";
  }
  return success();
}

static LogicalResult verifyCorners(ErrorEmitter emitError, bool isIm2col,
                                   DenseI64ArrayAttr lower,
                                   DenseI64ArrayAttr upper) {
  if (!isIm2col) {
    if (lower || upper)
      return emitError() << "only an im2col map has 'lower' and 'upper'";
    return success();
  }
  if (!lower || !upper || lower.size() != upper.size() || lower.empty() ||
      lower.size() > maxRank - 2)
    return emitError()
           << "an im2col map needs 'lower' and 'upper', each with an "
              "entry for each of 1 to 3 spatial axes";
  int64_t bits = 16 / lower.size();
  for (int64_t corner :
       llvm::concat<const int64_t>(lower.asArrayRef(), upper.asArrayRef()))
    if (!llvm::isIntN(bits, corner))
      return emitError() << "at this rank a corner is from "
                         << llvm::minIntN(bits) << " to " << llvm::maxIntN(bits)
                         << ", got " << corner;
  return success();
}

static LogicalResult verifyElementStrides(ErrorEmitter emitError,
                                          ArrayRef<int64_t> strides,
                                          ArrayRef<int64_t> box, size_t rank,
                                          bool isIm2col) {
  if (strides.size() != rank)
    return emitError() << "'element_strides' needs one entry for each of the "
                       << rank << " axes, got " << strides.size();
  for (auto [axis, stride] : llvm::enumerate(strides)) {
    if (stride < 1 || stride > 8)
      return emitError() << "an element stride is from 1 to 8, got " << stride;
    if (stride != 1 && (axis + 1 == rank || (isIm2col && axis == 0)))
      return emitError() << "the element stride of the "
                         << (axis + 1 == rank ? "last" : "batch")
                         << " axis is 1, got " << stride;
    if (!isIm2col && llvm::alignTo(box[axis], stride) > 256)
      return emitError()
             << "a box extent, rounded up to its element stride, is "
                "at most 256, got "
             << llvm::alignTo(box[axis], stride);
  }
  return success();
}

static LogicalResult verifyInterleave(ErrorEmitter emitError, int64_t bytes,
                                      int64_t rowBytes, int64_t swizzle,
                                      size_t rank) {
  if (bytes != 16 && bytes != 32)
    return emitError() << "an interleave is 16 or 32 bytes, got " << bytes;
  if (rank < 3 || rowBytes != bytes)
    return emitError() << "an interleaved map has rank 3 or more, and rows of "
                          "one group of "
                       << bytes << " bytes, got rank " << rank << " and "
                       << rowBytes << " bytes";
  if (bytes == 32 && swizzle != 32)
    return emitError() << "an interleave of 32 bytes needs 'swizzle = 32'";
  return success();
}

LogicalResult TensorMapType::verify(ErrorEmitter emitError, TensorMapMode mode,
                                    ArrayRef<int64_t> box, Type elementType,
                                    DenseI64ArrayAttr lower,
                                    DenseI64ArrayAttr upper, int64_t swizzle,
                                    DenseI64ArrayAttr elementStrides,
                                    TensorMapFill fill, int64_t interleave,
                                    int64_t l2Promotion) {
  bool isIm2col = mode == TensorMapMode::Im2col;
  if (failed(verifyBox(emitError, box, isIm2col)) ||
      failed(verifyCorners(emitError, isIm2col, lower, upper)) ||
      failed(verifySwizzle(emitError, swizzle)))
    return failure();
  unsigned bits =
      elementType.isIntOrFloat() ? elementType.getIntOrFloatBitWidth() : 0;
  if (!llvm::is_contained({8u, 16u, 32u, 64u}, bits) && !elementType.isTF32() &&
      !isa<Float6E2M3FNType, Float6E3M2FNType>(elementType))
    return emitError() << "a box holds integers or floats of 8, 16, 32 or 64 "
                          "bits, got "
                       << elementType << "; copy packed codes as i8";
  int64_t bytes = getStorageBytes(elementType), rowBytes = box.back() * bytes;
  if (rowBytes % tmaChunkBytes != 0)
    return emitError() << "a box's rows are a multiple of 16 bytes, got "
                       << rowBytes << "; make the last extent a multiple of "
                       << tmaChunkBytes / bytes;
  if (swizzle && rowBytes > swizzle)
    return emitError() << "a box's rows must fit the swizzle of " << swizzle
                       << " bytes, got " << rowBytes
                       << "; use several copies for a wider tile";
  if (fill == TensorMapFill::NaN &&
      (!isa<FloatType>(elementType) || bytes == 1))
    return emitError() << "only floats of 16 bits or more fill with NaN, got "
                       << elementType;
  if (!llvm::is_contained({0, 64, 128, 256}, l2Promotion))
    return emitError() << "an L2 promotion is 0, 64, 128 or 256 bytes, got "
                       << l2Promotion;
  size_t rank = isIm2col ? lower.size() + 2 : box.size();
  return failure(
      (elementStrides && failed(verifyElementStrides(emitError, elementStrides,
                                                     box, rank, isIm2col))) ||
      (interleave && failed(verifyInterleave(emitError, interleave, rowBytes,
                                             swizzle, rank))));
}

int64_t TensorMapType::getElementBytes() const {
  return getStorageBytes(getElementType());
}

SmallVector<int64_t> TensorMapType::getCopyShape() const {
  SmallVector<int64_t> shape(getBox());
  if (!isIm2col())
    for (auto [axis, extent] : llvm::enumerate(shape))
      extent = llvm::divideCeilSigned(extent, getElementStride(axis));
  return shape;
}

int64_t TensorMapType::getCopyBytes() const {
  return ShapedType::getNumElements(getCopyShape()) * getElementBytes();
}

SmallVector<int64_t> TensorMapType::getTileShape() const {
  SmallVector<int64_t> shape = getCopyShape();
  if (getSwizzle())
    shape.back() = getSwizzle() / getElementBytes();
  return shape;
}

MemRefType TensorMapType::getArrayType() const {
  SmallVector<int64_t> shape(getRank(), ShapedType::kDynamic), strides(shape);
  strides.back() = 1;
  return MemRefType::get(
      shape, IntegerType::get(getContext(), 8 * getElementBytes()),
      StridedLayoutAttr::get(getContext(), /*offset=*/0, strides));
}

TensorMapType TensorMapType::withElementType(Type element) const {
  return get(getContext(), getMode(), getBox(), element, getLower(), getUpper(),
             getSwizzle(), getElementStrides(), getFill(), getInterleave(),
             getL2Promotion());
}

TensorMapType qview::findTensorMap(Type type) {
  auto view = dyn_cast<ViewType>(type);
  return dyn_cast<TensorMapType>(view ? view.getStorage() : type);
}
