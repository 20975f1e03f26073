//===- Wgmma.cpp - Warpgroup matrix products ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A wgmma is one operation of four warps: it starts when the last of them
// reaches it, and is finished for all once any has waited for it. CUTLASS
// relies on that when a single thread frees a stage for its whole warpgroup.
//
//===----------------------------------------------------------------------===//

#include "Instructions/Fragments.h"
#include "Machine/Descriptor.h"

#include <algorithm>

namespace qview::sim {
namespace {

constexpr unsigned warpsPerGroup = 4;
constexpr unsigned rowsPerWarp = 16;
constexpr unsigned depthBytes = 32;

/// The operands are D, A's registers or descriptor, B's descriptor and
/// `scale-d`.
struct WgmmaDetails {
  Type d, a, b;
  unsigned width;
  bool isAInRegisters;
  bool negates;
  bool transposesA, transposesB;
  bool saturates;

  unsigned accumulators() const { return width / (d == Type::F16 ? 4 : 2); }
};

/// A matrix in shared memory, as its descriptor lays it out.
class SharedMatrix {
public:
  SharedMatrix(Warp &warp, uint64_t descriptor, Type type, bool isTransposed)
      : warp(warp), type(type), isTransposed(isTransposed),
        start((descriptor & 0x3FFF) << 4),
        leadingOffset((descriptor >> 16 & 0x3FFF) << 4),
        strideOffset((descriptor >> 32 & 0x3FFF) << 4),
        span(descriptor >> 62 ? 256 >> (descriptor >> 62) : 16) {
    if (descriptor >> 49 & 7)
      warp.fail(
          ReportKind::InvalidAccess, 0,
          "the simulator knows only matrix descriptors whose base offset is 0");
  }

  /// Reads `lines.size()` rows of A or columns of B, from index `first`.
  void read(unsigned first, std::span<MatrixLine> lines) const {
    unsigned size = bytesOf(type);
    forEachChunk(first, lines.size(),
                 [&](unsigned index, unsigned k, const Location &chunk) {
                   for (unsigned j = 0; j < 16 / size; ++j) {
                     uint32_t bits = 0;
                     std::memcpy(&bits, chunk.host + j * size, size);
                     (isTransposed ? lines[index - first + j][k]
                                   : lines[index - first][k + j]) =
                         decodeElement(bits, type);
                   }
                 });
  }

  void checkHazards(Warp &reader, unsigned first, unsigned count,
                    const Stamp &stamp) const {
    forEachChunk(first, count, [&](unsigned, unsigned, const Location &chunk) {
      reader.block.hazards->access(reader, 0, AccessKind::MatrixRead, chunk, 16,
                                   stamp);
    });
  }

private:
  uint32_t offsetOf(unsigned index, unsigned k) const {
    unsigned x = k * bytesOf(type), y = index * bytesOf(type);
    if (!isTransposed)
      return index / 8 * strideOffset + index % 8 * span +
             (span == 16 ? x / 16 * leadingOffset : x);
    if (span == 16)
      return y / 16 * strideOffset + k / 8 * leadingOffset + k % 8 * 16;
    return y / span * leadingOffset + y % span + k / 8 * strideOffset +
           k % 8 * span;
  }

  /// Every layout keeps 16 bytes together, along K unless it is transposed.
  template <typename Visit>
  void forEachChunk(unsigned first, unsigned count, Visit visit) const {
    unsigned packed = 16 / bytesOf(type);
    for (unsigned index = first; index < first + count;
         index += isTransposed ? packed : 1)
      for (unsigned k = 0; k < depthBytes / bytesOf(type);
           k += isTransposed ? 1 : packed)
        visit(index, k,
              warp.block.locate(warp, 0, Space::Shared,
                                swizzled(start + offsetOf(index, k), span), 16,
                                16, /*isWrite=*/false));
  }

