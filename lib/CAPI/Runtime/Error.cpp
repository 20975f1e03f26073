//===- Error.cpp - The C interface to errors ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Error.h"
#include "Handles.h"

using namespace qview;

QViewError *capi::wrap(llvm::Error error) {
  QViewError *result = nullptr;
  llvm::handleAllErrors(std::move(error), [&](runtime::RuntimeError &cause) {
    result = new QViewError{cause.kind, std::move(cause.text), {}};
    for (const sim::Report &report : cause.reports)
      result->findings.push_back(
          {report.message, report.sourceFile, report.sourceLine, /*column=*/0,
           std::string(nameOf(report.kind)), report.ptxLine, report.position});
  });
  return result;
}

QViewError *capi::wrap(const CompileResult &failure) {
  auto *result = new QViewError{
      QViewErrorCompile, llvm::StringRef(failure.log).rtrim().str(), {}};
  for (const CompileDiagnostic &error : failure.errors)
    result->findings.push_back(
        {error.message, error.file, error.line, error.column});
  return result;
}

llvm::Error capi::require(std::initializer_list<Required> pointers) {
  for (auto [name, pointer, isNeeded] : pointers)
    if (isNeeded && !pointer)
      return runtime::refuse("expected a pointer for '{0}', got null", name);
  return llvm::Error::success();
}

/// For when there is no memory to say so with.
static QViewError *getOutOfMemory() {
  static QViewError error = {QViewErrorDevice, "out of memory", {}};
  return &error;
}

QViewError *capi::guard(QViewErrorKind kind,
                        std::initializer_list<Required> pointers, Body body) {
  try {
    try {
      if (llvm::Error error = require(pointers))
        return capi::wrap(std::move(error));
      return body();
    } catch (const std::bad_alloc &) {
      return new QViewError{kind, "out of memory", {}};
    } catch (const std::exception &exception) {
      return new QViewError{kind, exception.what(), {}};
    }
  } catch (const std::bad_alloc &) {
    return getOutOfMemory();
  }
}

QViewError *capi::isolate(std::string_view text, Body body) {
  QViewError *error = nullptr;
  std::optional<std::string> problem =
      runIsolated(text, [&] { error = body(); });
  if (!problem)
    return error;
  std::string message = "the compiler gave up: " + *problem;
  return new QViewError{QViewErrorCompile, message, {{message, ""}}};
}

QViewErrorKind qviewErrorGetKind(const QViewError *error) {
  return error ? error->kind : QViewErrorArgument;
}

const char *qviewErrorGetMessage(const QViewError *error) {
  return error ? error->message.c_str() : "";
}

size_t qviewErrorGetNumDiagnostics(const QViewError *error) {
  return error ? error->findings.size() : 0;
}

QViewDiagnostic qviewErrorGetDiagnostic(const QViewError *error, size_t index) {
  if (index >= qviewErrorGetNumDiagnostics(error))
    return {"", "", 0, 0, "", 0, nullptr, nullptr};
  const QViewError::Finding &finding = error->findings[index];
  return {finding.message.c_str(),
          finding.file.c_str(),
          finding.line,
          finding.column,
          finding.kind.c_str(),
          finding.ptxLine,
          finding.position ? finding.position->block.data() : nullptr,
          finding.position ? finding.position->thread.data() : nullptr};
}

void qviewErrorDestroy(QViewError *error) {
  if (error != getOutOfMemory())
    delete error;
}
