//===- Element.h - Element types and their conversions ------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_C_ELEMENT_H
#define QVIEW_C_ELEMENT_H

#include "QView-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum QViewSupport {
  QViewSupportNone = 0,
  QViewSupportEmulated = 1,
  QViewSupportNative = 2,
} QViewSupport;

typedef struct QViewElementInfo {
  /// 6 for FP6, and 19 for tf32.
  uint32_t bits;
  /// Of one element in an array.
  uint32_t bytes;
  /// In a quantized view, that many codes fill that many bytes.
  uint32_t packedCodes;
  uint32_t packedBytes;
  /// On the chip that was asked about.
  QViewSupport conversion;
  QViewSupport arithmetic;
  QViewSupport tensorMap;
} QViewElementInfo;

/// `element` is an MLIR name, such as "f6E2M3FN" or "si4".
QViewError *qviewElementDescribe(const char *element, const char *chip,
                                 QViewElementInfo *info);

/// Rounds as `qview.convert` does, to a float type of up to 32 bits other than
/// E8M0. Gives the bits as an array holds them. Only tf32 takes `tiesAway`.
QViewError *qviewElementEncode(const char *element, const double *values,
                               size_t count, bool tiesAway, uint32_t *bits);
QViewError *qviewElementDecode(const char *element, const uint32_t *bits,
                               size_t count, double *values);

#ifdef __cplusplus
}
#endif

#endif // QVIEW_C_ELEMENT_H
