//===- Layouts.cpp - The built-in layouts ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace qview;

using Exprs = SmallVector<AffineExpr>;
using Numbers = SmallVector<LayoutNumber>;

#include "QView/Dialect/IR/LayoutInterface.cpp.inc"

static std::optional<int64_t> constantOf(AffineExpr expr) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  return std::nullopt;
}

static AffineExpr getProduct(ArrayRef<AffineExpr> factors) {
  return computeProduct(factors.front().getContext(), factors);
}

static LogicalResult verifyCount(ErrorEmitter emitError, StringRef what,
                                 size_t found, size_t axes) {
  if (found == axes)
    return success();
  return emitError() << "needs one " << what << " for each of " << axes
                     << " axes, got " << found;
}

//===----------------------------------------------------------------------===//
// SliceAttr
//===----------------------------------------------------------------------===//

Numbers SliceAttr::getNumbers() const {
  Numbers numbers(getOffsets());
  llvm::append_range(numbers, getSizes());
  llvm::append_range(numbers, getSteps());
  numbers.resize(std::max(numbers.size(), 3 * getSizes().size()), {1});
  return numbers;
}

LogicalResult SliceAttr::verifySource(ErrorEmitter emitError,
                                      ArrayRef<int64_t> source) const {
  size_t rank = source.size();
  return failure(
      failed(verifyCount(emitError, "offset", getOffsets().size(), rank)) ||
      failed(verifyCount(emitError, "size", getSizes().size(), rank)) ||
      (!getSteps().empty() &&
       failed(verifyCount(emitError, "step", getSteps().size(), rank))));
}

Exprs SliceAttr::mapShape(ArrayRef<AffineExpr> source,
                          ArrayRef<AffineExpr> numbers) const {
  return Exprs(numbers.slice(source.size(), source.size()));
}

Exprs SliceAttr::mapPosition(ArrayRef<AffineExpr> position,
                             ArrayRef<AffineExpr>,
                             ArrayRef<AffineExpr> numbers) const {
  Exprs mapped;
  for (auto [coordinate, offset, step] :
       llvm::zip(position, numbers, numbers.take_back(position.size())))
    mapped.push_back(offset + coordinate * step);
  return mapped;
}

bool SliceAttr::mayLeaveSource(unsigned axis, ArrayRef<AffineExpr> source,
                               ArrayRef<AffineExpr> numbers) const {
  AffineExpr first = numbers[axis], size = numbers[source.size() + axis],
             step = numbers[2 * source.size() + axis];
  int64_t extent = constantOf(source[axis]).value_or(0);
  return llvm::any_of(Exprs{first, first + (size - 1) * step},
                      [&](AffineExpr end) {
                        int64_t coordinate = constantOf(end).value_or(-1);
                        return coordinate < 0 || coordinate >= extent;
                      });
}

//===----------------------------------------------------------------------===//
// PermuteAttr
//===----------------------------------------------------------------------===//

Numbers PermuteAttr::getNumbers() const {
  return llvm::map_to_vector(getAxes(),
                             [](int64_t axis) { return LayoutNumber{axis}; });
}

LogicalResult PermuteAttr::verifySource(ErrorEmitter emitError,
                                        ArrayRef<int64_t> source) const {
  if (getAxes().size() == source.size() && isPermutationVector(getAxes()))
    return success();
  return emitError() << "must name each of the axes 0 to " << source.size() - 1
                     << " once";
}

Exprs PermuteAttr::mapShape(ArrayRef<AffineExpr> source,
                            ArrayRef<AffineExpr>) const {
  return applyPermutation(source, getAxes());
}

Exprs PermuteAttr::mapPosition(ArrayRef<AffineExpr> position,
                               ArrayRef<AffineExpr>,
                               ArrayRef<AffineExpr>) const {
  return applyPermutation(position, invertPermutationVector(getAxes()));
}

bool PermuteAttr::mayLeaveSource(unsigned, ArrayRef<AffineExpr>,
                                 ArrayRef<AffineExpr>) const {
  return false;
}

//===----------------------------------------------------------------------===//
// ReshapeAttr
//===----------------------------------------------------------------------===//

Numbers ReshapeAttr::getNumbers() const { return Numbers(getSizes()); }

LogicalResult ReshapeAttr::verifySource(ErrorEmitter emitError,
                                        ArrayRef<int64_t> source) const {
  if (ShapedType::isDynamicShape(source))
    return success();
  uint64_t elements = 1;
  for (LayoutNumber size : getSizes()) {
    if (size.dynamic || size.factor < 0)
      return success();
    elements = llvm::SaturatingMultiply<uint64_t>(elements, size.factor);
  }
  if (uint64_t found = ShapedType::getNumElements(source); found != elements)
    return emitError() << "has " << elements << " elements, but its source has "
                       << found << "; slice the source first";
  return success();
}

