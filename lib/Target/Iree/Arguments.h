//===- Arguments.h - A signature as IREE's tensors --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_TARGET_IREE_ARGUMENTS_H
#define QVIEW_LIB_TARGET_IREE_ARGUMENTS_H

#include "HostText.h"

namespace qview::iree {

struct Tensor {
  std::string name, type;
  /// The dynamic extents in braces, as IREE's ops take them.
  std::string extents = "";
  /// In i64.
  llvm::SmallVector<std::string> shape = {};
};

/// A truth, and the rule in words.
using Condition = std::pair<std::string, std::string>;

/// The parameters of a `util.func`, and what the manifest computes from them.
class Arguments {
public:
  Arguments(const runtime::Signature &signature, HostText &text);

  /// For a function that only launches `kernel`, whose block size is fixed.
  void addLaunchSizes(const runtime::KernelSpec &kernel);
  /// Asserts all that the signature asks for.
  void check();

  std::string evaluate(const runtime::Expression &expression);
  /// Of a parameter that is no pointer.
  std::string getBits(const runtime::ParameterSpec &parameter);
  /// Whether a tensor map may have this stride.
  Condition fitsCopies(const std::string &stride, llvm::StringRef element);

  /// Each with its name and type.
  llvm::ArrayRef<std::string> getParameters() const { return parameters; }
  /// One for each of the signature's buffers.
  llvm::ArrayRef<Tensor> getTensors() const { return tensors; }

private:
  void addArgument(unsigned index);
  void addTensor(const runtime::BufferSpec &buffer);
  std::string addIndex(const std::string &name);
  void checkTensor(const runtime::BufferSpec &buffer, const Tensor &tensor);
  std::string getStride(const Tensor &tensor, unsigned axis);

  const runtime::Signature &signature;
  HostText &text;
  llvm::SmallVector<std::string> parameters;
  std::vector<Tensor> tensors;
  /// The parameters that hold integers, in i64.
  std::map<std::string, std::string> numbers;
};

} // namespace qview::iree

#endif // QVIEW_LIB_TARGET_IREE_ARGUMENTS_H
