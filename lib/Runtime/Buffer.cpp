//===- Buffer.cpp - An array argument during a call -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView/Runtime/Buffer.h"

#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"

#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace qview::runtime;

std::string qview::runtime::formatList(ArrayRef<int64_t> values) {
  return formatv("[{0}]", make_range(values.begin(), values.end()));
}

std::string Buffer::name() const {
  if (!argument)
    return "a workspace";
  if (part.empty())
    return formatv("argument {0}", *argument);
  return formatv("argument {0} ({1})", *argument, part);
}

Error Buffer::describe(const QViewBuffer &array) {
  source = &array;
  address = static_cast<std::byte *>(array.data);
  std::optional<Element> element = Element::parse(array.element);
  if (!element)
    return refuse("a kernel cannot take elements of type '{0}'",
                  StringRef(array.element));
  elementBytes = element->bytes();
  if (any_of(shape(), [](int64_t extent) { return extent < 0; }))
    return refuse("expected no negative extent, got shape {0}",
                  formatList(shape()));

  bool overflow = false;
  strides.resize(array.rank);
  int64_t denseStride = 1;
  for (size_t axis = array.rank; axis-- > 0;) {
    strides[axis] = array.strides ? array.strides[axis] : denseStride;
    overflow |= MulOverflow(denseStride, array.shape[axis], denseStride);
  }
  if (is_contained(shape(), 0))
    return Error::success();

  int64_t low = 0, high = elementBytes;
  for (auto [extent, stride] : zip(shape(), strides)) {
    int64_t reach = 0;
    overflow |= MulOverflow(extent - 1, stride, reach);
    overflow |= MulOverflow<int64_t>(reach, elementBytes, reach);
    int64_t &bound = reach < 0 ? low : high;
    overflow |= AddOverflow(bound, reach, bound);
  }
  int64_t span = 0;
  if (overflow || SubOverflow(high, low, span))
    return refuse("shape {0} with strides {1} does not fit in 64 bits",
                  formatList(shape()), formatList(strides));
  if (!array.data)
    return refuse("expected the address of an array of shape {0}, got null",
                  formatList(shape()));
  before = -low;
  size = span;
  return Error::success();
}

/// How many bytes `buffer` covers once addresses are taken modulo `pitch`.
static size_t widthWithin(const Buffer &buffer, size_t pitch) {
  size_t width = buffer.elementBytes;
  for (auto [extent, stride] : zip(buffer.shape(), buffer.strides)) {
    size_t step = std::abs(stride) * buffer.elementBytes;
    if (step % pitch != 0)
      width += (extent - 1) * step;
  }
  return width;
}

bool qview::runtime::mayOverlap(const Buffer &lhs, const Buffer &rhs) {
  if (lhs.isEmpty() || rhs.isEmpty() || lhs.isOnHost() != rhs.isOnHost() ||
      lhs.end() <= rhs.begin() || rhs.end() <= lhs.begin())
    return false;
  // Column ranges of one matrix interleave, but never meet within a row.
  for (int64_t stride : lhs.strides) {
    size_t pitch = std::abs(stride) * lhs.elementBytes;
    if (pitch == 0)
      continue;
    size_t gap = (rhs.begin() % pitch + pitch - lhs.begin() % pitch) % pitch;
    if (widthWithin(lhs, pitch) <= gap &&
        widthWithin(rhs, pitch) <= pitch - gap)
      return false;
  }
  return true;
}