Exprs ReshapeAttr::mapShape(ArrayRef<AffineExpr>,
                            ArrayRef<AffineExpr> numbers) const {
  return Exprs(numbers);
}

/// The source axis that takes what the later ones leave of a linear position.
static unsigned getLeadingAxis(ArrayRef<AffineExpr> source) {
  unsigned axis = 0;
  while (axis + 1 < source.size() && source[axis] == 1)
    ++axis;
  return axis;
}

Exprs ReshapeAttr::mapPosition(ArrayRef<AffineExpr> position,
                               ArrayRef<AffineExpr> source,
                               ArrayRef<AffineExpr> numbers) const {
  AffineExpr linear = getAffineConstantExpr(0, getContext());
  Exprs mapped(source.size(), linear);
  for (auto [coordinate, extent] : llvm::zip(position, numbers))
    if (extent != 1)
      linear = linear * extent + coordinate;
  unsigned leading = getLeadingAxis(source);
  for (unsigned axis = source.size() - 1; axis > leading; --axis) {
    mapped[axis] = linear % source[axis];
    linear = linear.floorDiv(source[axis]);
  }
  mapped[leading] = linear;
  return mapped;
}

bool ReshapeAttr::mayLeaveSource(unsigned axis, ArrayRef<AffineExpr> source,
                                 ArrayRef<AffineExpr> numbers) const {
  if (getProduct(source) == getProduct(numbers))
    return false;
  // A remainder is in range unless its axis is empty.
  return axis == getLeadingAxis(source) ||
         constantOf(source[axis]).value_or(0) == 0;
}

bool ReshapeAttr::mayDivideNegatives() const { return false; }

//===----------------------------------------------------------------------===//
// TileAttr
//===----------------------------------------------------------------------===//

Numbers TileAttr::getNumbers() const { return Numbers(getSizes()); }

LogicalResult TileAttr::verifySource(ErrorEmitter emitError,
                                     ArrayRef<int64_t> source) const {
  if (getSizes().size() > source.size())
    return emitError() << "has " << getSizes().size()
                       << " sizes, but its source has rank " << source.size();
  for (LayoutNumber size : getSizes())
    if (size.factor < 1)
      return emitError() << "needs sizes of at least 1, got " << size.factor;
  return success();
}

Exprs TileAttr::mapShape(ArrayRef<AffineExpr> source,
                         ArrayRef<AffineExpr> numbers) const {
  Exprs shape(source.drop_back(numbers.size()));
  for (auto [extent, size] :
       llvm::zip(source.take_back(numbers.size()), numbers))
    shape.push_back(extent.ceilDiv(size));
  llvm::append_range(shape, numbers);
  return shape;
}

Exprs TileAttr::mapPosition(ArrayRef<AffineExpr> position,
                            ArrayRef<AffineExpr> source,
                            ArrayRef<AffineExpr> numbers) const {
  Exprs mapped(position.take_front(source.size()));
  for (auto [tile, within, size] :
       llvm::zip(MutableArrayRef(mapped).take_back(numbers.size()),
                 position.take_back(numbers.size()), numbers))
    tile = tile * size + within;
  return mapped;
}

bool TileAttr::mayLeaveSource(unsigned axis, ArrayRef<AffineExpr> source,
                              ArrayRef<AffineExpr> numbers) const {
  unsigned untouched = source.size() - numbers.size();
  return axis >= untouched && source[axis] % numbers[axis - untouched] != 0;
}

//===----------------------------------------------------------------------===//
// BroadcastAttr
//===----------------------------------------------------------------------===//

Numbers BroadcastAttr::getNumbers() const { return Numbers(getSizes()); }

LogicalResult BroadcastAttr::verifySource(ErrorEmitter emitError,
                                          ArrayRef<int64_t> source) const {
  if (getSizes().size() < source.size())
    return emitError() << "needs at least as many sizes as its source's "
                       << source.size() << " axes";
  for (auto [extent, size] :
       llvm::zip(source, getSizes().take_back(source.size())))
    if (ShapedType::isStatic(extent) && extent != 1 && !size.dynamic &&
        size.factor != extent)
      return emitError() << "repeats only axes of extent 1, but turns "
                         << extent << " into " << size.factor;
  return success();
}

Exprs BroadcastAttr::mapShape(ArrayRef<AffineExpr>,
                              ArrayRef<AffineExpr> numbers) const {
  return Exprs(numbers);
}

Exprs BroadcastAttr::mapPosition(ArrayRef<AffineExpr> position,
                                 ArrayRef<AffineExpr> source,
                                 ArrayRef<AffineExpr>) const {
  Exprs mapped(position.take_back(source.size()));
  for (auto [coordinate, extent] : llvm::zip(mapped, source))
    if (extent == 1)
      coordinate = getAffineConstantExpr(0, getContext());
  return mapped;
}

