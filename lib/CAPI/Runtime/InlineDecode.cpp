//===- InlineDecode.cpp - A decode as inline PTX --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView-c/InlineDecode.h"

#include "Handles.h"
#include "QView/Target/InlineDecode.h"

using namespace qview;

struct QViewInlineDecode : InlineDecode {};

QViewError *qviewInlineDecodeCreate(const char *scheme, const char *result,
                                    int64_t lanes, int64_t runs, uint32_t sm,
                                    QViewInlineDecode **decode) {
  auto body = [&]() -> QViewError * {
    auto made = std::make_unique<QViewInlineDecode>();
    CompileResult outcome =
        compileInlineDecode({scheme, result, lanes, runs, sm}, *made);
    if (!outcome.errors.empty())
      return capi::wrap(outcome);
    *decode = made.release();
    return nullptr;
  };
  return capi::guard(
      QViewErrorCompile,
      {{"scheme", scheme}, {"result", result}, capi::output("decode", decode)},
      [&] { return capi::isolate(std::string(scheme) + result, body); });
}

const char *qviewInlineDecodeGetPtx(const QViewInlineDecode *decode) {
  return decode ? decode->ptx.c_str() : "";
}

int64_t qviewInlineDecodeGetNumResults(const QViewInlineDecode *decode) {
  return decode ? decode->resultRegisters : 0;
}

size_t qviewInlineDecodeGetNumInputs(const QViewInlineDecode *decode) {
  return decode ? decode->inputs.size() : 0;
}

QViewDecodeInput qviewInlineDecodeGetInput(const QViewInlineDecode *decode,
                                           size_t index) {
  if (index >= qviewInlineDecodeGetNumInputs(decode))
    return {"", "", 0};
  const InlineDecode::Input &input = decode->inputs[index];
  return {input.name.c_str(), input.type.c_str(), input.registers};
}

void qviewInlineDecodeDestroy(QViewInlineDecode *decode) { delete decode; }

const char *qviewGetCompilerDigest(void) {
  static const std::string digest = digestText("", "", {});
  return digest.c_str();
}
