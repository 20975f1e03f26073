//===- QuantizeKernels.cpp - Kernels that quantize a tensor ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"
#include "QView/Dialect/Transforms/ScaleRules.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace qview;

/// The largest block that one thread takes: in registers, or else in a loop.
static constexpr int64_t maxFusedBlock = 128;
static constexpr int64_t maxSerialBlock = 64;
static constexpr int64_t elementsPerGlobalBlock = 64 * generatedThreads;

static Value toF32(IndexBuilder &b, Value x) {
  auto vector = dyn_cast<VectorType>(x.getType());
  return b.createOrFold<ConvertOp>(
      vector ? Type(vector.clone(b.getF32Type())) : b.getF32Type(), x);
}

static Value reduceOverBlock(IndexBuilder &b, Value x,
                             gpu::AllReduceOperation op) {
  return gpu::AllReduceOp::create(b, x,
                                  b.getAttr<gpu::AllReduceOperationAttr>(op),
                                  /*uniform=*/true);
}

/// The least and the greatest of what `body` gives, over a loop. NaN is both.
static std::pair<Value, Value> findRange(IndexBuilder &b, Value from, Value to,
                                         int64_t step,
                                         function_ref<Value(Value)> body) {
  auto loop =
      scf::ForOp::create(b, from, to, b.index(step),
                         ValueRange{b.real(INFINITY), b.real(-INFINITY)});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  Value x = body(loop.getInductionVar());
  Value low = arith::MinimumFOp::create(b, loop.getRegionIterArg(0), x);
  Value high = arith::MaximumFOp::create(b, loop.getRegionIterArg(1), x);
  scf::YieldOp::create(b, ValueRange{low, high});
  return {loop.getResult(0), loop.getResult(1)};
}

static Value readRun(IndexBuilder &b, Value array, ValueRange position,
                     int64_t width) {
  auto type = cast<MemRefType>(array.getType());
  Value view = MakeViewOp::create(
      b, b.getType<ViewType>(type, ArrayRef<LayoutAttrInterface>(), false, 0),
      array);
  return ReadOp::create(b, VectorType::get(width, type.getElementType()), view,
                        position);
}

namespace {
/// Every kernel takes the input and the view.
class Quantizer {
public:
  Quantizer(QuantizeOp op, KernelLibrary &library)
      : op(op), type(op.getView().getType()), host(op.getLoc(), op),
        library(library),
        isContiguous(op.getInput().getType().getLayout().isIdentity()) {}

  void expand();

private:
  using Body = function_ref<void(IndexBuilder &, Value input, Value view)>;

  void launch(StringRef suffix, Value blocks, Body body,
              int64_t threads = generatedThreads);
  void chooseGlobalScale();
  void chooseScales();
  /// The extent of blocks that lie in rows and fit a thread's registers, or 0.
  int64_t getFusedBlock() const;
  void writeWholeRuns(int64_t run, bool choosesScales);
  void writeAnyRuns();
  void write(IndexBuilder &b, Value lanes, Value view, ValueRange position);

  QuantizeOp op;
  QuantizedViewType type;
  IndexBuilder host;
  KernelLibrary &library;
  bool isContiguous;
};
} // namespace

void Quantizer::launch(StringRef suffix, Value blocks, Body body,
                       int64_t threads) {
  library.launch(
      host, suffix, blocks, {op.getInput(), op.getView()},
      [&](IndexBuilder &b, gpu::GPUFuncOp kernel) {
        body(b, kernel.getArgument(0), kernel.getArgument(1));
      },
      threads);
}

/// The global scale's place, as an element of that type.
static Value getGlobalCell(IndexBuilder &b, Value view, Type element) {
  Value bytes = getBytes(b, view, ViewPart::Global);
  return memref::ViewOp::create(b, MemRefType::get({}, element), bytes,
                                b.index(int64_t{0}), ValueRange());
}