bool BroadcastAttr::mayLeaveSource(unsigned axis, ArrayRef<AffineExpr> source,
                                   ArrayRef<AffineExpr> numbers) const {
  return source[axis] != 1 &&
         source[axis] != numbers.take_back(source.size())[axis];
}

//===----------------------------------------------------------------------===//
// StridedAttr
//===----------------------------------------------------------------------===//

Numbers StridedAttr::getNumbers() const {
  Numbers numbers = {getOffset()};
  llvm::append_range(numbers, getSizes());
  llvm::append_range(numbers, getStrides());
  return numbers;
}

LogicalResult StridedAttr::verifySource(ErrorEmitter emitError,
                                        ArrayRef<int64_t> source) const {
  if (source.size() != 1)
    return emitError() << "needs a source of rank 1, got rank " << source.size()
                       << "; reshape it first";
  return verifyCount(emitError, "stride", getStrides().size(),
                     getSizes().size());
}

Exprs StridedAttr::mapShape(ArrayRef<AffineExpr>,
                            ArrayRef<AffineExpr> numbers) const {
  return Exprs(numbers.slice(1, getSizes().size()));
}

Exprs StridedAttr::mapPosition(ArrayRef<AffineExpr> position,
                               ArrayRef<AffineExpr>,
                               ArrayRef<AffineExpr> numbers) const {
  return {numbers.front() + linearize(getContext(), position,
                                      numbers.take_back(position.size()))};
}

//===----------------------------------------------------------------------===//
// AffineAttr
//===----------------------------------------------------------------------===//

Numbers AffineAttr::getNumbers() const {
  Numbers numbers(getSizes());
  numbers.append(getMap().getValue().getNumSymbols(), LayoutNumber::unknown());
  return numbers;
}

LogicalResult AffineAttr::verifySource(ErrorEmitter emitError,
                                       ArrayRef<int64_t> source) const {
  AffineMap map = getMap().getValue();
  if (failed(verifyCount(emitError, "dimension in its map", map.getNumDims(),
                         getSizes().size())) ||
      failed(verifyCount(emitError, "result in its map", map.getNumResults(),
                         source.size())))
    return failure();
  for (AffineExpr result : map.getResults()) {
    WalkResult walk = result.walk([&](AffineExpr expr) {
      auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
      bool divides = binary && expr.getKind() != AffineExprKind::Add &&
                     expr.getKind() != AffineExprKind::Mul;
      return divides && constantOf(binary.getRHS()).value_or(1) < 1
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    });
    if (walk.wasInterrupted())
      return emitError() << "may divide only by positive numbers";
  }
  return success();
}

Exprs AffineAttr::mapShape(ArrayRef<AffineExpr>,
                           ArrayRef<AffineExpr> numbers) const {
  return Exprs(numbers.take_front(getSizes().size()));
}

Exprs AffineAttr::mapPosition(ArrayRef<AffineExpr> position,
                              ArrayRef<AffineExpr>,
                              ArrayRef<AffineExpr> numbers) const {
  return llvm::map_to_vector(
      getMap().getValue().getResults(), [&](AffineExpr result) {
        return result.replaceDimsAndSymbols(
            position, numbers.drop_front(position.size()));
      });
}

//===----------------------------------------------------------------------===//
// GatherAttr
//===----------------------------------------------------------------------===//

Numbers GatherAttr::getNumbers() const { return {getSize(), {getAxis()}}; }

LogicalResult GatherAttr::verifySource(ErrorEmitter emitError,
                                       ArrayRef<int64_t> source) const {
  if (static_cast<uint64_t>(getAxis()) >= source.size())
    return emitError() << "needs an axis from 0 to " << source.size() - 1;
  if (getSize().dynamic && getSize().factor != 1)
    return emitError() << "needs a constant size, or '?'";
  return success();
}

Exprs GatherAttr::mapShape(ArrayRef<AffineExpr> source,
                           ArrayRef<AffineExpr> numbers) const {
  Exprs shape(source);
  shape[getAxis()] = numbers.front();
  return shape;
}

Exprs GatherAttr::mapPosition(ArrayRef<AffineExpr> position,
                              ArrayRef<AffineExpr>,
                              ArrayRef<AffineExpr>) const {
  return Exprs(position);
}

bool GatherAttr::mayLeaveSource(unsigned axis, ArrayRef<AffineExpr>,
                                ArrayRef<AffineExpr>) const {
  return axis == getAxis();
}

std::optional<unsigned> GatherAttr::getIndexedAxis() const { return getAxis(); }
