//===- HostValue.h - Values that the runtime works out ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_MANIFEST_HOSTVALUE_H
#define QVIEW_LIB_TARGET_MANIFEST_HOSTVALUE_H

#include "Expression.h"
#include "QView/Dialect/IR/QViewOps.h"

namespace qview {

/// A value that the runtime can work out from the arguments of a call.
struct HostValue {
  static HostValue ofArgument(mlir::Type type, unsigned argument);
  static HostValue ofInteger(const Expression &integer);

  /// Such as "argument 0", for messages.
  std::string getName() const;

  /// For a view, whose geometry this is.
  Expression evaluate(const ViewGeometry &geometry,
                      mlir::AffineExpr expr) const;
  std::vector<Expression>
  evaluate(const ViewGeometry &geometry,
           llvm::ArrayRef<mlir::AffineExpr> exprs) const;

  /// The argument that holds it, or whose memory it shares.
  unsigned argument = 0;
  /// Of an integer.
  std::optional<Expression> integer;
  /// Of a float constant.
  std::optional<uint64_t> floatBits;
  /// Of a tensor map that the plan encodes: its op, and at a launch its number.
  TensorMapCreateOp creation;
  unsigned tensorMap = 0;
  /// Of a memref, or the tensor of a map.
  std::vector<Expression> shape, strides;
  /// The host function chose the strides, so the runtime does not see them.
  bool hasOwnStrides = false;
  std::string buffer = "data";
  int64_t alignment = 1;
  /// In place of an argument: one of the function's workspaces.
  std::optional<unsigned> workspace;
  /// Of a view.
  std::vector<HostValue> fields;
};

/// What a caller states of a quantized view beside its scheme: the layout of
/// each buffer that is not dense, and then the chain.
struct StatedLayout {
  std::string kind;
  llvm::SmallVector<LayoutNumber> numbers;
  /// What the view's type calls its dynamic numbers.
  ViewField owner;
};

llvm::SmallVector<StatedLayout> getStatedLayouts(const ViewGeometry &geometry);

/// The name of the buffer that holds the indices of one layout of a chain.
std::string getIndicesName(unsigned stage);

std::vector<Expression> getDenseStrides(llvm::ArrayRef<Expression> shape);

/// Adds what `ofArgument` takes for granted.
void assumeArgument(mlir::Type type, unsigned argument,
                    Assumptions &assumptions);
/// Adds what the type alone promises of `value`.
void assumeType(mlir::Type type, const HostValue &value,
                Assumptions &assumptions);

} // namespace qview

#endif // QVIEW_LIB_TARGET_MANIFEST_HOSTVALUE_H
