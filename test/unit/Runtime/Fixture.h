//===- Fixture.h - Hand-written kernels, and arguments for them -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TEST_UNIT_RUNTIME_FIXTURE_H
#define QVIEW_TEST_UNIT_RUNTIME_FIXTURE_H

#include "QView/Runtime/Error.h"
#include "QView/Runtime/Module.h"

#include "llvm/Support/MemoryBuffer.h"

#include <gmock/gmock.h>

#include <numeric>

namespace qview::runtime::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

/// What the Fixture's calls return when they succeed.
inline const std::string ok;

inline std::string readInput(const std::string &name) {
  return (*llvm::MemoryBuffer::getFile(QVIEW_TEST_INPUTS "/" + name))
      ->getBuffer()
      .str();
}

/// A window on words that the caller owns.
struct Words {
  Words(void *data, std::vector<int64_t> extents,
        std::vector<int64_t> steps = {}, const char *element = "si32")
      : shape(std::move(extents)), strides(std::move(steps)) {
    buffer.data = data;
    buffer.element = element;
    buffer.rank = shape.size();
    buffer.shape = shape.data();
    buffer.strides = strides.empty() ? nullptr : strides.data();
  }
  Words(const Words &) = delete;

  operator QViewArgument() const {
    return {.kind = QViewArgumentBuffer, .buffer = &buffer};
  }

  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  QViewBuffer buffer = {};
};

inline QViewArgument integer(int64_t value) {
  return {.kind = QViewArgumentInteger, .integer = value};
}
inline QViewArgument real(double value) {
  return {.kind = QViewArgumentReal, .real = value};
}
inline QViewArgument pass(const QViewQuantized &tensor) {
  return {.kind = QViewArgumentQuantized, .quantized = &tensor};
}
inline QViewArgument pass(const QViewTensorMap &map) {
  return {.kind = QViewArgumentTensorMap, .tensorMap = &map};
}

class Fixture : public testing::Test {
protected:
  Fixture() {
    std::iota(in.begin(), in.end(), 0);
    out.fill(-1);
    use("sim");
  }

  void use(llvm::StringRef device) {
    options.device = wrap(llvm::cantFail(Device::get(device)));
  }

  /// Each returns the error's message, or `ok`.
  std::string call(llvm::StringRef name,
                   llvm::ArrayRef<QViewArgument> arguments) {
    trace = {};
    return toString(module->launch(name, arguments, options, &trace));
  }
  std::string launch(llvm::StringRef name,
                     llvm::ArrayRef<QViewArgument> arguments,
                     int64_t threads = 1) {
    setSizes(threads);
    return call(name, arguments);
  }
  std::string launchRaw(llvm::StringRef name,
                        llvm::ArrayRef<QViewArgument> arguments,
                        int64_t threads = 1) {
    setSizes(threads);
    return toString(module->launchRaw(name, arguments, options, nullptr));
  }
  void setSizes(int64_t threads) {
    llvm::copy(Dim3{1, 1, 1}, options.grid);
    llvm::copy(Dim3{threads, 1, 1}, options.block);
  }

  std::vector<int32_t> firstOut(size_t count) const {
    return {out.begin(), out.begin() + count};
  }

  std::unique_ptr<Module> module = llvm::cantFail(
      Module::create(readInput("kernels.ptx"), readInput("manifest.json")));
  QViewLaunchOptions options = {};
  Trace trace;
  alignas(16) std::array<int32_t, 128> in;
  alignas(16) std::array<int32_t, 128> out;
};

/// A 2 x 40 NVFP4 tensor, as `inspect` and `scalars` take it.
struct Nvfp4 {
  alignas(16) std::array<uint8_t, 40> codes = {1, 2, 3, 4};
  std::array<uint8_t, 6> scaleBytes = {56};
  float globalScale = 1.5f;
  Words values{codes.data(), {2, 20}, {}, "ui8"};
  Words scales{scaleBytes.data(), {2, 3}, {}, "ui8"};
  Words global{&globalScale, {}, {}, "f32"};
  std::array<int64_t, 2> shape = {2, 40};
  std::array<int64_t, 2> block = {1, 16};
  QViewQuantized tensor = {2,
                           shape.data(),
                           "f4E2M1FN",
                           "f8E4M3FN",
                           block.data(),
                           QViewGlobalMultiplies,
                           &values.buffer,
                           &scales.buffer,
                           &global.buffer,
                           nullptr,
                           nullptr,
                           0,
                           nullptr,
                           nullptr,
                           nullptr,
                           nullptr,
                           nullptr,
                           0,
                           {}};
};

} // namespace qview::runtime::test

#endif // QVIEW_TEST_UNIT_RUNTIME_FIXTURE_H
