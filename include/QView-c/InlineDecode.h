//===- InlineDecode.h - A decode as inline PTX --------------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_C_INLINEDECODE_H
#define QVIEW_C_INLINEDECODE_H

#include "QView-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A scheme's decode as the text of one inline-assembly statement, for a host
/// that builds its own kernels. Every operand is a 32-bit register: the results
/// from `$0` on, halves in pairs, and then the inputs.
typedef struct QViewInlineDecode QViewInlineDecode;

typedef struct QViewDecodeInput {
  /// "words", then those of "scales", "scale_scales", "scale_zeros",
  /// "scale_offsets", "global_scale", "zeros" and "offsets" that the scheme
  /// has.
  const char *name;
  /// The MLIR type in each register's low bits. The other bits are ignored.
  const char *type;
  int64_t registers;
} QViewDecodeInput;

/// `scheme` is the text of a `#qview.scheme`, and `result` is "f16", "bf16" or
/// "f32". The `lanes` codes fall into `runs` equal runs, each with its own
/// scale. `sm` is the compute capability that the host compiles for, times ten.
QViewError *qviewInlineDecodeCreate(const char *scheme, const char *result,
                                    int64_t lanes, int64_t runs, uint32_t sm,
                                    QViewInlineDecode **decode);
const char *qviewInlineDecodeGetPtx(const QViewInlineDecode *decode);
int64_t qviewInlineDecodeGetNumResults(const QViewInlineDecode *decode);
size_t qviewInlineDecodeGetNumInputs(const QViewInlineDecode *decode);
QViewDecodeInput qviewInlineDecodeGetInput(const QViewInlineDecode *decode,
                                           size_t index);
void qviewInlineDecodeDestroy(QViewInlineDecode *decode);

/// For the key of a host's cache: 64 hexadecimal digits, which differ between
/// any two compilers that may emit different code.
const char *qviewGetCompilerDigest(void);

#ifdef __cplusplus
}
#endif

#endif // QVIEW_C_INLINEDECODE_H
