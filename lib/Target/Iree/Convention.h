//===- Convention.h - IREE's CUDA calling convention ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// IREE passes a kernel the address of each binding, and then its 32-bit
// constants.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_IREE_CONVENTION_H
#define QVIEW_LIB_TARGET_IREE_CONVENTION_H

#include "QView/Runtime/Manifest.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace qview::iree {

bool isBinding(const runtime::ParameterSpec &parameter);
/// Two for 64 bits, the low half first.
unsigned countConstants(const runtime::ParameterSpec &parameter);

/// Why IREE cannot launch the kernel; empty if it can.
std::string findObstacle(const runtime::KernelSpec &kernel);

/// Such as "arg0_values" or "arg1".
std::string nameBuffer(const runtime::BufferSpec &buffer);

/// Gives `entry` IREE's parameters in place of the manifest's.
llvm::LogicalResult adoptConvention(mlir::LLVM::LLVMFuncOp entry,
                                    const runtime::KernelSpec &kernel);

/// Prints the `#hal.pipeline.layout`, with what each of its parts means.
void printLayout(llvm::raw_ostream &os, const runtime::KernelSpec &kernel);

} // namespace qview::iree

#endif // QVIEW_LIB_TARGET_IREE_CONVENTION_H
