//===- Structures.cpp - Checks on what C callers fill in ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Structures.h"

#include "Handles.h"
#include "QView/Runtime/Error.h"

#include <bit>

using namespace qview;
using capi::require;
using llvm::Error;
using runtime::about;
using runtime::refuse;

/// NumPy's limit. More is taken for a field that was never set.
static constexpr size_t maxRank = 64;

/// C lets an enum hold any number, and C++ does not.
template <typename Enum>
static Error checkEnum(const char *name, const Enum &value, Enum last) {
  if (auto number = std::bit_cast<unsigned>(value); number > unsigned(last))
    return refuse("expected a value of {0}, got {1}", name, number);
  return Error::success();
}

/// A program that was built for a later version may have set a field there.
static Error checkReserved(const char *name, llvm::ArrayRef<uint64_t> words) {
  if (llvm::all_of(words, [](uint64_t word) { return word == 0; }))
    return Error::success();
  return refuse("expected zeros in the reserved part of a {0}; clear it, or "
                "upgrade QView if the program needs a later one",
                name);
}

static Error checkShape(size_t rank, const int64_t *shape) {
  if (rank > maxRank)
    return refuse("expected a rank of at most {0}, got {1}", maxRank, rank);
  return require({{"shape", shape, rank > 0}});
}

static Error checkBuffer(const QViewBuffer &buffer) {
  if (Error error = checkReserved("QViewBuffer", buffer.reserved))
    return error;
  if (Error error = require({{"element", buffer.element}}))
    return error;
  if (Error error = checkShape(buffer.rank, buffer.shape))
    return error;
  return checkEnum("QViewMemory", buffer.memory, QViewMemoryCuda);
}

static Error checkPart(const char *name, const QViewBuffer *buffer) {
  if (buffer)
    if (Error error = checkBuffer(*buffer))
      return about(name, std::move(error));
  return Error::success();
}

static Error checkTensor(const QViewQuantized &tensor, bool isInner = false) {
  if (Error error = checkReserved("QViewQuantized", tensor.reserved))
    return error;
  if (Error error = checkShape(tensor.rank, tensor.shape))
    return error;
  if (Error error =
          require({{"block", tensor.block, tensor.rank > 0},
                   {"layouts", tensor.layouts, tensor.numLayouts > 0}}))
    return error;
  if (Error error =
          checkEnum("QViewGlobalLevel", tensor.globalLevel, QViewGlobalDivides))
    return error;
  for (auto [name, buffer] :
       {std::pair("values", tensor.values), std::pair("scales", tensor.scales),
        std::pair("globalScale", tensor.globalScale),
        std::pair("zeros", tensor.zeros), std::pair("offsets", tensor.offsets)})
    if (Error error = checkPart(name, buffer))
      return error;
  for (const QViewLayout &layout :
       llvm::ArrayRef(tensor.layouts, tensor.numLayouts)) {
    if (Error error =
            require({{"kind", layout.kind},
                     {"numbers", layout.numbers, layout.numNumbers > 0}}))
      return about("a layout", std::move(error));
    if (Error error = checkPart("indices", layout.indices))
      return error;
  }
  if (!tensor.quantizedScales)
    return Error::success();
  if (isInner)
    return refuse("expected plain scales, since no scheme has a third level");
  if (Error error = checkTensor(*tensor.quantizedScales, /*isInner=*/true))
    return about("quantizedScales", std::move(error));
  return Error::success();
}

Error capi::checkWellFormed(const QViewCompileOptions *options) {
  return options ? checkReserved("QViewCompileOptions", options->reserved)
                 : Error::success();
}

Error capi::checkWellFormed(const QViewTensorMap &map) {
  if (Error error = checkReserved("QViewTensorMap", map.reserved))
    return error;
  if (map.im2col && map.buffer.rank > 2)
    if (Error error = require(
            {{"lower", map.im2col->lower}, {"upper", map.im2col->upper}}))
      return error;
  return checkBuffer(map.buffer);
}

Error capi::checkWellFormed(const QViewArgument &argument) {
  if (Error error =
          checkEnum("QViewArgumentKind", argument.kind, QViewArgumentBytes))
    return error;
  switch (argument.kind) {
  case QViewArgumentBuffer:
    return argument.buffer ? checkBuffer(*argument.buffer)
                           : require({{"buffer", nullptr}});
  case QViewArgumentQuantized:
    return argument.quantized ? checkTensor(*argument.quantized)
                              : require({{"quantized", nullptr}});
  case QViewArgumentTensorMap:
    return argument.tensorMap ? checkWellFormed(*argument.tensorMap)
                              : require({{"tensorMap", nullptr}});
  case QViewArgumentBytes:
    // The most that any driver takes for all of a kernel's parameters.
    if (constexpr size_t limit = 32764; argument.bytes.size > limit)
      return refuse("expected at most {0} bytes, got {1}", limit,
                    argument.bytes.size);
    return require({{"data", argument.bytes.data, argument.bytes.size > 0}});
  case QViewArgumentInteger:
  case QViewArgumentReal:
    break;
  }
  return Error::success();
}

Error capi::checkWellFormed(const QViewLaunchOptions &options) {
  if (Error error = checkReserved("QViewLaunchOptions", options.reserved))
    return error;
  if (Error error =
          checkReserved("QViewSimulatorOptions", options.simulator.reserved))
    return error;
  return checkEnum("QViewSchedule", options.simulator.schedule,
                   QViewScheduleRandom);
}
