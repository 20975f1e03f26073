//===- LowerMma.cpp - Products on the tensor cores ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Conversion/Passes.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/IndexBuilder.h"
#include "QView/Dialect/Transforms/MemRefPointers.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace qview {
#define GEN_PASS_DEF_LOWERMMAPASS
#include "QView/Conversion/Passes.h.inc"
} // namespace qview

using namespace mlir;
using namespace qview;

using Registers = SmallVector<Value>;

static Registers getElements(IndexBuilder &b, Value vector) {
  if (auto joined = vector.getDefiningOp<vector::FromElementsOp>())
    return joined.getElements();
  return vector::ToElementsOp::create(b, vector).getElements();
}

/// The pair that a decode took these two lanes from, or else a new one.
static Value findPair(IndexBuilder &b, Value low, Value high) {
  auto type = VectorType::get(2, low.getType());
  auto sourceOf = [&](Value lane, int64_t index) -> Value {
    auto cut = lane.getDefiningOp<vector::ExtractOp>();
    return cut && cut.getSourceVectorType() == type &&
                   cut.getStaticPosition() == ArrayRef(index)
               ? cut.getSource()
               : nullptr;
  };
  if (Value pair = sourceOf(low, 0); pair && pair == sourceOf(high, 1))
    return pair;
  return vector::FromElementsOp::create(b, type, ValueRange{low, high});
}

/// The words that hold one row of a fragment.
static Registers getWords(IndexBuilder &b, Value fragment, int64_t index) {
  Value row = b.createOrFold<vector::ExtractOp>(fragment, index);
  auto type = cast<VectorType>(row.getType());
  int64_t bytes = getStorageBytes(type.getElementType());
  if (bytes == 4) {
    if (type.getElementType().isF32())
      row = ConvertOp::create(b, type.clone(b.getTF32Type()), row);
    row = ConvertOp::create(b, type.clone(b.getF32Type()), row);
  } else if (auto joined = row.getDefiningOp<vector::FromElementsOp>()) {
    Registers words;
    for (ValueRange lanes = joined.getElements(); !lanes.empty();
         lanes = lanes.drop_front(2))
      words.push_back(b.createOrFold<LLVM::BitcastOp>(
          b.getI32Type(), findPair(b, lanes[0], lanes[1])));
    return words;
  }
  return getElements(
      b, b.createOrFold<vector::BitCastOp>(
             VectorType::get(type.getNumElements() * bytes / 4, b.getI32Type()),
             row));
}

static Type getStruct(ValueRange fields) {
  return LLVM::LLVMStructType::getLiteral(fields.front().getContext(),
                                          llvm::to_vector(fields.getTypes()));
}

static Registers getFields(IndexBuilder &b, Value record) {
  size_t count = cast<LLVM::LLVMStructType>(record.getType()).getBody().size();
  return llvm::map_to_vector(
      llvm::seq<int64_t>(count), [&](int64_t i) -> Value {
        return LLVM::ExtractValueOp::create(b, record, i);
      });
}

static void replaceWithSums(IndexBuilder &b, Operation *op, ValueRange sums) {
  Value result = op->getResult(0);
  result.replaceAllUsesWith(
      vector::FromElementsOp::create(b, result.getType(), sums));
  op->erase();
}

//===----------------------------------------------------------------------===//
// mma.sync
//===----------------------------------------------------------------------===//