/// The largest finite magnitude gathers in the global scale's own place.
void Quantizer::chooseGlobalScale() {
  SchemeAttr scheme = type.getScheme();
  bool isNarrow = needsLargestMagnitude(scheme);
  Value one = host.index(1);
  auto reset = [&](IndexBuilder &b, Value, Value view) {
    memref::StoreOp::create(b, b.real(isNarrow ? 0 : 1),
                            getGlobalCell(b, view, b.getF32Type()));
  };
  launch("reset", one, reset, /*threads=*/1);
  if (!isNarrow)
    return;

  auto findLargest = [&](IndexBuilder &b, Value input, Value view) {
    SmallVector<Value> extents = getExtents(b, view);
    Value elements = b.product(extents);
    if (isContiguous) {
      input = flatten(b, input, elements);
      extents = {elements};
    }
    Value thread = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
    Value start =
        b.mul(gpu::BlockIdOp::create(b, gpu::Dimension::x).getResult(),
              elementsPerGlobalBlock);
    auto magnitudeAt = [&](Value element) -> Value {
      return getFiniteMagnitude(
          b, toF32(b, memref::LoadOp::create(b, input,
                                             b.unravel(element, extents))));
    };
    Value end = b.min(b.add(start, elementsPerGlobalBlock), elements);
    Value largest = reduceOverBlock(
        b,
        findRange(b, b.add(start, thread), end, generatedThreads, magnitudeAt)
            .second,
        gpu::AllReduceOperation::MAXIMUMF);
    // Floats that are not negative are ordered as their bits are.
    b.when(b.equal(thread, int64_t{0}), [&] {
      memref::AtomicRMWOp::create(
          b, arith::AtomicRMWKind::maxs,
          arith::BitcastOp::create(b, b.getI32Type(), largest),
          getGlobalCell(b, view, b.getI32Type()), ValueRange());
    });
  };
  launch("largest",
         host.ceilDiv(host.product(getExtents(host, op.getView())),
                      elementsPerGlobalBlock),
         findLargest);

  auto finish = [&](IndexBuilder &b, Value, Value view) {
    Value cell = getGlobalCell(b, view, b.getF32Type());
    Value largest = memref::LoadOp::create(b, cell);
    memref::StoreOp::create(b, qview::chooseGlobalScale(b, scheme, largest),
                            cell);
  };
  launch("global", one, finish, /*threads=*/1);
}

/// A thread takes each small block, and a whole block of threads each other
/// one.
void Quantizer::chooseScales() {
  uint64_t elements = 1;
  for (unsigned axis = 0; axis < type.getRank(); ++axis)
    elements =
        llvm::SaturatingMultiply<uint64_t>(elements, type.getBlockExtent(axis));
  bool isSerial = elements <= maxSerialBlock;
  auto countBlocks = [&](IndexBuilder &b, Value view) {
    SmallVector<Value> counts = getExtents(b, view);
    for (auto [axis, count] : llvm::enumerate(counts)) {
      int64_t block = type.getBlockExtent(axis);
      count = ShapedType::isDynamic(block) ? b.min(count, 1)
                                           : b.ceilDiv(count, block);
    }
    return counts;
  };

  auto chooseScale = [&](IndexBuilder &b, Value input, Value view,
                         Value number) {
    SmallVector<Value> corner = b.unravel(number, countBlocks(b, view));
    SmallVector<Value> sizes = getExtents(b, view);
    for (auto [axis, first, size] : llvm::enumerate(corner, sizes)) {
      int64_t block = type.getBlockExtent(axis);
      first = b.mul(first, ShapedType::isDynamic(block) ? 0 : block);
      if (ShapedType::isStatic(block))
        size = block == 1 ? b.index(1) : b.min(b.sub(size, first), block);
    }
    Value thread = isSerial ? b.index(int64_t{0})
                            : gpu::ThreadIdOp::create(b, gpu::Dimension::x);
    auto [low, high] =
        findRange(b, thread, b.product(sizes), isSerial ? 1 : generatedThreads,
                  [&](Value element) {
                    SmallVector<Value> position = b.unravel(element, sizes);
                    for (auto [coordinate, first] : llvm::zip(position, corner))
                      coordinate = b.add(coordinate, first);
                    return toF32(b, memref::LoadOp::create(b, input, position));
                  });
    if (!isSerial) {
      low = reduceOverBlock(b, low, gpu::AllReduceOperation::MINIMUMF);
      high = reduceOverBlock(b, high, gpu::AllReduceOperation::MAXIMUMF);
    }
    b.when(b.equal(thread, int64_t{0}),
           [&] { WriteScaleOp::create(b, view, corner, low, high); });
  };
  Value count = host.product(countBlocks(host, op.getView()));
  launch("scales", isSerial ? host.ceilDiv(count, generatedThreads) : count,
         [&](IndexBuilder &b, Value input, Value view) {
           if (!isSerial)
             return chooseScale(b, input, view,
                                gpu::BlockIdOp::create(b, gpu::Dimension::x));
           forEachThread(b, b.product(countBlocks(b, view)), [&](Value number) {
             chooseScale(b, input, view, number);
           });
         });
}

