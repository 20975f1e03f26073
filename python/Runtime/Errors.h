//===- Errors.h - C errors as Python exceptions -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_PYTHON_RUNTIME_ERRORS_H
#define QVIEW_PYTHON_RUNTIME_ERRORS_H

#include "QView-c/Error.h"

#include <nanobind/nanobind.h>

#include <stdexcept>

namespace nb = nanobind;

namespace qview::python {

/// Reaches Python as a `qview.ArgumentError`.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// If `error` is not null, destroys it and raises the matching `qview.Error`.
void check(QViewError *error);

/// Text that may quote the user's bytes, which need not be UTF-8.
nb::str decode(const char *text);

void registerErrors();

} // namespace qview::python

#endif // QVIEW_PYTHON_RUNTIME_ERRORS_H
