//===- ViewMapping.cpp - From a view's positions to stored ones -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ViewMapping.h"

using namespace mlir;
using namespace qview;

ViewMapping::ViewMapping(IndexAlgebra &algebra, Type view)
    : algebra(algebra), geometry(view),
      indexArrays(geometry.getStages().size()) {
  for (const LayoutStage &stage : geometry.getStages())
    maps.push_back(stage.layout.mapPosition(getDims(stage.shape.size()),
                                            stage.source, stage.numbers));
}

SmallVector<AffineExpr> ViewMapping::getDims(size_t count) const {
  SmallVector<AffineExpr> dims(count);
  bindDimsList(geometry.getShape().front().getContext(), MutableArrayRef(dims));
  return dims;
}

Linear ViewMapping::evaluate(AffineExpr expr, ArrayRef<Linear> dims) {
  return algebra.evaluate(expr, dims, symbols, /*nonNegative=*/true);
}

Position ViewMapping::evaluate(ArrayRef<AffineExpr> exprs) {
  return Position(
      llvm::map_range(exprs, [&](AffineExpr expr) { return evaluate(expr); }));
}

Position ViewMapping::ofValues(ValueRange indices) {
  return Position(llvm::map_range(
      indices, [&](Value index) { return algebra.ofValue(index); }));
}

/// Rounds the coordinate down as far as the outcome cannot change, so that
/// lanes which are in or out of bounds together get equal conditions.
static Condition normalize(Linear coordinate, const Linear &extent) {
  if (int64_t step = std::gcd(coordinate.getStep(), extent.getDivisor()))
    coordinate.constant -= llvm::mod(coordinate.constant, step);
  return {coordinate, extent};
}

Position ViewMapping::toStored(Position position,
                               SmallVectorImpl<Condition> *conditions) {
  auto require = [&](const Linear &coordinate, AffineExpr extent) {
    if (conditions)
      conditions->push_back(normalize(coordinate, evaluate(extent)));
  };
  for (auto [coordinate, extent] : llvm::zip(position, geometry.getShape()))
    require(coordinate, extent);

  for (size_t index = maps.size(); index-- > 0;) {
    const LayoutStage &stage = geometry.getStages()[index];
    bool nonNegative = !mapsOutside && !stage.layout.mayDivideNegatives();
    Position mapped;
    for (AffineExpr expr : maps[index])
      mapped.push_back(algebra.evaluate(expr, position, symbols, nonNegative));
    if (std::optional<unsigned> axis = stage.layout.getIndexedAxis())
      mapped[*axis] = algebra.lookUp(indexArrays[index], mapped[*axis]);
    position = mapped;

    auto unsure = llvm::filter_to_vector(
        llvm::seq(stage.source.size()), [&](unsigned axis) {
          return stage.layout.mayLeaveSource(axis, stage.source, stage.numbers);
        });
    // Such a layout divides by its source's extents.
    if (nonNegative)
      for (unsigned axis : unsure)
        require(0, stage.source[axis]);
    for (unsigned axis : unsure)
      require(position[axis], stage.source[axis]);
  }
  return position;
}

SmallVector<Position> ViewMapping::getLanes(ValueRange indices, int64_t width) {
  Position first = ofValues(indices);
  Position shape = evaluate(geometry.getShape());
  shape.back() = shape.back() - (width - 1);
  for (auto [coordinate, extent] : llvm::zip(first, shape))
    algebra.assume(coordinate, {0, algebra.getRange(extent).high - 1});
  return llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
    Position position = first;
    position.back() = position.back() + lane;
    return toStored(position);
  });
}

SmallVector<Linear> ViewMapping::locate(const ViewBuffer &buffer,
                                        ArrayRef<Position> positions) {
  AffineExpr bit = buffer.locate(getDims(buffer.shape.size()));
  return llvm::map_to_vector(positions, [&](const Position &position) {
    return evaluate(bit, position);
  });
}

Position ViewMapping::getBlock(SchemeAttr scheme, Position position,
                               bool nonNegative) {
  for (auto [axis, coordinate] : llvm::enumerate(position)) {
    int64_t block = scheme.getBlockExtent(axis, position.size());
    coordinate = ShapedType::isDynamic(block)
                     ? 0
                     : algebra.divide(coordinate, block, nonNegative);
  }
  return position;
}

SmallVector<Position> ViewMapping::getBlocks(SchemeAttr scheme,
                                             ArrayRef<Position> positions) {
  SmallVector<Position> all(positions);
  for (Position &position : all)
    position = getBlock(scheme, position);
  SmallVector<Position> blocks;
  for (size_t lane = 0, run = findRun<Position>(all); lane < all.size();
       lane += run)
    blocks.push_back(all[lane]);
  return blocks;
}
