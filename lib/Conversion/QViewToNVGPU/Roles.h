//===- Roles.h - Warps with work of their own -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTONVGPU_ROLES_H
#define QVIEW_LIB_CONVERSION_QVIEWTONVGPU_ROLES_H

#include "QView/Dialect/IR/QViewOps.h"

namespace qview {

/// Replaces `op` with branches on the thread's number, and each block barrier
/// in it with one of its role's own.
void lowerRoles(RolesOp op);

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTONVGPU_ROLES_H
