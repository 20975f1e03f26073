//===- Driver.cpp - The CUDA driver, loaded at run time -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Driver.h"

#include "QView/Runtime/Error.h"

#include <dlfcn.h>
#include <unistd.h>

using namespace llvm;
using namespace qview::runtime;
using namespace qview::runtime::cuda;

static Error load(Driver &driver) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return deviceError("there is no CUDA driver ({0})", StringRef(dlerror()));

#define QVIEW_FIND(member, symbol, ...)                                        \
  driver.member =                                                              \
      reinterpret_cast<decltype(driver.member)>(dlsym(library, #symbol));
#define QVIEW_REQUIRE(member, symbol, ...)                                     \
  QVIEW_FIND(member, symbol)                                                   \
  if (!driver.member)                                                          \
    return deviceError("the CUDA driver is too old: it lacks " #symbol         \
                       ", and QView needs CUDA 12.0 or later");
  QVIEW_CUDA_FUNCTIONS(QVIEW_REQUIRE)
  QVIEW_CUDA_OPTIONAL_FUNCTIONS(QVIEW_FIND)
#undef QVIEW_REQUIRE
#undef QVIEW_FIND

  driver.process = getpid();
  return driver.check(driver.init(0), "start the CUDA driver");
}

Expected<const Driver &> Driver::get() {
  static Driver driver;
  static const std::string failure = toString(load(driver));
  if (!failure.empty())
    return deviceError("{0}", failure);
  return driver;
}

int Driver::version() const {
  int version = 0;
  getVersion(&version);
  return version;
}

Error Driver::check(Result result, const Twine &action) const {
  if (result == success)
    return Error::success();
  if (result == errorNotInitialized && getpid() != process)
    return deviceError("QView cannot {0}: this process was forked after CUDA "
                       "had started; spawn it instead",
                       action.str());
  const char *name = nullptr, *reason = nullptr;
  if (getErrorName(result, &name) != success ||
      getErrorString(result, &reason) != success)
    return deviceError("QView cannot {0}: CUDA error {1}", action.str(),
                       result);
  return deviceError("QView cannot {0}: {1} ({2})", action.str(), reason, name);
}