  Warp &warp;
  Type type;
  bool isTransposed;
  uint32_t start, leadingOffset, strideOffset, span;
};

/// True once all four warps are here; the others are then on their way again.
bool meet(Warp &warp, LaneMask lanes,
          std::array<Warp *, warpsPerGroup> &group) {
  unsigned first = warp.index - warp.index % warpsPerGroup;
  if (lanes != allLanes || first + warpsPerGroup > warp.block.warps.size())
    warp.fail(ReportKind::Race, firstLane(lanes),
              "a wgmma needs all 128 threads of a warpgroup");
  for (unsigned i = 0; i < warpsPerGroup; ++i)
    group[i] = &warp.block.warps[first + i];
  auto isWaiting = [&](Warp *other) {
    return other == &warp ||
           (!other->paths.empty() && other->paths[0].wait == Wait::Warpgroup);
  };
  if (!std::ranges::all_of(group, isWaiting)) {
    warp.divert({warp.pc, lanes, Wait::Warpgroup});
    return false;
  }
  for (Warp *other : group) {
    if (other == &warp)
      continue;
    other->pc = other->paths[0].pc;
    if (other->pc != warp.pc)
      warp.fail(ReportKind::Race, 0, "warp ", other->index,
                " of this warpgroup is at another wgmma, at PTX line ",
                warp.kernel.code[other->pc].line);
    other->resume(Wait::Warpgroup);
  }
  return true;
}

uint64_t uniformValue(std::span<Warp *const> group, Operand operand) {
  uint64_t value = group[0]->read(operand, 0);
  for (Warp *warp : group)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      if (warp->read(operand, lane) != value)
        warp->fail(ReportKind::Race, lane,
                   "the threads of a warpgroup must give a wgmma the same "
                   "descriptors");
  return value;
}

void runWgmma(Warp &issuer, const Instruction &instruction, LaneMask lanes) {
  std::array<Warp *, warpsPerGroup> group;
  if (!meet(issuer, lanes, group))
    return;
  auto how = instruction.details<WgmmaDetails>();
  Block &block = issuer.block;
  std::span<const Operand> operands = instruction.operands;
  auto d = operands.first(how.accumulators());
  auto aRegisters = operands.subspan(d.size(), how.isAInRegisters ? 4 : 0);
  std::optional<SharedMatrix> a;
  if (!how.isAInRegisters)
    a.emplace(issuer, uniformValue(group, operands[d.size()]), how.a,
              how.transposesA);
  SharedMatrix b(issuer, uniformValue(group, operands[operands.size() - 2]),
                 how.b, how.transposesB);

  if (block.hazards) {
    Knowledge together;
    for (Warp *warp : group) {
      Stamp stamp = {block.ordering->warpgroupAgent(*warp),
                     block.registerHazards->issue(*warp, d, aRegisters)};
      block.ordering->synchronize(*warp, allLanes);
      if (a)
        a->checkHazards(*warp, warp->index % warpsPerGroup * rowsPerWarp,
                        rowsPerWarp, stamp);
      b.checkHazards(*warp, 0, how.width, stamp);
      block.ordering->release(*warp, allLanes, together);
    }
    for (Warp *warp : group)
      block.ordering->acquire(*warp, allLanes, together);
  }

  unsigned depth = depthBytes / bytesOf(how.a);
  std::vector<MatrixLine> columns(how.width);
  b.read(0, columns);
  if (how.negates)
    for (MatrixLine &column : columns)
      std::ranges::transform(column, column.begin(), std::negate());
  for (Warp *warp : group) {
    std::array<MatrixLine, rowsPerWarp> rows;
    a ? a->read(warp->index % warpsPerGroup * rowsPerWarp, rows)
      : gatherRows(*warp, aRegisters, how.a, rows);
    bool accumulates = warp->predicate(operands.back());
    multiplyAccumulate(*warp, rows, columns, depth, d, how.d,
                       d.first(accumulates ? d.size() : 0), how.d,
                       how.saturates);
  }
}

void decodeProduct(Decoder &decoder) {
  MatrixShape shape = expectShape(decoder);
  WgmmaDetails how = {};
  how.d = decoder.type({Type::F16, Type::F32, Type::S32});
  how.a = expectInputType(decoder, how.d);
  how.b = expectInputType(decoder, how.d);
  how.width = shape.n;
  how.saturates = how.d == Type::S32 && decoder.accept("satfinite");
  if (shape.m != 64 || !shape.n || shape.n % 8 || shape.n > 256 ||
      shape.k * bytesOf(how.a) != depthBytes || bitsOf(how.a) != bitsOf(how.b))
    decoder.refuse("M must be 64, N a multiple of 8 up to 256, and K 32 bytes");
  decoder.results(how.accumulators(), Type::B32);
  how.isAInRegisters = decoder.peek().kind == syntax::Operand::Vector;
  how.isAInRegisters ? decoder.sources(4, Type::B32)
                     : decoder.source(Type::B64);
  decoder.source(Type::B64);
  decoder.source(Type::Pred);
  for (int i = 0; i < 2 && how.d != Type::S32; ++i) {
    int64_t scale = decoder.immediate(-1, 1);
    if (!scale)
      decoder.refuse("the scales of A and B must be 1 or -1");
    how.negates ^= scale < 0;
  }
  if (bitsOf(how.a) == 16) {
    how.transposesA = !how.isAInRegisters && decoder.immediate(0, 1);
    how.transposesB = decoder.immediate(0, 1);
  }
  decoder.instruction.registerUse = RegisterUse::Wgmma;
  decoder.emit(InstructionClass::Matrix, runWgmma, how);
}

void runWait(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  Block &block = warp.block;
  if (!block.hazards)
    return;
  Knowledge finished;
  finished.seen.join(
      block.ordering->warpgroupAgent(warp),
      {block.registerHazards->wait(warp, instruction.details<unsigned>())});
  block.ordering->acquire(warp, lanes, finished);
}

void decodeWgmma(Decoder &decoder) {
  enum { Product, Fence, Commit, WaitGroup };
  unsigned action =
      decoder.expectOneOf({"mma_async", "fence", "commit_group", "wait_group"});
  expectAligned(decoder);
  decoder.linker.kernel().usesWgmma = true;
  if (action == Product)
    decodeProduct(decoder);
  else if (action == WaitGroup)
    decoder.emit(InstructionClass::Sync, runWait,
                 unsigned(decoder.immediate(0, INT32_MAX)));
  else
    decoder.emit(
        InstructionClass::Sync,
        [](Warp &warp, const Instruction &instruction, LaneMask) {
          if (RegisterHazards *hazards = warp.block.registerHazards.get())
            instruction.details<bool>() ? hazards->fence(warp)
                                        : hazards->commit(warp);
        },
        action == Fence);
}

} // namespace

void addWgmmaOpcodes(OpcodeTable &table) { table["wgmma"] = decodeWgmma; }

} // namespace qview::sim
