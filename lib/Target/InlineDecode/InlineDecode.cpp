//===- InlineDecode.cpp - A scheme's text in, inline PTX out --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Target/InlineDecode.h"

#include "../Diagnostics.h"
#include "DecodeKernel.h"
#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace qview;

static FailureOr<DecodeSignature> parse(const InlineDecodeRequest &request,
                                        Location loc) {
  MLIRContext *context = loc.getContext();
  Attribute attr = parseAttribute(request.scheme, context);
  Type result = parseType(request.result, context);
  if (!attr || !result)
    return failure();
  auto scheme = dyn_cast<SchemeAttr>(attr);
  if (!scheme)
    return emitError(loc) << "expected a #qview.scheme, got " << attr;
  if (!isa<Float16Type, BFloat16Type, Float32Type>(result))
    return emitError(loc) << "expected a result of f16, bf16 or f32, got "
                          << result << "; decode to f32, and convert that";
  if (request.lanes < 2 || request.lanes > maxLanes || request.lanes % 2 != 0)
    return emitError(loc) << "expected an even number of lanes from 2 to "
                          << maxLanes << ", got " << request.lanes;
  if (request.runs < 1 || request.lanes % request.runs != 0)
    return emitError(loc) << "expected a number of runs that divides the "
                          << request.lanes << " lanes, got " << request.runs;
  return DecodeSignature{scheme,
                         KnownScaleAttr::get(context, KnownScale::None, {}),
                         result, request.lanes, request.runs};
}

static FailureOr<InlineDecode> serve(const InlineDecodeRequest &request,
                                     Location loc) {
  const Chip *chip = findChipForDecodes(request.sm);
  if (!chip)
    return emitError(loc) << "QView has no decode for sm_" << request.sm
                          << "; compile for " << allChips().front().name
                          << " or later, or lower to upstream's ops with "
                             "--qview-to-linalg";
  FailureOr<DecodeSignature> signature = parse(request, loc);
  if (failed(signature))
    return failure();
  return emitInlineDecode(loc, *signature, {.chip = std::string(chip->name)});
}

CompileResult qview::compileInlineDecode(const InlineDecodeRequest &request,
                                         InlineDecode &decode) {
  return collectDiagnostics(request.scheme, "<scheme>",
                            [&](const llvm::SourceMgr &, MLIRContext &context) {
                              FailureOr<InlineDecode> served =
                                  serve(request, UnknownLoc::get(&context));
                              decode = served.value_or(InlineDecode());
                              return LogicalResult(served);
                            });
}
