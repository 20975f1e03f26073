//===- Dialect.h - The dialect, for MLIR's C interface ------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These handles belong to one build of MLIR. A host with another build uses
// Compile.h, which takes text. So this header is kept as source, not as an ABI:
// a structure may gain fields at its end, which zero leaves out.
//
// A `Get` function that takes a location verifies its parameters. If they are
// wrong, it reports a diagnostic there and returns null. Keywords, such as
// "mul" or "workgroup", are spelled as in the IR. Layouts are made from
// their text, with `mlirAttributeParseGet`.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_C_DIALECT_H
#define QVIEW_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(QView, qview);

/// Adds QView, and the upstream dialects and interfaces that its pipeline uses.
void qviewRegisterDialects(MlirDialectRegistry registry);
/// Registers QView's passes, `qview-pipeline` and the upstream passes in it.
void qviewRegisterPasses(void);

/// Extents, outermost first. One that is `?` in the IR is
/// `mlirShapedTypeGetDynamicSize()`.
typedef struct QViewExtents {
  const int64_t *data;
  intptr_t size;
} QViewExtents;

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

bool qviewAttributeIsAScheme(MlirAttribute attr);
MlirTypeID qviewSchemeAttrGetTypeID(void);
/// What a scheme may also have. All zeros leaves them out.
typedef struct QViewSchemeOptions {
  /// Of quantized scales, whose type is then f32.
  MlirAttribute scaleScheme;
  bool storesZeros;
  int64_t zeroBias;
  MlirType offsetType;
  /// A dense array of f32.
  MlirAttribute table;
  /// Of zero points that are floats, in place of `storesZeros`.
  MlirType floatZeroType;
} QViewSchemeOptions;

/// `global` is "none", "mul" or "div".
MlirAttribute qviewSchemeAttrGet(MlirLocation loc, MlirType elementType,
                                 QViewExtents block, MlirType scaleType,
                                 MlirStringRef global,
                                 QViewSchemeOptions options);
QViewSchemeOptions qviewSchemeAttrGetOptions(MlirAttribute attr);
MlirType qviewSchemeAttrGetElementType(MlirAttribute attr);
QViewExtents qviewSchemeAttrGetBlock(MlirAttribute attr);
MlirType qviewSchemeAttrGetScaleType(MlirAttribute attr);
MlirStringRef qviewSchemeAttrGetGlobal(MlirAttribute attr);

bool qviewAttributeIsAKnownScale(MlirAttribute attr);
MlirTypeID qviewKnownScaleAttrGetTypeID(void);
/// `constant` is null for a scale that is passed at run time.
MlirAttribute qviewKnownScaleAttrGet(MlirLocation loc, MlirStringRef kind,
                                     const float *constant);
MlirStringRef qviewKnownScaleAttrGetKind(MlirAttribute attr);
/// A float attribute, or null.
MlirAttribute qviewKnownScaleAttrGetConstant(MlirAttribute attr);

bool qviewAttributeIsADenseLayout(MlirAttribute attr);
MlirTypeID qviewDenseLayoutAttrGetTypeID(void);
MlirAttribute qviewDenseLayoutAttrGet(MlirContext context);

bool qviewAttributeIsABuffer(MlirAttribute attr);
MlirTypeID qviewBufferAttrGetTypeID(void);
/// A null `layout` is the dense one.
MlirAttribute qviewBufferAttrGet(MlirLocation loc, MlirAttribute layout,
                                 MlirStringRef space, int64_t align,
                                 int64_t swizzle);
MlirAttribute qviewBufferAttrGetLayout(MlirAttribute attr);
MlirStringRef qviewBufferAttrGetSpace(MlirAttribute attr);
int64_t qviewBufferAttrGetAlign(MlirAttribute attr);
int64_t qviewBufferAttrGetSwizzle(MlirAttribute attr);

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

bool qviewTypeIsAView(MlirType type);
MlirTypeID qviewViewTypeGetTypeID(void);
MlirType qviewViewTypeGet(MlirLocation loc, MlirType storage, bool writable,
                          int64_t swizzle);
MlirType qviewViewTypeGetStorage(MlirType type);
int64_t qviewViewTypeGetSwizzle(MlirType type);

/// Each takes a plain or a quantized view.
MlirType qviewViewTypeWithLayout(MlirLocation loc, MlirType type,
                                 MlirAttribute layout);
/// An array attribute.
MlirAttribute qviewViewTypeGetLayouts(MlirType type);
bool qviewViewTypeIsWritable(MlirType type);

/// Null gives the default.
typedef struct QViewBufferAttrs {
  MlirAttribute values, scales, zeros, offsets;
} QViewBufferAttrs;

bool qviewTypeIsAQuantizedView(MlirType type);
MlirTypeID qviewQuantizedViewTypeGetTypeID(void);
/// An empty `multipleOf` promises nothing.
MlirType qviewQuantizedViewTypeGet(MlirLocation loc, QViewExtents shape,
                                   MlirType resultType, MlirAttribute scheme,
                                   MlirAttribute knownScale,
                                   QViewExtents multipleOf,
                                   QViewBufferAttrs buffers, bool writable);
QViewExtents qviewQuantizedViewTypeGetShape(MlirType type);
MlirType qviewQuantizedViewTypeGetResultType(MlirType type);
MlirAttribute qviewQuantizedViewTypeGetScheme(MlirType type);
MlirAttribute qviewQuantizedViewTypeGetKnownScale(MlirType type);
QViewExtents qviewQuantizedViewTypeGetMultipleOf(MlirType type);
QViewBufferAttrs qviewQuantizedViewTypeGetBuffers(MlirType type);

bool qviewTypeIsAPacked(MlirType type);
MlirTypeID qviewPackedTypeGetTypeID(void);
MlirType qviewPackedTypeGet(MlirLocation loc, int64_t count,
                            MlirType elementType);
int64_t qviewPackedTypeGetCount(MlirType type);
MlirType qviewPackedTypeGetElementType(MlirType type);

/// Empty lists are left out.
typedef struct QViewTensorMapOptions {
  QViewExtents lower, upper, elementStrides;
  int64_t swizzle, interleave, l2Promotion;
  MlirStringRef fill;
} QViewTensorMapOptions;

bool qviewTypeIsATensorMap(MlirType type);
MlirTypeID qviewTensorMapTypeGetTypeID(void);
MlirType qviewTensorMapTypeGet(MlirLocation loc, MlirStringRef mode,
                               QViewExtents box, MlirType elementType,
                               QViewTensorMapOptions options);
QViewTensorMapOptions qviewTensorMapTypeGetOptions(MlirType type);
MlirStringRef qviewTensorMapTypeGetMode(MlirType type);
QViewExtents qviewTensorMapTypeGetBox(MlirType type);
MlirType qviewTensorMapTypeGetElementType(MlirType type);

bool qviewTypeIsABarrier(MlirType type);
MlirTypeID qviewBarrierTypeGetTypeID(void);
MlirType qviewBarrierTypeGet(MlirLocation loc, int64_t slots);
int64_t qviewBarrierTypeGetSlots(MlirType type);

#ifdef __cplusplus
}
#endif

#endif // QVIEW_C_DIALECT_H
