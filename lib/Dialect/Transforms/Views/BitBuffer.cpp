//===- BitBuffer.cpp - Loads and stores of bit fields ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "BitBuffer.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace qview;

static constexpr int64_t widestAccessBytes = 16;

static Value word(IndexBuilder &b, uint32_t bits) {
  return b.toInteger(int64_t{static_cast<int32_t>(bits)}, 32);
}

namespace {
/// Entries that follow each other or overlap.
struct Span {
  Linear start;
  int64_t length = 0;
  /// The number of each entry, and its first bit from `start`.
  SmallVector<std::pair<size_t, int64_t>> entries;
};

/// One load or store.
struct Chunk {
  Value pointer;
  int64_t offset, bytes, alignment;
};
} // namespace

/// With `wholeBytes`, a span whose place within a byte is known takes all of
/// the bytes that it touches.
static SmallVector<Span> findSpans(ArrayRef<Linear> firstBits, int64_t bits,
                                   bool wholeBytes) {
  auto order = llvm::to_vector(llvm::seq(firstBits.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::tie(firstBits[a], a) < std::tie(firstBits[b], b);
  });
  SmallVector<Span> spans;
  for (size_t entry : order) {
    const Linear &first = firstBits[entry];
    int64_t unit = wholeBytes && first.getStep() % 8 == 0 ? 8 : 1;
    Linear start = first - llvm::mod(first.constant, unit);
    if (spans.empty() || start.terms != spans.back().start.terms ||
        static_cast<uint64_t>((start - spans.back().start).constant) >
            static_cast<uint64_t>(spans.back().length))
      spans.push_back({start, 0, {}});
    Span &span = spans.back();
    int64_t offset = (first - span.start).constant;
    span.entries.emplace_back(entry, offset);
    span.length = llvm::alignTo(offset + bits, unit);
  }
  return spans;
}

static Value getPointer(const BitBuffer &buffer, const Linear &byte) {
  IndexBuilder &b = buffer.b;
  if (buffer.swizzle)
    return b.advance(buffer.pointer,
                     b.swizzle(buffer.algebra.emit(b, byte), buffer.swizzle));
  Value shared = buffer.algebra.emit(b, byte.getVariablePart());
  return b.advance(b.advance(buffer.pointer, shared), byte.constant);
}

/// Covers the bytes with accesses that are each as aligned as they are wide.
static SmallVector<Chunk> cover(const BitBuffer &buffer, const Linear &first,
                                int64_t bytes) {
  SmallVector<Chunk> chunks;
  for (int64_t offset = 0; offset < bytes; offset += chunks.back().bytes) {
    Linear start = first + offset;
    int64_t alignment =
        std::min({buffer.alignment, powerOfTwoIn(start.getDivisor()),
                  widestAccessBytes});
    int64_t size =
        std::min<int64_t>(alignment, llvm::bit_floor<uint64_t>(bytes - offset));
    chunks.push_back({getPointer(buffer, start), offset, size, alignment});
  }
  return chunks;
}

//===----------------------------------------------------------------------===//
// Loads
//===----------------------------------------------------------------------===//

/// Appends the bytes to `words`, and gives the place there of each of their
/// bits.
static SmallVector<int64_t> loadBytes(const BitBuffer &buffer,
                                      const Linear &first, int64_t bytes,
                                      Words &words) {
  IndexBuilder &b = buffer.b;
  Type i32 = b.getI32Type();
  SmallVector<int64_t> places;
  for (Chunk chunk : cover(buffer, first, bytes)) {
    int64_t place = 32 * words.size();
    llvm::append_range(places, llvm::seq(place, place + 8 * chunk.bytes));
    Type type = chunk.bytes > 4 ? Type(VectorType::get(chunk.bytes / 4, i32))
                                : b.getIntegerType(8 * chunk.bytes);
    Value loaded =
        LLVM::LoadOp::create(b, type, chunk.pointer, chunk.alignment);
    if (chunk.bytes > 4)
      llvm::append_range(words,
                         vector::ToElementsOp::create(b, loaded).getElements());
    else
      words.push_back(type == i32 ? loaded
                                  : arith::ExtUIOp::create(b, i32, loaded));
  }
  return places;
}

/// The latest bit, within a unit of `unit` bits, at which `start` can lie.
static int64_t getLatestStart(const Linear &start, int64_t unit) {
  int64_t step = std::gcd(start.getStep(), unit);
  return unit - step + llvm::mod(start.constant, step);
}

/// The same, for a span whose place within a byte is known only at run time.
static SmallVector<int64_t> loadShifted(const BitBuffer &buffer,
                                        const Span &span, Words &words) {
  IndexBuilder &b = buffer.b;
  IndexAlgebra &algebra = buffer.algebra;
  int64_t bytes = llvm::divideCeilSigned(span.length, 8);
  Words loaded;
  SmallVector<int64_t> from =
      loadBytes(buffer, algebra.divide(span.start, 8), bytes, loaded);
  // A late start can spill into one more byte. Loading the last entry's own
  // byte stays in bounds, and where nothing spills it only adds ignored bits.
  if (getLatestStart(span.start, 8) + span.length > 8 * bytes)
    llvm::append_range(
        from, loadBytes(buffer, algebra.divide(span.start + span.length - 1, 8),
                        1, loaded));
  loaded = b.gatherBits(loaded, from);
  loaded.push_back(word(b, 0));

  Value shift =
      b.toInteger(algebra.emit(b, algebra.remainder(span.start, 8)), 32);
  int64_t place = 32 * words.size();
  for (int64_t i = 0; 32 * i < span.length; ++i)
    words.push_back(LLVM::FshrOp::create(b, loaded[i + 1], loaded[i], shift));
  return llvm::to_vector(llvm::seq(place, place + span.length));
}

