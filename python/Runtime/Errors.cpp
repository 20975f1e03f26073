//===- Errors.cpp - C errors as Python exceptions -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Errors.h"

#include <cstring>
#include <memory>

namespace qview::python {

static nb::object errorsModule() {
  return nb::module_::import_("qview._errors");
}

nb::str decode(const char *text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text, std::strlen(text), "backslashreplace"));
}

static nb::object toPosition(const uint32_t *xyz) {
  if (!xyz)
    return nb::none();
  return nb::make_tuple(xyz[0], xyz[1], xyz[2]);
}

static nb::object toException(const QViewError *error) {
  nb::object errors = errorsModule();
  nb::str message = decode(qviewErrorGetMessage(error));
  size_t count = qviewErrorGetNumDiagnostics(error);
  switch (qviewErrorGetKind(error)) {
  case QViewErrorCompile: {
    nb::list diagnostics;
    for (size_t i = 0; i < count; ++i) {
      QViewDiagnostic found = qviewErrorGetDiagnostic(error, i);
      diagnostics.append(errors.attr("Diagnostic")(
          decode(found.message), decode(found.file), found.line, found.column));
    }
    return errors.attr("CompileError")(message, diagnostics);
  }
  case QViewErrorSimulation: {
    QViewDiagnostic found = qviewErrorGetDiagnostic(error, 0);
    return errors.attr("SimulationError")(
        message, errors.attr("Report")(found.kind, decode(found.message),
                                       found.ptxLine, decode(found.file),
                                       found.line, toPosition(found.block),
                                       toPosition(found.thread)));
  }
  case QViewErrorArgument:
    return errors.attr("ArgumentError")(message);
  case QViewErrorDevice:
    return errors.attr("DeviceError")(message);
  case QViewErrorInterrupted:
    break;
  }
  return nb::handle(PyExc_KeyboardInterrupt)();
}

void check(QViewError *error) {
  if (!error)
    return;
  std::unique_ptr<QViewError, decltype(&qviewErrorDestroy)> owner(
      error, qviewErrorDestroy);
  // The signal handler that interrupted a launch has set its own exception.
  if (!PyErr_Occurred()) {
    nb::object exception = toException(error);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
  throw nb::python_error();
}

void registerErrors() {
  nb::register_exception_translator(
      [](const std::exception_ptr &thrown, void *) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Refusal &refusal) {
          nb::object type = errorsModule().attr("ArgumentError");
          PyErr_SetObject(type.ptr(), decode(refusal.what()).ptr());
        }
      });
}

} // namespace qview::python
