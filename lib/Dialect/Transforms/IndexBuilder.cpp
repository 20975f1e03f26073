//===- IndexBuilder.cpp - Index arithmetic and branches -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Dialect/Transforms/IndexBuilder.h"

using namespace mlir;
using namespace qview;

void IndexBuilder::when(Value condition, Body then, Body otherwise) {
  auto branch =
      scf::IfOp::create(*this, condition, static_cast<bool>(otherwise));
  InsertionGuard guard(*this);
  setInsertionPoint(branch.thenYield());
  then();
  if (otherwise) {
    setInsertionPoint(branch.elseYield());
    otherwise();
  }
}

ValueRange IndexBuilder::choose(Value condition, Yielder then,
                                Yielder otherwise) {
  auto buildArm = [this](Yielder yielder) {
    return [this, yielder](OpBuilder &inner, Location) {
      InsertionGuard guard(*this);
      restoreInsertionPoint(inner.saveInsertionPoint());
      scf::YieldOp::create(*this, yielder());
    };
  };
  return scf::IfOp::create(*this, condition, buildArm(then),
                           buildArm(otherwise))
      .getResults();
}

void IndexBuilder::loop(Operand from, Operand to, Operand step,
                        function_ref<void(Value)> body) {
  Value lower = index(from), upper = index(to), stride = index(step);
  auto loop = scf::ForOp::create(*this, lower, upper, stride);
  InsertionGuard guard(*this);
  setInsertionPoint(loop.getBody()->getTerminator());
  body(loop.getInductionVar());
}
