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
#include "QView/Target/Compiler.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/raw_ostream.h"

#include <csetjmp>
#include <mutex>
#include <pthread.h>
#include <sys/mman.h>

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
  llvm::SaveAndRestore innermost(landing, &here);
  if (setjmp(here) != 0)
    return std::move(caughtMessage);
  work();
  return std::nullopt;
}

namespace {
struct Job {
  const std::function<void()> &work;
  std::optional<std::string> problem;
};
} // namespace

static void *runJob(void *context) {
  Job &job = *static_cast<Job *>(context);
  try {
    job.problem = qview::catchFatalError(job.work);
  } catch (const std::bad_alloc &) {
    // Short enough to need no memory.
    job.problem = "out of memory";
  } catch (const std::exception &exception) {
    job.problem = exception.what();
  }
  return nullptr;
}

/// The first line where these tokens follow each other, outside comments and
/// strings.
static std::optional<std::string>
findTokens(llvm::StringRef source, llvm::ArrayRef<llvm::StringRef> tokens) {
  for (size_t place = 0;
       (place = source.find(tokens.front(), place)) != llvm::StringRef::npos;
       ++place) {
    llvm::StringRef rest = source.substr(place);
    if (!llvm::all_of(tokens, [&](llvm::StringRef token) {
          rest = rest.ltrim();
          return rest.consume_front(token);
        }))
      continue;
    llvm::StringRef before = source.take_front(place),
                    line = before.substr(before.rfind('\n') + 1);
    if (!line.contains("//") && line.count('"') % 2 == 0)
      return "line " + std::to_string(before.count('\n') + 1);
  }
  return std::nullopt;
}

static std::optional<std::string> findUnreadable(llvm::StringRef source) {
  if (source.size() > 256 << 20)
    return "the program has more than 256 MiB; pass weights as arguments";
  // MLIR 22 crashes while it parses or verifies these.
  if (auto line = findTokens(source, {"array", "<", "index"}))
    return *line + " has an array of index, which MLIR lacks; use i32 or i64";
  if (auto line = findTokens(source, {")", "permutation", "=", "[", "]"}))
    return *line + " transposes rank 0, which MLIR cannot; use linalg.copy";
  return std::nullopt;
}

std::optional<std::string>
qview::runIsolated(std::string_view source, const std::function<void()> &work) {
  if (std::optional<std::string> problem = findUnreadable(source))
    return problem;
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::install_bad_alloc_error_handler(
        [](void *, const char *, bool) { throw std::bad_alloc(); });
  });

  // MLIR parses, prints and verifies by recursion, and each byte may open a
  // level. Only the pages that are reached take memory.
  constexpr size_t leastBytes = 64 << 20, bytesPerLevel = 2048;
  constexpr size_t guardBytes = 1 << 16;
  size_t size = source.size() * bytesPerLevel + leastBytes;
  void *stack =
      mmap(nullptr, size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED)
    return "no room for a stack of " + std::to_string(size >> 20) + " MiB";
  llvm::scope_exit unmap([&] { munmap(stack, size); });
  mprotect(stack, guardBytes, PROT_NONE);

  Job job = {work, std::nullopt};
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, size);
  int error = pthread_create(&thread, &attributes, runJob, &job);
  pthread_attr_destroy(&attributes);
  if (error)
    return "cannot start a thread: " + std::generic_category().message(error);
  // A cancelled caller would take the stack from under the job.
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  pthread_join(thread, nullptr);
  pthread_setcancelstate(cancellation, &cancellation);
  return std::move(job.problem);
}
