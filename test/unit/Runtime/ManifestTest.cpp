//===- ManifestTest.cpp - Reading and evaluating manifests ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Call.h"
#include "Fixture.h"

#include "llvm/Support/JSON.h"

using namespace qview::runtime;
using namespace qview::runtime::test;

static std::string parseWith(const std::string &from, const std::string &to) {
  std::string json = readInput("manifest.json");
  json.replace(json.find(from), from.size(), to);
  return toString(Manifest::parse(json).takeError());
}

TEST(Manifest, SaysWhereItIsWrong) {
  EXPECT_THAT(parseWith("{", "["), StartsWith("the manifest is not JSON"));
  EXPECT_EQ(parseWith(R"("version": 1)", R"("version": 2)"),
            "the manifest has version 2, and this QView reads up to version 1; "
            "upgrade QView");
  EXPECT_EQ(parseWith(R"("version": 1)", R"("version": 0)"),
            "the manifest is wrong at .version: expected 1, got 0");
  EXPECT_EQ(parseWith(R"(["dim", 0, 0])", R"(["dim", 0, 1])"),
            "the manifest is wrong at .kernels[0].arguments[0].buffers[0]"
            ".shape[0][2]: expected a number from 0 and below 1");
  EXPECT_THAT(parseWith("ceildiv", "pow"), HasSubstr("does not know 'pow'"));
  EXPECT_THAT(parseWith(R"("kernel": "add")", R"("kernel": "sub")"),
              HasSubstr("no such kernel"));
  EXPECT_EQ(
      parseWith(R"("generated")", R"("other")"),
      "the manifest is wrong at .kernels[0].generated: expected true or false");
}

TEST(Manifest, LosesAByteOrderMarkAsItsPtxDoes) {
  std::string mark = "\xEF\xBB\xBF", json = readInput("manifest.json");
  auto module = cantFail(Module::create(mark + "// PTX", mark + json));
  EXPECT_EQ(module->getPtx(), "// PTX");
  EXPECT_EQ(module->getManifestJson(), json);
}

static void collect(llvm::json::Value &value,
                    std::vector<llvm::json::Value *> &values) {
  values.push_back(&value);
  if (auto *array = value.getAsArray())
    for (llvm::json::Value &item : *array)
      collect(item, values);
  if (auto *object = value.getAsObject())
    for (auto &field : *object)
      collect(field.second, values);
}

TEST(Manifest, RefusesAValueOfTheWrongTypeAnywhere) {
  llvm::json::Value document =
      cantFail(llvm::json::parse(readInput("manifest.json")));
  std::vector<llvm::json::Value *> values;
  collect(document, values);
  for (llvm::json::Value *value : values) {
    llvm::json::Value original = std::exchange(*value, llvm::json::Object());
    std::string text = llvm::formatv("{0}", document);
    EXPECT_NE(toString(Manifest::parse(text).takeError()), ok)
        << llvm::formatv("{0}", original).str();
    *value = std::move(original);
  }
}

static std::string evaluate(Expression::Op op, int64_t lhs, int64_t rhs) {
  Expression expression;
  expression.op = op;
  expression.operands.resize(2);
  expression.operands[0].constant = lhs;
  expression.operands[1].constant = rhs;
  Signature signature;
  llvm::Expected<int64_t> value = Call(signature).evaluate(expression);
  return value ? std::to_string(*value) : toString(value.takeError());
}

TEST(Expression, RoundsAsItsNamesSay) {
  using enum Expression::Op;
  for (auto [op, positive, negative] :
       {std::tuple(Add, 9, -5), std::tuple(Subtract, 5, -9),
        std::tuple(Multiply, 14, -14), std::tuple(FloorDiv, 3, -4),
        std::tuple(CeilDiv, 4, -3), std::tuple(Mod, 1, 1),
        std::tuple(Min, 2, -7), std::tuple(Max, 7, 2), std::tuple(Equal, 0, 0),
        std::tuple(NotEqual, 1, 1), std::tuple(Less, 0, 1),
        std::tuple(LessOrEqual, 0, 1)}) {
    EXPECT_EQ(evaluate(op, 7, 2), std::to_string(positive));
    EXPECT_EQ(evaluate(op, -7, 2), std::to_string(negative));
  }
  EXPECT_EQ(evaluate(Less, 2, 2), "0");
  EXPECT_EQ(evaluate(LessOrEqual, 2, 2), "1");
}

TEST(Expression, RefusesOverflowAndDivisionByZero) {
  using enum Expression::Op;
  EXPECT_THAT(evaluate(Add, INT64_MAX, 1), HasSubstr("overflows"));
  EXPECT_THAT(evaluate(Multiply, 1L << 32, 1L << 31), HasSubstr("overflows"));
  EXPECT_THAT(evaluate(FloorDiv, INT64_MIN, -1), HasSubstr("overflows"));
  EXPECT_THAT(evaluate(Mod, 1, 0), HasSubstr("divides by zero"));
}
