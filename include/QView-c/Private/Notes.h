//===- Notes.h - Short texts in the disk cache --------------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// For the Python package alone: libQView.so does not export these.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_C_PRIVATE_NOTES_H
#define QVIEW_C_PRIVATE_NOTES_H

#include "QView-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Keeps a short text in the disk cache, such as the result of tuning. `topic`
/// is any text, and each version of the compiler has notes of its own.
QViewError *qviewCacheWriteNote(const char *topic, const char *note);
/// Copies the note into `note`, which has room for `size` bytes with the
/// closing zero. One that is missing or too long is empty.
QViewError *qviewCacheReadNote(const char *topic, char *note, size_t size);

#ifdef __cplusplus
}
#endif

#endif // QVIEW_C_PRIVATE_NOTES_H
