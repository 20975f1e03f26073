//===- QViewOps.h - The dialect's ops ---------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWOPS_H
#define QVIEW_DIALECT_IR_QVIEWOPS_H

#include "QView/Dialect/IR/QViewTypes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "QView/Dialect/IR/QViewOps.h.inc"

#endif // QVIEW_DIALECT_IR_QVIEWOPS_H
