//===- Call.h - Arguments, matched with a signature -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_CALL_H
#define QVIEW_LIB_RUNTIME_CALL_H

#include "QView/Runtime/Buffer.h"
#include "QView/Runtime/Manifest.h"

namespace qview::runtime {

class Call {
public:
  explicit Call(const Signature &signature) : signature(signature) {}

  /// Refuses arguments that do not fit the signature or its assumptions.
  llvm::Error bind(llvm::ArrayRef<QViewArgument> arguments);

  llvm::Expected<int64_t> evaluate(const Expression &expression) const;
  llvm::Error evaluate(llvm::ArrayRef<Expression> expressions,
                       llvm::MutableArrayRef<int64_t> results) const;
  /// The first assumption that does not hold, or null.
  llvm::Expected<const Assumption *>
  findBroken(llvm::ArrayRef<Assumption> assumptions) const;
  /// The rule, and the values that it looked at.
  std::string explain(const Assumption &assumption) const;

  /// A scalar argument, or a view's known scale.
  double realOf(unsigned argument) const { return values[argument].real; }

  const Signature &signature;
  /// A kernel's sizes. Its assumptions may use them, so set them before `bind`.
  Dim3 grid = {};
  Dim3 block = {};
  llvm::ArrayRef<QViewArgument> arguments;
  /// One for each of the signature's.
  llvm::SmallVector<Buffer, 8> buffers;

private:
  struct Value {
    llvm::ArrayRef<int64_t> shape;
    int64_t integer = 0;
    double real = 0;
  };

  llvm::Error bindArgument(unsigned index);
  llvm::Error bindBuffer(const BufferSpec &spec, Buffer &buffer) const;
  llvm::Error checkLayout(const BufferSpec &spec, Buffer &buffer) const;
  llvm::Error checkOverlaps() const;

  llvm::SmallVector<Value, 8> values;
};

/// Such as "an array".
llvm::StringRef describeKind(QViewArgumentKind kind);

/// Refuses a CUDA address that is not aligned. Host memory can be staged.
llvm::Error checkAlignment(const Buffer &buffer);

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_CALL_H
