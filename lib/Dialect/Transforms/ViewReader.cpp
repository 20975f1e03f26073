//===- ViewReader.cpp - Loads from a view's buffers -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ViewReader.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "QView/Dialect/Transforms/ViewFields.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace qview;

static constexpr int64_t widestLoadBytes = 16;

/// Cancels the divisor against the factor in `id * factor`, which cannot
/// overflow. Each buffer's address is then one wide multiply-add; LLVM would
/// share the product instead.
static Value divide(IndexBuilder &b, Value position, int64_t divisor) {
  if (auto product = position.getDefiningOp<arith::MulIOp>()) {
    for (auto [id, other] : {std::pair(product.getLhs(), product.getRhs()),
                             std::pair(product.getRhs(), product.getLhs())}) {
      int64_t factor = getConstantIntValue(other).value_or(0);
      if (factor < 1 || factor > maxLanes ||
          !isa_and_present<gpu::GlobalIdOp, gpu::ThreadIdOp, gpu::BlockIdOp>(
              id.getDefiningOp()))
        continue;
      int64_t common = std::gcd(factor, divisor);
      return b.div(b.mul(id, factor / common), divisor / common);
    }
  }
  return b.div(position, divisor);
}

ViewReader::ViewReader(IndexBuilder &b, QuantizedViewType type,
                       ValueRange fields)
    : b(b), type(type), sizes(type.getRank()) {
  for (auto [field, value] : llvm::zip_equal(getViewFields(type), fields)) {
    switch (field.kind) {
    case ViewField::Values:
      values = value;
      break;
    case ViewField::Scales:
      scales = value;
      break;
    case ViewField::GlobalScale:
      globalScale = value;
      break;
    case ViewField::KnownScale:
      knownScale = value;
      break;
    case ViewField::Size:
      sizes[field.axis] = value;
      break;
    }
  }
}

Value ViewReader::getExtent(unsigned axis) {
  return sizes[axis] ? sizes[axis] : b.index(type.getShape()[axis]);
}

//===----------------------------------------------------------------------===//
// Loads
//===----------------------------------------------------------------------===//

ViewReader::Address ViewReader::advance(Address address, Value bytes,
                                        int64_t divisor) {
  Value pointer =
      LLVM::GEPOp::create(b, address.pointer.getType(), b.getI8Type(),
                          address.pointer, b.toInteger(bytes, 64));
  return {pointer, std::min(address.alignment, divisor)};
}

Value ViewReader::load(Type loaded, Address address, int64_t offset) {
  if (offset != 0)
    address = advance(address, b.index(offset), powerOfTwoIn(offset));
  return LLVM::LoadOp::create(b, loaded, address.pointer,
                              std::min(address.alignment, widestLoadBytes));
}

SmallVector<Value> ViewReader::loadWords(Address address, int64_t bytes) {
  Type i32 = b.getI32Type();
  SmallVector<Value> words;
  // The sizes never grow, so each load is as aligned as it is wide.
  for (int64_t offset = 0, size = 0; offset < bytes; offset += size) {
    size = std::min(
        {address.alignment, widestLoadBytes,
         static_cast<int64_t>(llvm::bit_floor<uint64_t>(bytes - offset))});
    if (size > 4) {
      Value chunk = load(VectorType::get(size / 4, i32), address, offset);
      llvm::append_range(words,
                         vector::ToElementsOp::create(b, chunk).getElements());
      continue;
    }
    Value part = load(b.getIntegerType(size * 8), address, offset);
    if (size < 4)
      part = arith::ExtUIOp::create(b, i32, part);
    if (offset % 4 == 0) {
      words.push_back(part);
      continue;
    }
    part = arith::ShLIOp::create(b, part, b.toInteger(offset % 4 * 8, 32));
    words.back() = arith::OrIOp::create(b, words.back(), part);
  }
  return words;
}

bool ViewReader::hasOneRow(ArrayRef<int64_t> shape) const {
  return llvm::all_of(shape.drop_back(), [](int64_t n) { return n == 1; });
}

//===----------------------------------------------------------------------===//
// Codes
//===----------------------------------------------------------------------===//

Value ViewReader::getRowBytes() {
  int64_t bits = type.getScheme().getCodeBits();
  int64_t common = std::gcd(bits, int64_t{8});
  return b.ceilDiv(b.mul(getExtent(type.getRank() - 1), bits / common),
                   8 / common);
}

Value ViewReader::getValueBytes() {
  Value bytes = getRowBytes();
  for (unsigned axis = 0; axis + 1 < type.getRank(); ++axis)
    bytes = b.mul(bytes, getExtent(axis));
  return bytes;
}

ViewReader::Address ViewReader::getValuesRow(ValueRange indices) {
  Address base = {values, type.getValues().getAlign()};
  if (hasOneRow(type.getShape()))
    return base;
  Value row = indices.front();
  for (unsigned axis = 1; axis + 1 < type.getRank(); ++axis)
    row = b.add(b.mul(row, getExtent(axis)), indices[axis]);

  int64_t bitsDivisor = type.getExtentDivisor(type.getRank() - 1) *
                        type.getScheme().getCodeBits();
  return advance(base, b.mul(row, getRowBytes()),
                 bitsDivisor % 8 == 0 ? powerOfTwoIn(bitsDivisor / 8) : 1);
}

