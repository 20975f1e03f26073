//===- Npy.h - NumPy's .npy files -------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TOOLS_QVIEW_RUN_NPY_H
#define QVIEW_TOOLS_QVIEW_RUN_NPY_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace qview::run {

struct Array {
  /// Its memory is taken only as it is touched.
  static llvm::Expected<Array> zeros(llvm::StringRef element,
                                     std::vector<int64_t> shape);

  /// In row-major order.
  llvm::MutableArrayRef<char> bytes() const { return {memory.get(), size}; }

  /// An MLIR name.
  std::string element;
  std::vector<int64_t> shape;
  std::unique_ptr<char, void (*)(void *)> memory;
  size_t size;
};

/// NumPy saves `ml_dtypes` arrays as untyped bytes. Those become `expected`, if
/// it has their size.
llvm::Expected<Array> readNpy(llvm::StringRef path, llvm::StringRef expected);
/// A failure leaves any earlier file as it was.
llvm::Error writeNpy(llvm::StringRef path, const Array &array);

} // namespace qview::run

#endif // QVIEW_TOOLS_QVIEW_RUN_NPY_H
