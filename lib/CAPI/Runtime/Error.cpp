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

QViewErrorKind qviewErrorGetKind(const QViewError *error) {
  return error->kind;
}

const char *qviewErrorGetMessage(const QViewError *error) {
  return error->message.c_str();
}

size_t qviewErrorGetNumDiagnostics(const QViewError *error) {
  return error->findings.size();
}

QViewDiagnostic qviewErrorGetDiagnostic(const QViewError *error, size_t index) {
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

void qviewErrorDestroy(QViewError *error) { delete error; }
