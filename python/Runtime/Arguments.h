//===- Arguments.h - Python objects as launch arguments ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_PYTHON_RUNTIME_ARGUMENTS_H
#define QVIEW_PYTHON_RUNTIME_ARGUMENTS_H

#include "Array.h"

#include <forward_list>
#include <optional>

namespace qview::python {

/// Builds the C interface's structures, and owns what they point to.
class Arguments {
public:
  /// With `raw`, they are for `qviewLaunchRaw`.
  explicit Arguments(bool raw) : raw(raw) {}

  std::vector<QViewArgument> readAll(const nb::tuple &objects);
  const QViewTensorMap *readTensorMap(nb::handle object);

  /// The GPU of the CUDA arrays. An empty one counts only if all are empty.
  std::optional<int> cudaOrdinal;

private:
  QViewArgument read(nb::handle object);
  QViewArgument readBytes(nb::object bytes);
  QViewBuffer *readArray(nb::handle object);
  QViewBuffer *readBytesOfCodes(nb::handle object);
  void readExtras(nb::handle extras, QViewQuantized &tensor);
  const QViewQuantized *readQuantized(nb::handle object);
  const int64_t *readIntegers(nb::handle tuple);

  bool raw;
  std::forward_list<Array> arrays;
  std::forward_list<std::vector<int64_t>> integers;
  std::forward_list<float> reals;
  std::forward_list<QViewQuantized> quantized;
  std::forward_list<std::vector<QViewLayout>> layouts;
  std::forward_list<QViewTensorMap> maps;
  std::forward_list<QViewIm2col> windows;
  std::forward_list<nb::object> keptAlive;
};

} // namespace qview::python

#endif // QVIEW_PYTHON_RUNTIME_ARGUMENTS_H
