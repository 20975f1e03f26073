//===- UnwrapPacked.cpp - Packed codes become words -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/IR/QViewTypes.h"
#include "QView/Dialect/Transforms/Passes.h"
#include "QView/Dialect/Transforms/TypeExpansion.h"

namespace qview {
#define GEN_PASS_DEF_UNWRAPPACKEDPASS
#include "QView/Dialect/Transforms/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

namespace {
struct UnwrapPackedPass : qview::impl::UnwrapPackedPassBase<UnwrapPackedPass> {
  void runOnOperation() override {
    ExpandingTypeConverter converter;
    converter.addConversion(
        [](PackedType type) -> Type { return type.getWordsType(); });
    ConversionTarget target(getContext());
    if (failed(applyTypeExpansion(getOperation(), converter, target,
                                  RewritePatternSet(&getContext()))))
      signalPassFailure();
  }
};
} // namespace
