//===- Launch.cpp - The C interface to devices and launches ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Handles.h"

using namespace qview;
using namespace qview::runtime;

struct QViewTrace {
  Trace trace;
  mutable std::once_flag printed;
  mutable std::string json;
  mutable std::string profile;

  const QViewTrace &print() const {
    std::call_once(printed, [&] {
      json = trace.toJson();
      profile = trace.toProfile();
    });
    return *this;
  }
};

QViewError *qviewDeviceGet(const char *name, QViewDevice **device) {
  llvm::Expected<Device &> found =
      name ? Device::get(name) : Device::getDefault();
  if (!found)
    return capi::wrap(found.takeError());
  *device = wrap(*found);
  return nullptr;
}

const char *qviewDeviceGetName(const QViewDevice *device) {
  return unwrap(device)->name.c_str();
}

const char *qviewDeviceGetDescription(const QViewDevice *device) {
  return unwrap(device)->description.c_str();
}

const char *qviewDeviceGetChip(const QViewDevice *device) {
  return unwrap(device)->chip.c_str();
}

QViewError *qviewDeviceSynchronize(QViewDevice *device, void *stream) {
  return capi::wrap(unwrap(device)->synchronize(stream));
}

QViewError *qviewTensorMapCheck(const QViewTensorMap *map) {
  return capi::wrap(TensorMap::create(*map).takeError());
}

static QViewError *launchWith(decltype(&Module::launch) launch,
                              const QViewModule *module, const char *name,
                              llvm::ArrayRef<QViewArgument> arguments,
                              const QViewLaunchOptions *options,
                              QViewTrace **trace) {
  static constexpr QViewLaunchOptions defaults = {};
  auto record = trace ? std::make_unique<QViewTrace>() : nullptr;
  if (llvm::Error error = (*module->module.*launch)(
          name, arguments, options ? *options : defaults,
          record ? &record->trace : nullptr))
    return capi::wrap(std::move(error));
  if (trace)
    *trace = record.release();
  return nullptr;
}

QViewError *qviewLaunch(const QViewModule *module, const char *name,
                        const QViewArgument *arguments, size_t numArguments,
                        const QViewLaunchOptions *options, QViewTrace **trace) {
  return launchWith(&Module::launch, module, name, {arguments, numArguments},
                    options, trace);
}

QViewError *qviewLaunchRaw(const QViewModule *module, const char *name,
                           const QViewArgument *arguments, size_t numArguments,
                           const QViewLaunchOptions *options,
                           QViewTrace **trace) {
  return launchWith(&Module::launchRaw, module, name, {arguments, numArguments},
                    options, trace);
}

const char *qviewTraceGetJson(const QViewTrace *trace) {
  return trace->print().json.c_str();
}

const char *qviewTraceGetProfile(const QViewTrace *trace) {
  return trace->print().profile.c_str();
}

void qviewTraceDestroy(QViewTrace *trace) { delete trace; }
