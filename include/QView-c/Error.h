//===- Error.h - How the C interface reports failure --------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A function that can fail returns a `QViewError *`: null on success, and
// otherwise the caller's to destroy. Strings end in a NUL, and live as long as
// the object that gave them. Every function is thread safe.
//
// A failed call sets the handle that it would have given to null. A function
// that cannot fail takes a null handle too, and gives zero or "".
//
// No structure's size, field's place or enumerator's value ever changes. Start
// each structure from all zeros: later fields take the place of `reserved`, and
// zero leaves them out.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_C_ERROR_H
#define QVIEW_C_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct QViewError QViewError;

/// A later version may add kinds.
typedef enum QViewErrorKind {
  /// The MLIR text or an option is wrong.
  QViewErrorCompile = 0,
  /// The call was refused, and nothing ran.
  QViewErrorArgument = 1,
  /// The device is missing, or its driver failed.
  QViewErrorDevice = 2,
  /// The simulator met bad PTX, a fault, a hazard or its step limit.
  QViewErrorSimulation = 3,
  /// `QViewSimulatorOptions.interrupted` asked to stop.
  QViewErrorInterrupted = 4,
} QViewErrorKind;

/// One finding of the compiler or the simulator.
typedef struct QViewDiagnostic {
  const char *message;
  /// The place in the MLIR source, counted from 1; "" and 0 where unknown.
  const char *file;
  uint32_t line;
  uint32_t column;
  /// The simulator's name for it, such as "race"; "" from the compiler.
  const char *kind;
  /// Counted from 1, or 0.
  uint32_t ptxLine;
  /// Three coordinates each, or null.
  const uint32_t *block;
  const uint32_t *thread;
} QViewDiagnostic;

QViewErrorKind qviewErrorGetKind(const QViewError *error);
/// Everything, as a terminal shows it.
const char *qviewErrorGetMessage(const QViewError *error);
size_t qviewErrorGetNumDiagnostics(const QViewError *error);
QViewDiagnostic qviewErrorGetDiagnostic(const QViewError *error, size_t index);
void qviewErrorDestroy(QViewError *error);

#ifdef __cplusplus
}
#endif

#endif // QVIEW_C_ERROR_H
