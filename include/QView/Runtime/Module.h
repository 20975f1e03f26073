//===- Module.h - PTX that can be launched ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_MODULE_H
#define QVIEW_RUNTIME_MODULE_H

#include "QView/Runtime/Device.h"
#include "QView/Runtime/Manifest.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

#include <mutex>

namespace qview::runtime {

/// Thread safe. It loads its PTX on a device at the first launch there.
class Module {
public:
  static llvm::Expected<std::unique_ptr<Module>>
  create(std::string ptx, std::optional<std::string> manifestJson);

  /// See `qviewLaunch`. `trace` may be null.
  llvm::Error launch(llvm::StringRef name,
                     llvm::ArrayRef<QViewArgument> arguments,
                     const QViewLaunchOptions &options, Trace *trace) const;
  /// See `qviewLaunchRaw`.
  llvm::Error launchRaw(llvm::StringRef name,
                        llvm::ArrayRef<QViewArgument> arguments,
                        const QViewLaunchOptions &options, Trace *trace) const;

  llvm::Expected<DeviceKernel &> findKernel(Device &device,
                                            llvm::StringRef name) const;

  const std::string &getPtx() const { return ptx; }
  const std::optional<std::string> &getManifestJson() const {
    return manifestJson;
  }

private:
  struct Loaded {
    std::unique_ptr<DeviceModule> module;
    llvm::StringMap<std::unique_ptr<DeviceKernel>> kernels;
  };

  std::string ptx;
  std::optional<std::string> manifestJson;
  std::optional<Manifest> manifest;

  mutable std::mutex mutex;
  mutable llvm::SmallDenseMap<Device *, Loaded, 2> loaded;
};

inline Device *unwrap(QViewDevice *device) {
  return reinterpret_cast<Device *>(device);
}
inline const Device *unwrap(const QViewDevice *device) {
  return reinterpret_cast<const Device *>(device);
}
inline QViewDevice *wrap(Device &device) {
  return reinterpret_cast<QViewDevice *>(&device);
}

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_MODULE_H
