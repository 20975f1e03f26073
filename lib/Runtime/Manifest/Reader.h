//===- Reader.h - The parts of the manifest's reader ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_RUNTIME_MANIFEST_READER_H
#define QVIEW_LIB_RUNTIME_MANIFEST_READER_H

#include "JsonCursor.h"
#include "QView/Runtime/Manifest.h"

#include <map>

namespace qview::runtime {

Signature readSignature(const JsonCursor &json, bool isKernel);
MapSpec readMap(const JsonCursor &json);

/// Reads what refers to the arguments and buffers of a signature.
class ExpressionReader {
public:
  explicit ExpressionReader(const Signature &signature,
                            bool knowsSizes = false);

  Expression expression(const JsonCursor &json) const;
  std::vector<Expression> expressions(const JsonCursor &json,
                                      size_t count) const;
  std::vector<Assumption> assumptions(const JsonCursor &json) const;
  /// A position in `Signature::buffers`.
  std::optional<unsigned> findBuffer(const JsonCursor &argument,
                                     llvm::StringRef name) const;

  const Signature &signature;

private:
  /// Whether expressions may use the launch's grid and block.
  bool knowsSizes;
  std::map<std::pair<int64_t, llvm::StringRef>, unsigned> buffers;
};

} // namespace qview::runtime

#endif // QVIEW_LIB_RUNTIME_MANIFEST_READER_H
