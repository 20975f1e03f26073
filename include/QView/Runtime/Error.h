//===- Error.h - Why a call failed ------------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_ERROR_H
#define QVIEW_RUNTIME_ERROR_H

#include "QView-c/Error.h"
#include "QView/Simulator/Report.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <string>
#include <vector>

namespace qview::runtime {

class RuntimeError : public llvm::ErrorInfo<RuntimeError> {
public:
  static char ID; // NOLINT(readability-identifier-naming): LLVM looks it up.

  RuntimeError(QViewErrorKind kind, std::string text,
               std::vector<sim::Report> reports = {})
      : kind(kind), text(std::move(text)), reports(std::move(reports)) {}

  void log(llvm::raw_ostream &os) const override { os << text; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  QViewErrorKind kind;
  std::string text;
  std::vector<sim::Report> reports;
};

/// The error for a call that does not fit, with a message as for `formatv`.
template <typename... Ts>
llvm::Error refuse(const char *format, Ts &&...values) {
  return llvm::make_error<RuntimeError>(
      QViewErrorArgument,
      llvm::formatv(format, std::forward<Ts>(values)...).str());
}

template <typename... Ts>
llvm::Error deviceError(const char *format, Ts &&...values) {
  return llvm::make_error<RuntimeError>(
      QViewErrorDevice,
      llvm::formatv(format, std::forward<Ts>(values)...).str());
}

/// Puts "`subject`: " before the message of a `RuntimeError`.
llvm::Error about(const llvm::Twine &subject, llvm::Error error);

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_ERROR_H
