//===- WeightDecoder.h - Where a matmul applies scales ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_WEIGHTDECODER_H
#define QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_WEIGHTDECODER_H

#include "Output.h"

namespace qview::matmul {

/// Decodes the runs of a kernel that loads their *terms* a step ahead: the
/// words that hold the scale, zero point and offset of each block.
class WeightDecoder {
public:
  explicit WeightDecoder(Tile &tile);

  /// For one decode, from `column` on in a row of the tile. With `checked`,
  /// columns past K have terms that make zeros of zero codes.
  Values readTerms(mlir::Value row, mlir::Value column, bool checked) const;

  mlir::Value decode(mlir::ValueRange words, llvm::ArrayRef<int64_t> order,
                     int64_t count, mlir::ValueRange terms,
                     bool isSmall = false) const;

  /// Whether it pays to know that scales are small, and whether those are.
  bool gainsFromSmallScales() const;
  mlir::Value areSmall(mlir::ValueRange terms) const;

  /// Whether the sums of each four runs must be multiplied by their scale.
  bool scalesSums() const { return place == Place::Sums; }
  /// An f32, from the terms of one block.
  mlir::Value getScale(mlir::ValueRange terms) const;

  /// `writeTile`, with what the sums still lack.
  void write(mlir::ValueRange sums) const;

private:
  /// Where block scales are applied.
  enum class Place { Fragments, Sums, End };

  /// Whether the terms are just 8-bit scales, which then share words.
  bool packsTerms() const;

  Tile &tile;
  IndexBuilder &b;
  SchemeAttr scheme;
  Place place = Place::Fragments;
  bool leavesGlobal = false;
  /// The fragments are too small by this power of two.
  int deficit = 0;
  /// Of one decode.
  int64_t blocks;
  /// Of one block.
  llvm::SmallVector<mlir::Type> termTypes;
};

} // namespace qview::matmul

#endif // QVIEW_LIB_CONVERSION_QVIEWTOGPU_MATMUL_WEIGHTDECODER_H
