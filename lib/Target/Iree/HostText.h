//===- HostText.h - Integer arithmetic as MLIR text -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// IREE is built on another MLIR, so what it reads is written as text.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_IREE_HOSTTEXT_H
#define QVIEW_LIB_TARGET_IREE_HOSTTEXT_H

#include "QView/Runtime/Manifest.h"
#include "mlir/IR/MLIRContext.h"

#include <map>

namespace qview::iree {

/// Any name as a reference to a symbol, and any bytes as a string.
std::string spellSymbol(mlir::MLIRContext *context, llvm::StringRef name);
std::string spellString(llvm::StringRef bytes);

/// The body of a function. A value is its name, and an i64 unless a function
/// says otherwise. As in the manifest, a truth is 0 or 1.
class HostText {
public:
  /// The name of each op that has been written and may be used again.
  using Scope = std::map<std::string, std::string>;

  void line(const std::string &op);
  std::string newName();
  /// Writes an op without effects, unless it is already in scope.
  std::string compute(const std::string &op);
  /// Starts a region, and gives what `leave` needs to end it.
  Scope enter();
  void leave(Scope outside);

  std::string constant(int64_t number);
  std::optional<int64_t> getConstant(const std::string &value) const;
  std::string apply(runtime::Expression::Op op, const std::string &a,
                    const std::string &b);
  /// An integer keeps its value, and an f32 gives its bits.
  std::string toI64(const std::string &value, const std::string &type);
  std::string toIndex(const std::string &value);
  /// An i1.
  std::string toCondition(const std::string &truth);
  /// An i32: the low half for 0, and the high one for 1.
  std::string getHalf(const std::string &value, unsigned half);
  void require(const std::string &truth, const std::string &message);

  const std::string &str() const { return text; }

  /// The first requirement that no call can meet.
  std::string impossible;

private:
  std::string text;
  unsigned depth = 1, names = 0;
  Scope scope;
  std::map<std::string, int64_t> constants;
};

} // namespace qview::iree

#endif // QVIEW_LIB_TARGET_IREE_HOSTTEXT_H