int64_t Quantizer::getFusedBlock() const {
  int64_t block = type.getBlockExtent(type.getRank() - 1);
  // Another thread's atomic may be at work on the word of a packed zero point.
  bool sharesWords = llvm::any_of(
      ViewGeometry(type).getBuffers().drop_front(),
      [](const ViewBuffer &buffer) { return buffer.sharesBytes(); });
  return blocksLieInRows(type) && !sharesWords && block >= 1 &&
                 block <= maxFusedBlock
             ? block
             : 0;
}

void Quantizer::write(IndexBuilder &b, Value lanes, Value view,
                      ValueRange position) {
  QuantizedWriteOp::create(b, lanes, view, position,
                           /*checked=*/ViewGeometry(type).mayHaveHoles());
}

void Quantizer::writeWholeRuns(int64_t run, bool choosesScales) {
  requireMultiple(host, getExtents(host, op.getView()).back(), run,
                  "the last extent");
  Value blocks =
      host.ceilDiv(countRuns(host, op.getView(), run), generatedThreads);
  launch("direct", blocks, [&](IndexBuilder &b, Value input, Value view) {
    view = refineView(b, view, run);
    Value runs = countRuns(b, view, run);
    input = flatten(b, input, b.mul(runs, run));
    forEachThread(b, runs, [&](Value number) {
      Value lanes = readRun(b, input, b.mul(number, run), run);
      SmallVector<Value> position = locateRun(b, view, run, number);
      if (choosesScales) {
        Value wide = toF32(b, lanes);
        Value low = vector::ReductionOp::create(
            b, vector::CombiningKind::MINIMUMF, wide);
        Value high = vector::ReductionOp::create(
            b, vector::CombiningKind::MAXIMUMF, wide);
        WriteScaleOp::create(b, view, position, low, high);
      }
      write(b, lanes, view, position);
    });
  });
}

void Quantizer::writeAnyRuns() {
  constexpr int64_t run = 8;
  Value blocks =
      host.ceilDiv(countRuns(host, op.getView(), run), generatedThreads);
  launch("general", blocks, [&](IndexBuilder &b, Value input, Value view) {
    forEachRun(b, view, run, [&](ValueRange position, int64_t width) {
      write(b, readRun(b, input, position, width), view, position);
    });
  });
}

void Quantizer::expand() {
  requireShape(host, op.getView(), op.getInput(), "input");
  bool choosesScales = !op.getKeepScales();
  if (choosesScales && type.loadsGlobalScale())
    chooseGlobalScale();
  int64_t fusedBlock = choosesScales ? getFusedBlock() : 0;
  if (choosesScales && !fusedBlock)
    chooseScales();

  // Sixteen codes of any width fill whole words.
  int64_t run = fusedBlock ? fusedBlock : 16, columns = type.getShape().back();
  SmallVector<StringRef> names = {"general"};
  if (isContiguous && (ShapedType::isDynamic(columns) || columns % run == 0))
    names.insert(names.begin(), "direct");
  auto variants =
      VariantsOp::create(host, host.getStrArrayAttr(names), names.size());
  if (names.size() > 1) {
    host.createBlock(&variants.getVariants().front());
    writeWholeRuns(run, fusedBlock != 0);
  }
  host.createBlock(&variants.getVariants().back());
  if (fusedBlock)
    chooseScales();
  writeAnyRuns();
  op.erase();
}

void qview::expandQuantize(QuantizeOp op, KernelLibrary &library) {
  Quantizer(op, library).expand();
}
