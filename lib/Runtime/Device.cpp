//===- Device.cpp - Chooses a device --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Devices.h"
#include "QView/Runtime/Error.h"

#include <cstdio>
#include <cstdlib>

using namespace llvm;
using namespace qview::runtime;

Expected<Device &> Device::get(StringRef name) {
  if (name == "sim")
    return getSimulatorDevice();
  int ordinal = 0;
  StringRef rest = name;
  if (name == "cuda" ||
      (rest.consume_front("cuda:") && !rest.getAsInteger(10, ordinal)))
    return getCudaDevice(ordinal);
  return deviceError("expected the device 'sim', 'cuda' or 'cuda:N', got '{0}'",
                     name);
}

static Device &getGpuOrSimulator() {
  Expected<Device &> gpu = getCudaDevice(0);
  if (gpu)
    return *gpu;
  std::fprintf(stderr,
               "qview: simulating on the CPU, because %s. QVIEW_DEVICE=sim "
               "hides this note.\n",
               toString(gpu.takeError()).c_str());
  return getSimulatorDevice();
}

Expected<Device &> Device::getDefault(std::optional<int> ordinal) {
  StringRef forced = std::getenv("QVIEW_DEVICE");
  if (ordinal && (forced.empty() || forced == "cuda"))
    return getCudaDevice(*ordinal);
  if (forced.empty()) {
    static Device &device = getGpuOrSimulator();
    return device;
  }
  Expected<Device &> device = get(forced);
  if (!device)
    return about("QVIEW_DEVICE", device.takeError());
  return device;
}
