//===- DecodeKernel.h - One decode, compiled alone --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_INLINEDECODE_DECODEKERNEL_H
#define QVIEW_LIB_TARGET_INLINEDECODE_DECODEKERNEL_H

#include "QView/Chip/Chip.h"
#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Target/InlineDecode.h"

namespace qview {

struct DecodeSignature {
  SchemeAttr scheme;
  KnownScaleAttr knownScale;
  mlir::Type result;
  int64_t lanes, runs;
};

/// Takes a kernel that holds only this decode through the pipeline, and cuts
/// its body out of the PTX.
llvm::FailureOr<InlineDecode> emitInlineDecode(mlir::Location loc,
                                               const DecodeSignature &signature,
                                               const CompileOptions &options);

/// The latest chip whose decodes run on `sm`. Null if there is none.
const Chip *findChipForDecodes(unsigned sm);

} // namespace qview

#endif // QVIEW_LIB_TARGET_INLINEDECODE_DECODEKERNEL_H
