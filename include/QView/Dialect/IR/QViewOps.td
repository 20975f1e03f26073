//===- QViewOps.td - All ops of the dialect ----------------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_DIALECT_IR_QVIEWOPS_TD
#define QVIEW_DIALECT_IR_QVIEWOPS_TD

include "QView/Dialect/IR/ViewOps.td"
include "QView/Dialect/IR/AccessOps.td"
include "QView/Dialect/IR/QueryOps.td"
include "QView/Dialect/IR/DecodeOps.td"
include "QView/Dialect/IR/ScalarOps.td"
include "QView/Dialect/IR/CopyOps.td"
include "QView/Dialect/IR/FragmentOps.td"
include "QView/Dialect/IR/HostOps.td"
include "QView/Dialect/IR/TensorOps.td"

#endif // QVIEW_DIALECT_IR_QVIEWOPS_TD
