//===- qview-opt.cpp - The compiler's command line ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Target/Registration.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  qview::registerDialects(registry);
  qview::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "QView compiler\n", registry));
}
