//===- Matrix.cpp - ldmatrix, stmatrix and mma ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Instructions/Fragments.h"

namespace qview::sim {
namespace {

void requireWholeWarp(Warp &warp, LaneMask lanes) {
  if (lanes != allLanes)
    warp.fail(ReportKind::Race, firstLane(lanes),
              "this instruction needs all 32 lanes, but only ", hex(lanes),
              " are running");
}

struct MatrixTransfer {
  int64_t offset;
  Space space;
  unsigned count;
  bool transposes;
  bool isStore;
};

void runMatrixTransfer(Warp &warp, const Instruction &instruction,
                       LaneMask lanes) {
  auto how = instruction.details<MatrixTransfer>();
  Block &block = warp.block;
  requireWholeWarp(warp, lanes);
  Operand base = instruction.operands[how.isStore ? 0 : how.count];
  const Operand *registers = instruction.operands.data() + how.isStore;
  // Lane 8r + i gives the address of row i of matrix r.
  uint16_t rows[warpSize][8];
  auto forEachElement = [&](auto visit) {
    for (unsigned r = 0; r < how.count; ++r) {
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        unsigned group = lane / 4, first = 2 * (lane % 4);
        auto element = [&](unsigned j) -> uint16_t & {
          return how.transposes ? rows[8 * r + first + j][group]
                                : rows[8 * r + group][first + j];
        };
        visit(warp.words<uint32_t>(registers[r])[lane], element(0), element(1));
      }
    }
  };
  if (how.isStore)
    forEachElement([](uint32_t word, uint16_t &low, uint16_t &high) {
      low = word;
      high = word >> 16;
    });
  // The warp accesses memory as one.
  if (block.ordering)
    block.ordering->synchronize(warp, lanes);
  for (unsigned lane = 0; lane < 8 * how.count; ++lane) {
    Location location =
        block.locate(warp, lane, how.space,
                     warp.address(base, how.offset, lane), 16, 16, how.isStore);
    if (location.space != Space::Shared)
      warp.fail(ReportKind::InvalidAccess, lane,
                "a matrix's rows must be in shared memory");
    auto *row = reinterpret_cast<std::byte *>(rows[lane]);
    if (block.hazards)
      block.hazards->access(warp, lane,
                            how.isStore ? AccessKind::Write : AccessKind::Read,
                            location, 16, block.hazards->stampOf(warp, lane),
                            how.isStore ? row : nullptr);
    if (block.profile)
      block.profile->addAccess(location, lane, 16);
    how.isStore ? std::memcpy(location.host, row, 16)
                : std::memcpy(row, location.host, 16);
  }
  if (block.ordering)
    block.ordering->synchronize(warp, lanes);
  if (block.profile)
    block.profile->finishRequest(instruction, how.isStore);
  if (!how.isStore)
    forEachElement([](uint32_t &word, uint16_t low, uint16_t high) {
      word = low | uint32_t(high) << 16;
    });
}

void decodeMatrixTransfer(Decoder &decoder) {
  expectAligned(decoder);
  decoder.expect("m8n8");
  decoder.type({Type::B16});
  MatrixTransfer how = {
      0, decoder.space(), 1u << decoder.expectOneOf({"x1", "x2", "x4"}),
      decoder.accept("trans"), decoder.opcode() == "stmatrix"};
  if (!how.isStore)
    decoder.results(how.count, Type::B32);
  how.offset = decoder.address(how.space);
  if (how.isStore)
    decoder.sources(how.count, Type::B32);
  decoder.emit(InstructionClass::Shared, runMatrixTransfer, how);
}

void decodeTranspose(Decoder &decoder) {
  expectAligned(decoder);
  decoder.expect("m8n8");
  decoder.expect("trans");
  decoder.type({Type::B16});
  decoder.result(Type::B32);
  decoder.source(Type::B32);
  decoder.emit(
      InstructionClass::Warp,
      [](Warp &warp, const Instruction &instruction, LaneMask lanes) {
        requireWholeWarp(warp, lanes);
        uint16_t matrix[8][8];
        std::memcpy(matrix, warp.words<uint32_t>(instruction.operands[1]),
                    sizeof(matrix));
        for (unsigned lane = 0; lane < warpSize; ++lane)
          warp.write(instruction.operands[0], lane,
                     matrix[2 * (lane % 4)][lane / 4] |
                         uint32_t(matrix[2 * (lane % 4) + 1][lane / 4]) << 16);
      });
}

struct MmaDetails {
  Type d, a, b, c;
  unsigned depth;
  bool saturates;

  static unsigned accumulatorRegisters(Type type) {
    return type == Type::F16 ? 2 : 4;
  }
  unsigned bRegisters() const { return depth * bitsOf(b) / 128; }
};

void runMma(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto how = instruction.details<MmaDetails>();
  requireWholeWarp(warp, lanes);
  std::span<const Operand> operands = instruction.operands;
  auto d = operands.first(how.accumulatorRegisters(how.d));
  auto a = operands.subspan(d.size(), 2 * how.bRegisters());
  auto b = operands.subspan(d.size() + a.size(), how.bRegisters());
  std::array<MatrixLine, 16> rows;
  std::array<MatrixLine, 8> columns;
  gatherRows(warp, a, how.a, rows);
  unsigned packed = 32 / bitsOf(how.b);
  for (unsigned r = 0; r < b.size(); ++r)
    for (unsigned lane = 0; lane < warpSize; ++lane)
      for (unsigned j = 0; j < packed; ++j)
        columns[lane / 4][packed * (lane % 4 + 4 * r) + j] =
            decodeElement(warp.read(b[r], lane) >> j * bitsOf(how.b), how.b);
  multiplyAccumulate(warp, rows, columns, how.depth, d, how.d,
                     operands.last(how.accumulatorRegisters(how.c)), how.c,
                     how.saturates);
}

void decodeMma(Decoder &decoder) {
  expectAligned(decoder);
  decoder.expect("row");
  decoder.expect("col");
  MatrixShape shape = expectShape(decoder);
  MmaDetails how;
  how.d = decoder.type({Type::F16, Type::F32, Type::S32});
  how.a = expectInputType(decoder, how.d);
  how.b = expectInputType(decoder, how.d);
  how.c = how.d == Type::S32 ? decoder.type({Type::S32})
                             : decoder.type({Type::F16, Type::F32});
  how.depth = shape.k;
  how.saturates = how.d == Type::S32 && decoder.accept("satfinite");
  unsigned rowBits = shape.k * bitsOf(how.a);
  if (shape.m != 16 || shape.n != 8 || bitsOf(how.a) != bitsOf(how.b) ||
      (rowBits != 128 && rowBits != 256))
    decoder.refuse(
        "the simulator knows only m16n8 shapes whose K is 16 or 32 bytes");
  auto registerType = [](Type type) {
    return type == Type::F32 ? type : Type::B32;
  };
  decoder.results(how.accumulatorRegisters(how.d), Type::B32);
  decoder.sources(2 * how.bRegisters(), Type::B32);
  decoder.sources(how.bRegisters(), Type::B32);
  decoder.sources(how.accumulatorRegisters(how.c), registerType(how.c));
  decoder.emit(InstructionClass::Matrix, runMma, how);
}

} // namespace

void addMatrixOpcodes(OpcodeTable &table) {
  table["ldmatrix"] = table["stmatrix"] = decodeMatrixTransfer;
  table["movmatrix"] = decodeTranspose;
  table["mma"] = decodeMma;
}

} // namespace qview::sim
