//===- ExactLoads.h - Loads of just the bytes asked for ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_EXACTLOADS_H
#define QVIEW_LIB_TARGET_EXACTLOADS_H

#include "llvm/IR/LegacyPassManager.h"

namespace qview {

/// Holds the back end's passes. They round a load of three elements up to one
/// of four, which reads past the end of a buffer, or what another thread is
/// writing. This splits such loads first, and leaves all others as wide.
class ExactLoadsPassManager : public llvm::legacy::PassManager {
public:
  void add(llvm::Pass *pass) override;
};

} // namespace qview

#endif // QVIEW_LIB_TARGET_EXACTLOADS_H
