//===- Registration.h - What a host must register ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_REGISTRATION_H
#define QVIEW_TARGET_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace qview {

/// Adds QView, and the upstream dialects and interfaces that its pipeline uses.
void registerDialects(mlir::DialectRegistry &registry);

/// Registers QView's passes, `qview-pipeline` and the upstream passes in it.
/// Safe to repeat.
void registerPasses();

} // namespace qview

#endif // QVIEW_TARGET_REGISTRATION_H
