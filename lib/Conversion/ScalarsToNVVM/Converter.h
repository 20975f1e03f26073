//===- Converter.h - The instructions of a conversion -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_SCALARSTONVVM_CONVERTER_H
#define QVIEW_LIB_CONVERSION_SCALARSTONVVM_CONVERTER_H

#include "LaneBuilder.h"
#include "QView/Chip/Chip.h"
#include "QView/Dialect/IR/QViewOps.h"

namespace qview {

/// Does what `op` does, on carriers: a narrow float is the low bits of an i8,
/// and a tf32 is an f32. With no chip, it uses only what every chip has.
mlir::Value buildConversion(LaneBuilder &b, ConvertOp op, mlir::Value source,
                            const Chip *chip);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_SCALARSTONVVM_CONVERTER_H
