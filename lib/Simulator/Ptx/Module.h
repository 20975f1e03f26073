//===- Module.h - PTX decoded for execution ---------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each kernel is one flat array of instructions, the functions that it calls
// included. Every operand, even a constant, is a slot of the register file.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_PTX_MODULE_H
#define QVIEW_LIB_SIMULATOR_PTX_MODULE_H

#include "Ptx/Syntax.h"
#include "QView/Simulator/Simulator.h"

#include <bit>
#include <cstring>

namespace qview::sim {

inline constexpr unsigned warpSize = 32;
using LaneMask = uint32_t;
inline constexpr LaneMask allLanes = ~LaneMask(0);

constexpr LaneMask laneBit(unsigned lane) { return LaneMask(1) << lane; }
constexpr unsigned firstLane(LaneMask lanes) { return std::countr_zero(lanes); }

/// Iterates over the lanes of a mask, lowest first.
struct EachLane {
  LaneMask rest;

  EachLane begin() const { return *this; }
  EachLane end() const { return {0}; }
  unsigned operator*() const { return firstLane(rest); }
  void operator++() { rest &= rest - 1; }
  bool operator==(const EachLane &) const = default;
};

/// Where the other spaces show in generic addresses. No host pointer has these
/// top bits, so global addresses can be the host's own.
namespace window {
inline constexpr uint64_t size = uint64_t(1) << 32;
inline constexpr uint64_t shared = uint64_t(0x51) << 56;
inline constexpr uint64_t local = uint64_t(0x52) << 56;
inline constexpr uint64_t parameters = uint64_t(0x53) << 56;
inline constexpr uint64_t constants = uint64_t(0x54) << 56;
inline constexpr uint64_t globals = uint64_t(0x55) << 56;
} // namespace window

/// The hardware keeps the first kilobyte of shared memory for itself.
inline constexpr uint32_t sharedBase = 1024;

/// A slot holds 32 bits for each lane, and a 64-bit register takes two. The
/// bits above a narrower register are arbitrary. A predicate is one `LaneMask`.
struct Operand {
  uint32_t slot = 0;
  uint8_t bits = 0;
  bool negated = false;
  bool isConstant = false;
  bool isWritten = false;
};

// clang-format off
enum class InstructionClass : uint8_t {
  Integer, Float, Half, Convert, Move, Global, Shared, Memory, Atomic, Copy,
  Matrix, Warp, Sync, Control,
};
// clang-format on

/// Which lanes must reach an instruction before any executes it.
enum class Convergence : uint8_t {
  None,
  /// All that have not exited.
  Aligned,
  /// Those named by the last operand.
  Members,
  /// The same, but they may be at different instructions of this kind.
  MembersAnywhere,
};

/// What an instruction means for registers that a `wgmma` uses.
enum class RegisterUse : uint8_t { Access, Move, Wgmma };

class Warp;
struct Instruction;
using Handler = void (*)(Warp &, const Instruction &, LaneMask);

struct Instruction {
  Handler handler = nullptr;
  std::vector<Operand> operands;
  /// Its `bits` are 0 if the instruction has no guard.
  Operand guard;
  InstructionClass category = InstructionClass::Move;
  Convergence convergence = Convergence::None;
  RegisterUse registerUse = RegisterUse::Access;
  /// Whether diverged lanes may meet here.
  bool isJoin = false;
  bool isBranch = false;
  bool fallsThrough = true;
  uint32_t target = 0;
  /// Diverged lanes run lowest rank first, which makes them meet again.
  uint32_t rank = 0;
  unsigned line = 0;
  syntax::SourceLocation source;

  /// The modifiers, in a struct that the handler defines.
  template <typename T>
  T details() const {
    T value;
    std::memcpy(&value, storage.data(), sizeof(T));
    return value;
  }
  template <typename T>
  void setDetails(const T &value) {
    static_assert(sizeof(T) <= sizeof(storage) &&
                  std::is_trivially_copyable_v<T>);
    std::memcpy(storage.data(), &value, sizeof(T));
  }

private:
  std::array<std::byte, 32> storage = {};
};

struct ConstantSlot {
  Operand operand;
  uint64_t value;
};

/// The value of a special register for one thread.
using SpecialValue = uint32_t (*)(const Warp &, unsigned lane, unsigned axis);

struct SpecialSlot {
  Operand operand;
  SpecialValue value;
  unsigned axis;
};

/// The `.global` or `.const` variables that a kernel uses.
struct DataSegment {
  uint32_t size = 0;
  std::vector<std::pair<uint32_t, std::vector<std::byte>>> initialValues;
};

struct Kernel {
  KernelInfo info;
  std::vector<Instruction> code;
  uint32_t slotCount = 0;
  std::vector<ConstantSlot> constants;
  std::vector<SpecialSlot> specials;
  uint32_t localBytes = 0;
  /// The address that follows the static shared variables.
  uint32_t dynamicSharedStart = sharedBase;
  DataSegment globalData;
  DataSegment constantData;
  std::optional<std::array<uint32_t, 3>> requiredBlock;
  std::optional<std::array<uint32_t, 3>> largestBlock;
  bool usesWgmma = false;
};

struct Module {
  std::vector<Kernel> kernels;
  std::vector<KernelInfo> infos;
  std::map<unsigned, std::string> files;
  unsigned architecture = 0;
};

Module link(const syntax::Unit &unit);

/// Sets `isJoin` and `rank`, counting from `firstRank`, for the function that
/// occupies `code` from `begin` to `end`.
void rankInstructions(std::vector<Instruction> &code, uint32_t begin,
                      uint32_t end, uint32_t firstRank);

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_PTX_MODULE_H