static void lower(MmaOp op) {
  IndexBuilder b(op.getLoc(), op);
  Type element = op.getWeights().getType().getElementType();
  NVVM::MMATypes type = element.isF16()    ? NVVM::MMATypes::f16
                        : element.isBF16() ? NVVM::MMATypes::bf16
                                           : NVVM::MMATypes::tf32;
  auto getRows = [&](TypedValue<VectorType> fragment) {
    SmallVector<Registers> rows;
    for (int64_t row = 0; row < fragment.getType().getDimSize(0); ++row)
      for (Value &word : rows.emplace_back(getWords(b, fragment, row)))
        if (element.isF16())
          word = b.createOrFold<LLVM::BitcastOp>(VectorType::get(2, element),
                                                 word);
    return rows;
  };
  SmallVector<Registers> w = getRows(op.getWeights()),
                         x = getRows(op.getActivations());
  Registers sums = getElements(b, op.getSums());
  size_t pitch = 2 * x.size();
  int64_t depth = 32 / getStorageBytes(element);
  for (size_t k = 0; k < w.front().size(); k += 2)
    for (size_t row = 0; row < w.size(); row += 2)
      for (auto [tile, tokens] : llvm::enumerate(x)) {
        Value *upper = &sums[row * pitch + 2 * tile], *lower = upper + pitch;
        Registers before = {upper[0], upper[1], lower[0], lower[1]};
        Registers after = getFields(
            b, NVVM::MmaOp::create(
                   b, getStruct(before),
                   ValueRange{w[row][k], w[row + 1][k], w[row][k + 1],
                              w[row + 1][k + 1]},
                   ArrayRef(tokens).slice(k, 2), before,
                   ArrayRef<int64_t>{16, 8, depth}, /*b1Op=*/std::nullopt,
                   /*intOverflow=*/std::nullopt, std::array{type, type},
                   std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
        std::copy_n(after.begin(), 2, upper);
        std::copy_n(after.begin() + 2, 2, lower);
      }
  replaceWithSums(b, op, sums);
}

//===----------------------------------------------------------------------===//
// wgmma
//===----------------------------------------------------------------------===//

/// "{<prefix>first, ...}", of `count` registers.
static std::string listRegisters(StringRef prefix, size_t first, size_t count) {
  auto names = llvm::map_range(llvm::seq(first, first + count), [&](size_t i) {
    return (prefix + Twine(i)).str();
  });
  return "{" + llvm::join(names, ", ") + "}";
}

/// Upstream's op cannot take its first operand from registers. The text sees
/// the sums, then their old values, and then `inputs`.
static Registers updateSums(IndexBuilder &b, const Twine &text, ValueRange sums,
                            ValueRange inputs) {
  SmallVector<std::string> constraints(sums.size(), "=f");
  for (size_t i = 0; i < sums.size(); ++i)
    constraints.push_back(std::to_string(i));
  for (Type type : inputs.getTypes())
    constraints.push_back(type.isInteger(64) ? "l" : "r");
  constraints.push_back("~{memory}");
  Registers operands(sums);
  llvm::append_range(operands, inputs);
  return getFields(b, LLVM::InlineAsmOp::create(
                          b, getStruct(sums), operands, text.str(),
                          llvm::join(constraints, ","),
                          /*has_side_effects=*/true, /*is_align_stack=*/false,
                          LLVM::TailCallKind::None, /*asm_dialect=*/{},
                          /*operand_attrs=*/{})
                          .getRes());
}

/// For a tile of rows of 128 swizzled bytes.
static Value describe(IndexBuilder &b, Value tile) {
  // The fields count in 16 bytes: the address, and the step to eight rows on.
  constexpr int64_t fields =
      int64_t{1} << 16 | int64_t{8 * 128 / 16} << 32 | int64_t{1} << 62;
  Value address = b.toIndex(LLVM::PtrToIntOp::create(
      b, b.getI32Type(), getFirstElementPointer(b, tile)));
  return b.add(b.div(b.rem(address, 1 << 18), 16), fields);
}

static void lower(MmaStartOp op) {
  IndexBuilder b(op.getLoc(), op);
  Registers upper = getWords(b, op.getWeights(), 0),
            lower = getWords(b, op.getWeights(), 1), inputs;
  for (auto [first, second] : llvm::zip(upper, lower))
    inputs.append({first, second});
  size_t products = inputs.size() / 4;
  Value descriptor = describe(b, op.getTile());
  for (size_t i = 0; i < products; ++i)
    inputs.push_back(b.toInteger(b.add(descriptor, 2 * i), 64));

  // The instruction takes two sums of each row in turn.
  Registers elements = getElements(b, op.getSums()), sums;
  size_t count = elements.size();
  auto getElement = [&](size_t i) {
    return i / 2 % 2 * count / 2 + i / 4 * 2 + i % 2;
  };
  for (size_t i = 0; i < count; ++i)
    sums.push_back(elements[getElement(i)]);

  // One text, so that no operand is computed after the fence. The weights are
  // copied: where a loop carries them, ptxas otherwise writes to registers that
  // the products still read. It removes a `mov`, but cannot know that this
  // selector keeps each byte in its place.
  std::string text = llvm::formatv("{{\n\t.reg .b32 same, w<{0}>;\n"
                                   "\tmov.u32 same, %dynamic_smem_size;\n"
                                   "\tshr.u32 same, same, 24;\n"
                                   "\tor.b32 same, same, 0x3210;\n",
                                   4 * products);
  for (size_t i = 0; i < 4 * products; ++i)
    text +=
        llvm::formatv("\tprmt.b32 w{0}, ${1}, 0, same;\n", i, 2 * count + i);
  text += "\twgmma.fence.sync.aligned;\n";
  for (size_t i = 0; i < products; ++i)
    text += llvm::formatv(
        "\twgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {2}, {3}, ${4}, "
        "1, 1, 1, 0;\n",
        2 * count, op.getTile().getType().getElementType(),
        listRegisters("$", 0, count), listRegisters("w", 4 * i, 4),
        2 * count + 4 * products + i);
  sums = updateSums(b, text + "\twgmma.commit_group.sync.aligned;\n\t}", sums,
                    inputs);

  Operation *wait = *op->user_begin();
  b.setInsertionPoint(wait);
  sums = updateSums(b, "wgmma.wait_group.sync.aligned 0;", sums, {});
  for (size_t i = 0; i < count; ++i)
    elements[getElement(i)] = sums[i];
  replaceWithSums(b, wait, elements);
  op.erase();
}

namespace {
struct LowerMmaPass : qview::impl::LowerMmaPassBase<LowerMmaPass> {
  void runOnOperation() override {
    SmallVector<MmaStartOp> starts;
    getOperation()->walk([](MmaOp op) { lower(op); });
    getOperation()->walk([&](MmaStartOp op) { starts.push_back(op); });
    for (MmaStartOp op : starts)
      lower(op);
  }
};
} // namespace