Value ViewReader::loadCodes(Position position, int64_t width) {
  auto packed = PackedType::get(width, type.getScheme().getElementType());
  int64_t bits = packed.getCodeBits();
  int64_t bytes = llvm::divideCeilSigned(width * bits, 8);
  int64_t startDivisor = position.divisor * powerOfTwoIn(bits);
  Address row = getValuesRow(position.indices);
  Value column = position.indices.back();

  SmallVector<Value> words;
  if (startDivisor >= 8) {
    int64_t common = std::gcd(bits, int64_t{8});
    Value offset = b.mul(divide(b, column, 8 / common), bits / common);
    words = loadWords(advance(row, offset, startDivisor / 8), bytes);
  } else {
    Value firstBit = b.mul(column, bits);
    words = loadWords(advance(row, b.div(firstBit, 8), 1), bytes);
    Value zero = b.toInteger(int64_t{0}, 32);
    words.resize(bytes / 4 + 1, zero);

    // A late start can spill into one more byte. Loading the last code's own
    // byte stays in bounds, and where nothing spills it only adds ignored bits.
    if (8 - startDivisor + width * bits > bytes * 8) {
      Value lastByte = b.div(b.add(firstBit, width * bits - 1), 8);
      Value spill = loadWords(advance(row, lastByte, 1), 1).front();
      spill =
          b.createOrFold<arith::ShLIOp>(spill, b.toInteger(bytes % 4 * 8, 32));
      words.back() = b.createOrFold<arith::OrIOp>(words.back(), spill);
    }
    Value shift = b.toInteger(b.rem(firstBit, 8), 32);
    words.push_back(zero);
    int64_t count = packed.getWordsType().getNumElements();
    for (int64_t i = 0; i < count; ++i)
      words[i] = LLVM::FshrOp::create(b, words[i + 1], words[i], shift);
    words.truncate(count);
  }
  Value vector =
      vector::FromElementsOp::create(b, packed.getWordsType(), words);
  return FromBitsOp::create(b, packed, vector);
}

//===----------------------------------------------------------------------===//
// Scales
//===----------------------------------------------------------------------===//

int64_t ViewReader::getScaleBytes() const {
  return type.getScheme().getScaleType().getIntOrFloatBitWidth() / 8;
}

ViewReader::Address ViewReader::getScalesRow(ValueRange indices) {
  Address base = {scales, type.getScales().getAlign()};
  SmallVector<int64_t> shape = type.getScalesShape();
  if (hasOneRow(shape))
    return base;

  unsigned last = type.getRank() - 1;
  Value index = b.index(int64_t{0});
  for (unsigned axis = 0; axis <= last; ++axis) {
    if (shape[axis] == 1)
      continue;
    int64_t block = type.getBlockExtent(axis);
    index = b.mul(index, b.ceilDiv(getExtent(axis), block));
    if (axis != last)
      index = b.add(index, b.div(indices[axis], block));
  }

  int64_t rowDivisor = shape[last];
  if (ShapedType::isDynamic(rowDivisor)) {
    int64_t columns = type.getExtentDivisor(last),
            block = type.getBlockExtent(last);
    rowDivisor = columns % block == 0 ? columns / block : 1;
  }
  return advance(base, b.mul(index, getScaleBytes()),
                 powerOfTwoIn(rowDivisor) * getScaleBytes());
}

int64_t ViewReader::getLanesPerScale(Position position, int64_t width) const {
  // Blocks can only end at multiples of this from the read's start.
  int64_t step =
      std::gcd(position.divisor, type.getBlockExtent(type.getRank() - 1));
  return width <= step ? width : std::gcd(width, step);
}

SmallVector<Value> ViewReader::loadBlockScales(Position position,
                                               int64_t width) {
  Type scaleType = type.getScheme().getScaleType();
  int64_t size = getScaleBytes();
  Type bitsType = b.getIntegerType(size * 8);
  auto loadScale = [&](Address address) -> Value {
    return arith::BitcastOp::create(b, scaleType, load(bitsType, address));
  };
  Address row = getScalesRow(position.indices);
  if (type.getScalesShape().back() == 1)
    return {loadScale(row)};

  int64_t block = type.getBlockExtent(type.getRank() - 1);
  int64_t run = getLanesPerScale(position, width);
  auto addressOfLane = [&](int64_t lane, int64_t divisor) {
    Value index = divide(b, b.add(position.indices.back(), lane), block);
    return advance(row, b.mul(index, size), divisor * size);
  };

  SmallVector<Value> result;
  if (run != block || run == width) {
    for (int64_t lane = 0; lane < width; lane += run)
      result.push_back(loadScale(addressOfLane(lane, 1)));
    return result;
  }
  // Whole blocks have neighbouring scales, which can share loads.
  int64_t bytes = width / block * size;
  SmallVector<Value> words =
      loadWords(addressOfLane(0, position.divisor / block), bytes);
  for (int64_t offset = 0; offset < bytes; offset += size) {
    Value bits = b.createOrFold<arith::ShRUIOp>(
        words[offset / 4], b.toInteger(offset % 4 * 8, 32));
    if (size < 4)
      bits = arith::TruncIOp::create(b, bitsType, bits);
    result.push_back(arith::BitcastOp::create(b, scaleType, bits));
  }
  return result;
}

Value ViewReader::getKnownScale() {
  if (FloatAttr constant = type.getKnownScale().getConstant())
    return arith::ConstantOp::create(b, constant);
  return knownScale;
}

SmallVector<Value> ViewReader::loadScales(Position position, int64_t width) {
  if (!type.loadsScales())
    return {getKnownScale()};
  SmallVector<Value> result = loadBlockScales(position, width);
  if (!type.getScheme().isTwoLevel())
    return result;

  Type f32 = b.getF32Type();
  Value global = globalScale ? load(f32, {globalScale, 4}) : getKnownScale();
  for (Value &scale : result) {
    if (scale.getType() != f32)
      scale = arith::ExtFOp::create(b, f32, scale);
    if (type.getScheme().getGlobal() == GlobalScale::Mul)
      scale = arith::MulFOp::create(b, global, scale);
    else
      scale = arith::DivFOp::create(b, scale, global);
  }
  return result;
}
