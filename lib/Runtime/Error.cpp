//===- Error.cpp - Why a call failed --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Error.h"

using namespace qview::runtime;

char RuntimeError::ID;

llvm::Error qview::runtime::about(const llvm::Twine &subject,
                                  llvm::Error error) {
  return llvm::handleErrors(
      std::move(error), [&](std::unique_ptr<RuntimeError> cause) {
        cause->text = (subject + ": " + cause->text).str();
        return llvm::Error(std::move(cause));
      });
}
