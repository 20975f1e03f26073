//===- QViewTypes.h - The dialect's attributes and types --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWTYPES_H
#define QVIEW_DIALECT_IR_QVIEWTYPES_H

#include "QView/Dialect/IR/LayoutNumber.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "QView/Dialect/IR/LayoutInterface.h.inc"
#include "QView/Dialect/IR/QViewDialect.h.inc"
#include "QView/Dialect/IR/QViewEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "QView/Dialect/IR/QViewAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "QView/Dialect/IR/QViewTypes.h.inc"

namespace qview {

inline constexpr int64_t maxRank = 5;
/// The most lanes of one read or decode.
inline constexpr int64_t maxLanes = 256;
/// The most elements of a view, and so the largest extent of it or a block.
inline constexpr int64_t maxElements = int64_t{1} << 48;
/// The largest magnitude of a constant zero point.
inline constexpr int64_t maxZeroBias = int64_t{1} << 16;
/// The most layouts of one view.
inline constexpr size_t maxLayouts = 16;

inline constexpr int64_t warpThreads = 32;
inline constexpr int64_t warpgroupThreads = 128;

using ErrorEmitter = llvm::function_ref<mlir::InFlightDiagnostic()>;

bool isCodeType(mlir::Type type);
bool isScaleType(mlir::Type type);

/// Each fails, listing the choices, unless `type` can serve in that role.
llvm::LogicalResult verifyCodeType(ErrorEmitter emitError, mlir::Type type);
llvm::LogicalResult verifyScaleType(ErrorEmitter emitError, mlir::Type type);
llvm::LogicalResult verifyCodeMeaning(ErrorEmitter emitError,
                                      mlir::Type element, bool storesZeros,
                                      int64_t zeroBias,
                                      mlir::DenseF32ArrayAttr table);
llvm::LogicalResult verifyViewShape(ErrorEmitter emitError,
                                    llvm::ArrayRef<int64_t> shape);
llvm::LogicalResult verifyLayoutNumber(ErrorEmitter emitError,
                                       LayoutNumber number);
llvm::LogicalResult verifySwizzle(ErrorEmitter emitError, int64_t bytes);

/// A swizzle repeats after this many bytes, counted from address 0.
inline int64_t getSwizzlePeriod(int64_t bytes) { return 8 * bytes; }

/// Whether an array of `element` can have one code of type `code` in each
/// place. An integer's signedness comes from the scheme.
inline bool canHoldCode(mlir::Type element, mlir::Type code) {
  return (element == code && !code.isInteger()) ||
         element.isSignlessInteger(code.getIntOrFloatBitWidth());
}

/// The least and the greatest code.
std::pair<int64_t, int64_t> getCodeRange(mlir::IntegerType type);

/// Syntax that attributes and types share.
mlir::ParseResult parseF32(mlir::AsmParser &parser, float &value);
mlir::ParseResult
parseLayouts(mlir::AsmParser &parser,
             llvm::SmallVectorImpl<LayoutAttrInterface> &layouts);
void printLayouts(mlir::AsmPrinter &printer,
                  llvm::ArrayRef<LayoutAttrInterface> layouts);

/// The parameters of a quantized view's type, for changing a few.
struct QuantizedViewParts {
  explicit QuantizedViewParts(QuantizedViewType view);
  QuantizedViewType build() const;

  llvm::SmallVector<int64_t> shape;
  mlir::Type resultType;
  SchemeAttr scheme;
  KnownScaleAttr knownScale;
  mlir::DenseI64ArrayAttr multipleOf;
  BufferAttr values, scales, zeros, offsets;
  bool writable;
  ChainAttr layout;
};

/// A tensor map itself, or that under a view. Otherwise null.
TensorMapType findTensorMap(mlir::Type type);

/// The bytes of one element in an array: 1 for FP4 and FP6, and 4 for tf32.
int64_t getStorageBytes(mlir::Type element);

/// Where `type` lies, if that is a space that views can use.
std::optional<MemorySpace> getMemorySpace(mlir::BaseMemRefType type);

/// Whether the elements lie in row-major order without gaps, at any offset.
bool isContiguous(mlir::MemRefType type);

} // namespace qview

#endif // QVIEW_DIALECT_IR_QVIEWTYPES_H