Words BitBuffer::load(ArrayRef<Linear> firstBits) const {
  Words words;
  SmallVector<int64_t> from(firstBits.size() * bits);
  for (const Span &span : findSpans(firstBits, bits, /*wholeBytes=*/true)) {
    SmallVector<int64_t> places =
        span.start.getStep() % 8 == 0
            ? loadBytes(*this, algebra.divide(span.start, 8), span.length / 8,
                        words)
            : loadShifted(*this, span, words);
    for (auto [entry, offset] : span.entries)
      std::copy_n(&places[offset], bits, &from[entry * bits]);
  }
  return b.gatherBits(words, from);
}

//===----------------------------------------------------------------------===//
// Stores
//===----------------------------------------------------------------------===//

static void storeBytes(const BitBuffer &buffer, const Linear &first,
                       ValueRange source, ArrayRef<int64_t> from) {
  IndexBuilder &b = buffer.b;
  for (Chunk chunk : cover(buffer, first, from.size() / 8)) {
    Words words =
        b.gatherBits(source, from.slice(8 * chunk.offset, 8 * chunk.bytes));
    Value value = words.front();
    if (chunk.bytes > 4)
      value = vector::FromElementsOp::create(
          b, VectorType::get(chunk.bytes / 4, value.getType()), words);
    if (chunk.bytes < 4)
      value =
          arith::TruncIOp::create(b, b.getIntegerType(8 * chunk.bytes), value);
    LLVM::StoreOp::create(b, value, chunk.pointer, chunk.alignment);
  }
}

/// Replaces the bits of one word that `mask` selects.
static void mergeWord(const BitBuffer &buffer, const Linear &index, Value value,
                      Value mask) {
  IndexBuilder &b = buffer.b;
  Value pointer = getPointer(buffer, index * 4);
  auto apply = [&](LLVM::AtomicBinOp op, Value operand) {
    LLVM::AtomicRMWOp::create(b, op, pointer, operand,
                              LLVM::AtomicOrdering::monotonic);
  };
  apply(LLVM::AtomicBinOp::_and,
        b.createOrFold<arith::XOrIOp>(mask, word(b, ~0U)));
  apply(LLVM::AtomicBinOp::_or, b.createOrFold<arith::AndIOp>(value, mask));
}

static uint32_t getMask(ArrayRef<int64_t> from, size_t index) {
  uint32_t mask = 0;
  for (size_t bit = 0; bit < 32 && 32 * index + bit < from.size(); ++bit)
    mask |= uint32_t{from[32 * index + bit] >= 0} << bit;
  return mask;
}

// A word is stored plainly only by a thread that owns all of it. Otherwise a
// plain store could meet another thread's atomic, which PTX calls a race.
static void storeShared(const BitBuffer &buffer, const Linear &start,
                        ValueRange source, SmallVector<int64_t> from) {
  IndexBuilder &b = buffer.b;
  Linear first = buffer.algebra.divide(start, 32);
  if (start.getStep() % 32 == 0) {
    from.insert(from.begin(), llvm::mod(start.constant, int64_t{32}), -1);
    int64_t begin = from.front() < 0, end = from.size() / 32;
    if (begin < end)
      storeBytes(buffer, (first + begin) * 4, source,
                 ArrayRef(from).slice(32 * begin, 32 * (end - begin)));
    for (size_t i = 0; 32 * i < from.size(); ++i)
      if (uint32_t mask = getMask(from, i); mask != ~0U)
        mergeWord(
            buffer, first + i,
            b.gatherBits(source,
                         ArrayRef(from).drop_front(32 * i).take_front(32))[0],
            word(b, mask));
    return;
  }

  Words words = b.gatherBits(source, from);
  Value zero = word(b, 0);
  words.push_back(zero);
  Value shift = b.toInteger(
      buffer.algebra.emit(b, buffer.algebra.remainder(start, 32)), 32);
  for (size_t i = 0; 32 * i < getLatestStart(start, 32) + from.size(); ++i) {
    Value value =
        LLVM::FshlOp::create(b, words[i], i ? words[i - 1] : zero, shift);
    Value mask =
        LLVM::FshlOp::create(b, word(b, getMask(from, i)),
                             i ? word(b, getMask(from, i - 1)) : zero, shift);
    auto merge = [&] { mergeWord(buffer, first + i, value, mask); };
    if (32 * i < from.size())
      merge();
    else
      b.when(arith::CmpIOp::create(b, arith::CmpIPredicate::ne, mask, zero),
             merge);
  }
}

void BitBuffer::store(ArrayRef<Linear> firstBits, ValueRange entries) const {
  for (const Span &span : findSpans(firstBits, bits, /*wholeBytes=*/false)) {
    SmallVector<int64_t> from(span.length);
    for (auto [entry, offset] : span.entries)
      std::iota(&from[offset], &from[offset] + bits, entry * bits);
    if (sharesBytes)
      storeShared(*this, span.start, entries, from);
    else
      storeBytes(*this, algebra.divide(span.start, 8), entries, from);
  }
}
