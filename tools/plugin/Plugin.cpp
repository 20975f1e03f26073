//===- Plugin.cpp - QView inside a stock mlir-opt -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Target/Registration.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "QView", QVIEW_VERSION,
          [](mlir::DialectRegistry *registry) {
            qview::registerDialects(*registry);
            // So that one flag loads everything.
            qview::registerPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "QView", QVIEW_VERSION,
          qview::registerPasses};
}
