//===- InlineDecode.h - Decodes for other compilers' kernels ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TARGET_INLINEDECODE_H
#define QVIEW_TARGET_INLINEDECODE_H

#include "QView/Target/Compiler.h"

#include <cstdint>
#include <optional>

namespace qview {

/// A scheme's decode as the text of one inline-assembly statement. Its operands
/// are 32-bit registers: the results from `$0` on, halves in pairs, and then
/// the inputs. It writes no result before it has read every input.
struct InlineDecode {
  struct Input {
    /// "words", then those of "scales", "scale_scales", "scale_zeros",
    /// "scale_offsets", "global_scale", "whole_scale", "zeros" and "offsets"
    /// that the scheme has.
    std::string name;
    /// The MLIR type in each register's low bits. The other bits are ignored.
    std::string type;
    int64_t registers = 0;
  };

  std::string ptx;
  int64_t resultRegisters = 0;
  std::vector<Input> inputs;
};

struct InlineDecodeRequest {
  /// MLIR text: a `#qview.scheme`, and `f16`, `bf16` or `f32`.
  std::string_view scheme, result;
  /// The codes, and the equal runs of them that each have their own scale.
  int64_t lanes = 0, runs = 1;
  /// The compute capability that the host compiles for, times ten.
  unsigned sm = 0;
};

/// These two are thread safe, and use the `CompileResult` for diagnostics only.
CompileResult compileInlineDecode(const InlineDecodeRequest &request,
                                  InlineDecode &decode);

/// A header of `__device__` functions for the schemes in the MLIR `source`.
/// Without `options`, it serves every chip.
CompileResult compileCudaHeader(std::string_view source,
                                std::string_view sourceName,
                                const std::optional<CompileOptions> &options,
                                std::string &header);

} // namespace qview

#endif // QVIEW_TARGET_INLINEDECODE_H
