//===- FindSchemes.h - The decodes that a source names ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_INLINEDECODE_FINDSCHEMES_H
#define QVIEW_LIB_TARGET_INLINEDECODE_FINDSCHEMES_H

#include "QView/Dialect/IR/QViewTypes.h"
#include "llvm/Support/SourceMgr.h"

namespace qview {

struct FoundScheme {
  /// Of its alias, without the sigil. Empty if it has none.
  std::string name;
  SchemeAttr scheme;
  KnownScaleAttr knownScale;
  mlir::Location loc;
};

/// Parses the source, and gives every alias of a scheme, and then the decodes
/// that its views need beyond those. Refuses what a decode alone cannot stand
/// for.
llvm::FailureOr<llvm::SmallVector<FoundScheme>>
findSchemes(const llvm::SourceMgr &sources, mlir::MLIRContext &context);

} // namespace qview

#endif // QVIEW_LIB_TARGET_INLINEDECODE_FINDSCHEMES_H
