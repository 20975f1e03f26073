//===- FatalErrors.cpp - Survives LLVM's fatal errors ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// llvm::CrashRecoveryContext does this too, but takes over the signal handlers
// of the whole process, which a library must not.
//
//===----------------------------------------------------------------------===//

#include "FatalErrors.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/raw_ostream.h"

#include <csetjmp>
#include <mutex>

static thread_local std::jmp_buf *landing = nullptr;
static thread_local std::string caughtMessage;

static void handleFatalError(void *, const char *message, bool) {
  if (!landing) {
    llvm::errs() << "LLVM ERROR: " << message << '\n';
    return;
  }
  caughtMessage = message;
  std::longjmp(*landing, 1);
}

std::optional<std::string>
qview::catchFatalError(llvm::function_ref<void()> work) {
  static std::once_flag once;
  std::call_once(once,
                 [] { llvm::install_fatal_error_handler(handleFatalError); });

  std::jmp_buf here;
  landing = &here;
  if (setjmp(here) != 0) {
    landing = nullptr;
    return std::move(caughtMessage);
  }
  work();
  landing = nullptr;
  return std::nullopt;
}
