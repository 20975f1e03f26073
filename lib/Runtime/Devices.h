//===- Devices.h - The two kinds of device ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_DEVICES_H
#define QVIEW_LIB_RUNTIME_DEVICES_H

#include "QView/Runtime/Device.h"

namespace qview::runtime {

Device &getSimulatorDevice();
llvm::Expected<Device &> getCudaDevice(int ordinal);

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_DEVICES_H
