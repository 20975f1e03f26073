//===- RegisterBuilder.h - Arithmetic on 32-bit registers -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The instructions that the decode recipes are written in. A *word* is an i32.
// A *half* is an f16 or a bf16. A *pair* is a vector of two floats: two halves
// share a register, and one instruction works on both.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTONVVM_REGISTERBUILDER_H
#define QVIEW_LIB_CONVERSION_QVIEWTONVVM_REGISTERBUILDER_H

#include "QView/Chip/Chip.h"
#include "mlir/IR/Builders.h"

#include <array>

namespace qview::nvvm {

class RegisterBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Builds at the insertion point of `builder`, and notifies its listener.
  RegisterBuilder(mlir::Location loc, const mlir::OpBuilder &builder,
                  const Chip &chip)
      : ImplicitLocOpBuilder(loc, builder), chip(chip) {}

  /// Whether one instruction turns two codes of `type` into a pair.
  bool hasConversionFrom(mlir::Type type) const;

  //===--------------------------------------------------------------------===//
  // Words
  //===--------------------------------------------------------------------===//

  mlir::Value word(uint32_t bits);
  mlir::Value mask(mlir::Value x, uint32_t bits);
  mlir::Value add(mlir::Value x, uint32_t addend);
  /// `x * factor + addend` in one instruction, which LLVM would take apart.
  mlir::Value multiplyAdd(mlir::Value x, uint32_t factor, uint32_t addend);
  mlir::Value shiftLeft(mlir::Value x, unsigned count);
  mlir::Value shiftRight(mlir::Value x, unsigned count);
  /// LLVM does not see into it, and so moves no mask across it.
  mlir::Value rotateLeft(mlir::Value x, unsigned count);

  /// `(x & bits) ^ y` in one `lop3`. Left to itself, ptxas takes two
  /// instructions when `y` is a constant too.
  mlir::Value maskXor(mlir::Value x, uint32_t bits, mlir::Value y);

  /// `prmt`: nibble i of `selector` picks result byte i from `low` (0 to 3) or
  /// `high` (4 to 7). Adding `kSignOf` fills it with the picked byte's top bit.
  mlir::Value permute(mlir::Value low, mlir::Value high, mlir::Value selector);
  mlir::Value permute(mlir::Value low, mlir::Value high,
                      std::array<unsigned, 4> bytes);
  static constexpr unsigned kSecond = 4;
  static constexpr unsigned kSignOf = 8;

  //===--------------------------------------------------------------------===//
  // Floats and pairs
  //===--------------------------------------------------------------------===//

  /// A scalar, or a pair of equal values.
  mlir::Value constant(mlir::Type type, double value);
  mlir::Value constantPair(mlir::Type element, double low, double high);
  /// A constant pair that stays in one register. An instruction has room for
  /// one immediate, and ptxas makes a second with unequal halves again and
  /// again.
  mlir::Value residentPair(mlir::Type half, float low, float high);
  mlir::Value pairOf(mlir::Value low, mlir::Value high);
  mlir::Value lane(mlir::Value pair, unsigned index);

  /// The bits of a pair of halves or of an f32, and back.
  mlir::Value asWord(mlir::Value value);
  mlir::Value asPair(mlir::Value bits, mlir::Type half);
  mlir::Value asF32(mlir::Value bits);

  /// Converts a scalar or a pair among f16, bf16 and f32, to nearest even.
  mlir::Value cast(mlir::Value value, mlir::Type element);
  mlir::Value multiply(mlir::Value x, mlir::Value y);
  mlir::Value timesPowerOfTwo(mlir::Value x, int exponent);
  mlir::Value fma(mlir::Value x, mlir::Value y, mlir::Value addend);

  /// The chip's conversion of pair `index` of the codes in `bits`: a byte of
  /// FP4, else two bytes. Gives bf16 for E8M0 and f16 for the other types.
  mlir::Value convertNatively(mlir::Value bits, unsigned index,
                              mlir::Type type);

private:
  mlir::Value inlinePtx(const llvm::Twine &text, mlir::ValueRange words);

  const Chip &chip;
};

} // namespace qview::nvvm

#endif // QVIEW_LIB_CONVERSION_QVIEWTONVVM_REGISTERBUILDER_H
