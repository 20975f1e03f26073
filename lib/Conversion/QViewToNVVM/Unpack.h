//===- Unpack.h - Packed codes to pairs of halves ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The first half of every decode. Each code of every element type is exact in
// both f16 and bf16, so nothing rounds here.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTONVVM_UNPACK_H
#define QVIEW_LIB_CONVERSION_QVIEWTONVVM_UNPACK_H

#include "RegisterBuilder.h"

namespace qview::nvvm {

/// A little-endian stream of codes.
struct Codes {
  mlir::Type element;
  unsigned count;
  llvm::SmallVector<mlir::Value> words;
  /// To subtract from integer codes: one for each equal run, and a constant.
  const Codes *zeros = nullptr;
  int64_t zeroBias = 0;
  /// The values are to be multiplied by 2^exponent; see `scalesForFree`.
  int exponent = 0;
  /// Where in the words each bit of the stream lies. Empty if it is dense.
  llvm::ArrayRef<int64_t> order = {};

  unsigned bits() const { return element.getIntOrFloatBitWidth(); }
  unsigned pairCount() const { return (count + 1) / 2; }
};

/// The codes' values, exactly, as `value * 2^-deficit`. After an odd number of
/// codes the last lane is garbage.
struct Unpacked {
  llvm::SmallVector<mlir::Value> pairs;
  int deficit = 0;
};

/// The same codes as a dense stream.
Codes makeDense(RegisterBuilder &b, const Codes &codes);

/// Whether `unpack` puts the bits of FP4 codes straight into the halves, which
/// is cheaper than any table.
bool placesFp4(const RegisterBuilder &b, const Codes &codes, mlir::Type half,
               int headroom);

/// Unpacks to pairs of `half` by the cheapest recipe, given that the caller
/// makes up a deficit of at most `headroom` for free. It may still exceed that.
Unpacked unpack(RegisterBuilder &b, const Codes &codes, mlir::Type half,
                int headroom);

/// The integer recipes of `unpack`.
Unpacked unpackIntegers(RegisterBuilder &b, const Codes &codes, mlir::Type half,
                        int headroom);

/// Whether `unpack` can subtract the zero points of `codes`, exactly.
bool subtractsZeros(const Codes &codes);

/// Whether `unpack` can apply the exponent of `codes`, at no cost.
bool scalesForFree(const RegisterBuilder &b, const Codes &codes,
                   mlir::Type half);

/// What the eight FP4 magnitudes stand for, scaled or not, as halves held in
/// four registers.
class Fp4Table {
public:
  /// `transform` maps each pair of magnitudes to a pair of entries.
  Fp4Table(RegisterBuilder &b, mlir::Type half,
           llvm::function_ref<mlir::Value(mlir::Value)> transform);

  /// Looks up codes `first` to `first + 3`, and appends as many of the two
  /// pairs as `codes` has. `first` is a multiple of four.
  void lookUp(RegisterBuilder &b, const Codes &codes, unsigned first,
              llvm::SmallVectorImpl<mlir::Value> &pairs) const;

private:
  mlir::Type entryType;
  std::array<mlir::Value, 2> lowBytes, highBytes;
};

/// Sixteen scaled entries, as halves held in eight registers.
class ScaledTable {
public:
  /// `scale` is an f32.
  ScaledTable(RegisterBuilder &b, llvm::ArrayRef<float> entries,
              mlir::Value scale, mlir::Type half);

  /// As for `Fp4Table`.
  void lookUp(RegisterBuilder &b, const Codes &codes, unsigned first,
              llvm::SmallVectorImpl<mlir::Value> &pairs) const;

private:
  mlir::Type half;
  std::array<mlir::Value, 4> lowBytes, highBytes;
};

} // namespace qview::nvvm

#endif // QVIEW_LIB_CONVERSION_QVIEWTONVVM_UNPACK_H
