//===- Launch.cpp - The C interface to devices and launches ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Handles.h"
#include "QView/Runtime/Error.h"
#include "Structures.h"

using namespace qview;
using namespace qview::runtime;

struct QViewTrace {
  Trace trace;
  mutable std::once_flag printed;
  mutable std::string json;
  mutable std::string profile;
};

QViewError *qviewDeviceGet(const char *name, QViewDevice **device) {
  return capi::guard(QViewErrorDevice, {capi::output("device", device)}, [&] {
    llvm::Expected<Device &> found =
        name ? Device::get(name) : Device::getDefault();
    if (found)
      *device = wrap(*found);
    return capi::wrap(found.takeError());
  });
}

const char *qviewDeviceGetName(const QViewDevice *device) {
  return device ? unwrap(device)->name.c_str() : "";
}

const char *qviewDeviceGetDescription(const QViewDevice *device) {
  return device ? unwrap(device)->description.c_str() : "";
}

const char *qviewDeviceGetChip(const QViewDevice *device) {
  return device ? unwrap(device)->chip.c_str() : "";
}

QViewError *qviewDeviceSynchronize(QViewDevice *device, void *stream) {
  return capi::guard(QViewErrorDevice, {{"device", device}}, [&] {
    return capi::wrap(unwrap(device)->synchronize(stream));
  });
}

QViewError *qviewTensorMapCheck(const QViewTensorMap *map) {
  return capi::guard(QViewErrorArgument, {{"map", map}}, [&] {
    llvm::Error error = capi::checkWellFormed(*map);
    return capi::wrap(error ? std::move(error)
                            : TensorMap::create(*map).takeError());
  });
}

static llvm::Error checkCall(llvm::ArrayRef<QViewArgument> arguments,
                             const QViewLaunchOptions &options) {
  for (auto [index, argument] : llvm::enumerate(arguments))
    if (llvm::Error error = capi::checkWellFormed(argument))
      return about("argument " + llvm::Twine(index), std::move(error));
  return capi::checkWellFormed(options);
}

static QViewError *launchWith(decltype(&Module::launch) launch,
                              const QViewModule *module, const char *name,
                              const QViewArgument *first, size_t count,
                              const QViewLaunchOptions *given,
                              QViewTrace **trace) {
  static constexpr QViewLaunchOptions defaults = {};
  const QViewLaunchOptions &options = given ? *given : defaults;
  if (trace)
    *trace = nullptr;
  auto body = [&]() -> QViewError * {
    llvm::ArrayRef arguments(first, count);
    if (llvm::Error error = checkCall(arguments, options))
      return capi::wrap(std::move(error));
    auto record = trace ? std::make_unique<QViewTrace>() : nullptr;
    if (llvm::Error error = (*module->module.*launch)(
            name, arguments, options, record ? &record->trace : nullptr))
      return capi::wrap(std::move(error));
    if (trace)
      *trace = record.release();
    return nullptr;
  };
  return capi::guard(QViewErrorDevice,
                     {{"module", module}, {"arguments", first, count > 0}},
                     body);
}

QViewError *qviewLaunch(const QViewModule *module, const char *name,
                        const QViewArgument *arguments, size_t numArguments,
                        const QViewLaunchOptions *options, QViewTrace **trace) {
  return launchWith(&Module::launch, module, name, arguments, numArguments,
                    options, trace);
}

QViewError *qviewLaunchRaw(const QViewModule *module, const char *name,
                           const QViewArgument *arguments, size_t numArguments,
                           const QViewLaunchOptions *options,
                           QViewTrace **trace) {
  return launchWith(&Module::launchRaw, module, name, arguments, numArguments,
                    options, trace);
}

/// Prints the trace when it is first asked for.
static const char *getText(const QViewTrace *trace,
                           std::string QViewTrace::*text) {
  const char *result = "";
  qviewErrorDestroy(capi::guard(QViewErrorArgument, {{"trace", trace}}, [&] {
    std::call_once(trace->printed, [&] {
      trace->json = trace->trace.toJson();
      trace->profile = trace->trace.toProfile();
    });
    result = (trace->*text).c_str();
    return nullptr;
  }));
  return result;
}

const char *qviewTraceGetJson(const QViewTrace *trace) {
  return getText(trace, &QViewTrace::json);
}

const char *qviewTraceGetProfile(const QViewTrace *trace) {
  return getText(trace, &QViewTrace::profile);
}

void qviewTraceDestroy(QViewTrace *trace) { delete trace; }
