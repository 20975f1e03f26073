//===- FindSchemes.cpp - The decodes that a source names ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FindSchemes.h"

#include "QView/Dialect/IR/QViewOps.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/IR/AsmState.h"

using namespace mlir;
using namespace qview;

static constexpr StringLiteral kExample =
    "'#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>'";

namespace {
struct Finder {
  /// Adds the decode unless it is there already.
  void add(StringRef name, SchemeAttr scheme, KnownScaleAttr known,
           Location loc);
  LogicalResult addView(StringRef name, QuantizedViewType view, Location loc);
  LogicalResult addUses(Operation *op);

  KnownScaleAttr nothingKnown;
  SmallVector<FoundScheme> found = {};
};
} // namespace

void Finder::add(StringRef name, SchemeAttr scheme, KnownScaleAttr known,
                 Location loc) {
  // The global scale is an argument whether or not a view holds it.
  if (known.getKind() == KnownScale::Global && !known.getConstant())
    known = nothingKnown;
  if (llvm::none_of(found, [&](const FoundScheme &other) {
        return other.scheme == scheme && other.knownScale == known;
      }))
    found.push_back({name.str(), scheme, known, loc});
}

LogicalResult Finder::addView(StringRef name, QuantizedViewType view,
                              Location loc) {
  if (!view.isDense())
    return emitError(loc)
           << "a CUDA header decodes densely packed words, but " << view
           << " has a layout; give it the scheme alone, or read the view in a "
              "kernel and use --emit=ptx";
  if (Type result = view.getResultType(); result.isTF32() || result.isF64())
    return emitError(loc) << "a CUDA header gives f16, bf16 and f32, not "
                          << result << "; use f32, and convert that";
  add(name, view.getScheme(), view.getKnownScale(), loc);
  return success();
}

LogicalResult Finder::addUses(Operation *op) {
  if (isa<MatmulOp, TensorMatmulOp, QuantizeOp, TensorQuantizeOp, RepackOp,
          QuantizedWriteOp, EncodeOp>(op))
    return op->emitOpError(
        "has no form in a CUDA header, which only decodes; give it the scheme "
        "alone, or compile the op with --qview-pipeline --emit=ptx");
  // Skipping leaves out the schemes inside views and other schemes.
  AttrTypeWalker walker;
  walker.addWalk([&](QuantizedViewType view) {
    return failed(addView("", view, op->getLoc())) ? WalkResult::interrupt()
                                                   : WalkResult::skip();
  });
  walker.addWalk([&](SchemeAttr scheme) {
    add("", scheme, nothingKnown, op->getLoc());
    return WalkResult::skip();
  });
  SmallVector<Type> types(op->getResultTypes());
  for (Region &region : op->getRegions())
    llvm::append_range(types, region.getArgumentTypes());
  auto refuses = [&](auto element) {
    return walker.walk<WalkOrder::PreOrder>(element).wasInterrupted();
  };
  return failure(refuses(op->getAttrDictionary()) ||
                 llvm::any_of(types, refuses));
}

FailureOr<SmallVector<FoundScheme>>
qview::findSchemes(const llvm::SourceMgr &sources, MLIRContext &context) {
  StringRef file =
      sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier();
  // Only the parser's state keeps the aliases.
  AsmParserState state;
  Block block;
  if (failed(parseAsmSourceFile(sources, &block, &context, &state))) {
    emitRemark(UnknownLoc::get(&context))
        << "a header's input is MLIR, which may be one line such as "
        << kExample;
    return failure();
  }
  auto locate = [&](SMRange range) {
    auto [line, column] = sources.getLineAndColumn(range.Start);
    return FileLineColLoc::get(&context, file, line, column);
  };

  context.loadDialect<QViewDialect>();
  Finder finder{KnownScaleAttr::get(&context, KnownScale::None, {})};
  for (const auto &alias : state.getAttributeAliasDefs())
    if (auto scheme = dyn_cast_if_present<SchemeAttr>(alias.value))
      finder.found.push_back({alias.name.str(), scheme, finder.nothingKnown,
                              locate(alias.definition.loc)});
  for (const auto &alias : state.getTypeAliasDefs())
    if (auto view = dyn_cast_if_present<QuantizedViewType>(alias.value))
      if (failed(
              finder.addView(alias.name, view, locate(alias.definition.loc))))
        return failure();
  if (block
          .walk([&](Operation *op) -> WalkResult { return finder.addUses(op); })
          .wasInterrupted())
    return failure();

  if (finder.found.empty())
    return emitError(FileLineColLoc::get(&context, file, 1, 1))
           << "there is no scheme to write a header for; give a file that is "
              "not lowered yet, with a line such as "
           << kExample;
  return std::move(finder.found);
}
