//===- Scaler.h - Exact multiplication by scales ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The second half of every decode. The contract rounds the product to f32 and
// then to the result type. Packed multiplies give the same bits where the f32
// product is exact and only the last multiply can round. docs/numerics.md has
// the argument for each method.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTONVVM_SCALER_H
#define QVIEW_LIB_CONVERSION_QVIEWTONVVM_SCALER_H

#include "RegisterBuilder.h"

#include "llvm/ADT/DenseMap.h"

namespace qview::nvvm {

/// The value of a scale of any type, as an f32.
mlir::Value widenScale(RegisterBuilder &b, mlir::Value scale);

/// Multiplies unpacked codes by the scales of one decode.
class Scaler {
public:
  /// `scales` cover equal shares of `laneCount` lanes. With none, the scale
  /// is 1. The flag is the decode's promise of `small_scales`.
  Scaler(RegisterBuilder &b, mlir::ValueRange scales, unsigned laneCount,
         mlir::Type element, mlir::Type result, bool isSmall = false);

  /// The type of half to which the codes must be unpacked.
  mlir::Type operandType() const;

  /// The largest deficit that costs no multiplication of its own.
  int headroom() const { return freeDeficit; }

  /// The scale of a lane. The spare lane of an odd count has its neighbour's.
  mlir::Value scaleOf(unsigned lane) const;

  /// The results for `pair * 2^deficit`, with the scales of lanes `lane` and
  /// `lane + 1`.
  mlir::Value apply(mlir::Value pair, int deficit, unsigned lane);

private:
  enum class Method {
    /// The result type holds the scale, so one packed multiply rounds once.
    OneFactor,
    /// An E8M0 scale of at most 1, which leaves room for any deficit.
    SmallPower,
    /// An E8M0 scale as a product of f16 powers of two.
    PowersOfTwo,
    /// An f16 scale as a sum of two bf16 terms.
    TwoTerms,
    /// Widen, multiply in f32 and round, as the contract reads.
    Widened,
  };

  /// The operands that stand for `scale * 2^deficit`, in their order of use.
  llvm::SmallVector<mlir::Value> operandsFor(mlir::Value scale, int deficit);
  mlir::Value smallPower(mlir::Value scale, int deficit);
  llvm::SmallVector<mlir::Value> powersOfTwo(mlir::Value scale, int deficit);
  llvm::SmallVector<mlir::Value> twoTerms(mlir::Value scale, int deficit);

  RegisterBuilder &b;
  llvm::SmallVector<mlir::Value> scales;
  unsigned lanesPerScale;
  mlir::Type element, result;
  Method method;
  int freeDeficit;
  llvm::DenseMap<std::pair<mlir::Value, int>, llvm::SmallVector<mlir::Value>>
      operandCache;
};

} // namespace qview::nvvm

#endif // QVIEW_LIB_CONVERSION_QVIEWTONVVM_SCALER_H
