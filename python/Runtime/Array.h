//===- Array.h - NumPy, torch and DLPack arrays -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_PYTHON_RUNTIME_ARRAY_H
#define QVIEW_PYTHON_RUNTIME_ARRAY_H

#include "Errors.h"

#include "QView-c/Launch.h"

#include <string>
#include <vector>

namespace qview::python {

/// How an object is passed; the twin of `qview._protocols.Kind`.
enum class Kind {
  Unsupported,
  Integer,
  Real,
  NumPyScalar,
  Bytes,
  Null,
  NumPy,
  Torch,
  DLPack,
  Quantized,
  TensorMap,
};

/// Must be called once, before anything else here.
void initializeArrays();

Kind kindOf(nb::handle object);
std::string typeNameOf(nb::handle object);
/// The type's name, with a way to pass the object if there is one.
std::string describeUnsupported(nb::handle object);

/// The `CUstream` on which to use memory of that GPU.
void *currentStream(int ordinal);

std::vector<int64_t> toIntegers(nb::handle tuple);

/// Where an array's elements are now. Nothing is copied.
class Array {
public:
  explicit Array(nb::handle object);
  Array(const Array &) = delete;

  QViewBuffer buffer = {};
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  /// Keeps the memory alive.
  nb::object owner;

private:
  void readNumPy();
  void readTorch();
  void readDLPack();
};

} // namespace qview::python

#endif // QVIEW_PYTHON_RUNTIME_ARRAY_H
