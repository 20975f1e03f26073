//===- Arguments.h - Arguments, as the manifest tells them ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_MANIFEST_ARGUMENTS_H
#define QVIEW_LIB_TARGET_MANIFEST_ARGUMENTS_H

#include "HostValue.h"

namespace qview {

/// What code may store to, of one argument.
enum class Written {
  Nothing,
  /// An array, or a view's codes.
  Data,
  /// Also a view's other buffers.
  Everything,
};

struct ArgumentUse {
  Written written = Written::Nothing;
  /// An array that no output may alias.
  bool unchanging = false;
  /// An array of codes that are written with atomics.
  bool wholeWords = false;
};

inline bool isWritten(const ViewBuffer &buffer, Written view) {
  return view >= (buffer.part == ViewPart::Values ? Written::Data
                                                  : Written::Everything);
}

/// With digits: up to the end of the last entry, were each to run in full.
Expression countBytes(const ViewGeometry &geometry, const ViewBuffer &buffer,
                      const HostValue &view);

std::string toText(mlir::Type type);
llvm::json::Array toJsonArray(llvm::ArrayRef<Expression> expressions);

/// An entry of `arguments`.
llvm::json::Object describeArgument(mlir::Type type, unsigned argument,
                                    ArgumentUse use);

/// The fields that every description of a tensor map has.
llvm::json::Object describeTensorMap(TensorMapType map);

} // namespace qview

#endif // QVIEW_LIB_TARGET_MANIFEST_ARGUMENTS_H
