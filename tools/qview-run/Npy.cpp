//===- Npy.cpp - NumPy's .npy files ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Npy.h"

#include "QView/Runtime/Buffer.h"
#include "QView/Runtime/Element.h"
#include "QView/Runtime/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

#include <unistd.h>

using namespace llvm;
using namespace qview::run;
using namespace qview::runtime;

static constexpr StringLiteral magic = "\x93NUMPY";
static constexpr unsigned newestVersion = 3;
/// NumPy's own limits.
static constexpr size_t maxHeaderBytes = 10000;
static constexpr size_t maxRank = 64;

static constexpr std::pair<StringLiteral, StringLiteral> typeCodes[] = {
    {"b1", "i1"},    {"i1", "si8"}, {"i2", "si16"}, {"i4", "si32"},
    {"i8", "si64"},  {"u1", "ui8"}, {"u2", "ui16"}, {"u4", "ui32"},
    {"u8", "ui64"},  {"f2", "f16"}, {"f4", "f32"},  {"f8", "f64"},
    {"f1", "f8E5M2"}};

static uint64_t countBytes(unsigned elementBytes, ArrayRef<int64_t> shape) {
  uint64_t size = elementBytes;
  for (int64_t extent : shape)
    size = SaturatingMultiply<uint64_t>(size, extent);
  return size;
}

Expected<Array> Array::zeros(StringRef element, std::vector<int64_t> shape) {
  std::optional<Element> type = Element::parse(element);
  if (!type)
    return refuse("cannot make an array of {0}", element);
  if (shape.size() > maxRank)
    return refuse("expected a rank of at most {0}, got {1}", maxRank,
                  shape.size());
  uint64_t size = countBytes(type->bytes(), shape);
  // The system may promise more than it has.
  bool fits = size / sysconf(_SC_PAGESIZE) <=
              static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES));
  void *memory = fits ? std::calloc(size + 1, 1) : nullptr;
  if (!memory)
    return refuse("an array of shape {0} does not fit in memory",
                  formatList(shape));
  return Array{element.str(),
               std::move(shape),
               {static_cast<char *>(memory), std::free},
               size};
}

static std::optional<StringRef> findField(StringRef header, StringRef name,
                                          StringRef pattern) {
  SmallVector<StringRef, 2> groups;
  if (!Regex(("['\"]" + name + "['\"] *: *" + pattern).str())
           .match(header, &groups))
    return std::nullopt;
  return groups[1];
}

static Expected<StringRef> elementOf(StringRef code, StringRef expected) {
  for (auto [known, element] : typeCodes)
    if (code == known)
      return element;
  std::optional<Element> type = Element::parse(expected);
  bool numpyHasIt = any_of(drop_end(typeCodes), [&](auto entry) {
    return entry.second != "ui8" && canStandFor(entry.second, expected);
  });
  if (type && !numpyHasIt && code == "V" + std::to_string(type->bytes()))
    return expected;
  return refuse("expected elements of type {0}, got NumPy's '{1}'", expected,
                code);
}

/// Copies column-major `from` into `array`.
static void transposeInto(Array &array, StringRef from, size_t elementBytes) {
  for (size_t index = 0; index < from.size() / elementBytes; ++index) {
    size_t rest = index, position = 0;
    for (int64_t extent : array.shape) {
      position = position * extent + rest % extent;
      rest /= extent;
    }
    std::copy_n(from.data() + index * elementBytes, elementBytes,
                &array.bytes()[position * elementBytes]);
  }
}

static Expected<Array> parseNpy(StringRef file, StringRef expected) {
  if (!file.consume_front(magic) || file.size() < 6)
    return refuse("expected a .npy file, as numpy.save writes");
  if (unsigned version = uint8_t(file[0]); version > newestVersion)
    return refuse("expected version {0} or less of the .npy format, got {1}",
                  newestVersion, version);
  bool isVersion1 = file[0] == 1;
  size_t headerSize = isVersion1 ? support::endian::read16le(file.data() + 2)
                                 : support::endian::read32le(file.data() + 2);
  if (headerSize > maxHeaderBytes)
    return refuse("expected a header of at most {0} bytes, got {1}",
                  maxHeaderBytes, headerSize);
  file = file.drop_front(isVersion1 ? 4 : 6);
  StringRef header = file.take_front(headerSize);
  StringRef data = file.substr(headerSize);

  auto type = findField(header, "descr", "['\"]([<>|=][A-Za-z][0-9]*)");
  auto order = findField(header, "fortran_order", "(True|False)");
  auto extents = findField(header, "shape", "\\(([0-9, ]*)\\)");
  if (!type || !order || !extents)
    return refuse("expected the header of an array of numbers");
  std::vector<int64_t> shape;
  for (StringRef extent : split(*extents, ','))
    if (!extent.trim().empty() &&
        extent.trim().getAsInteger(10, shape.emplace_back()))
      return refuse("the shape ({0}) is not valid", *extents);

  Expected<StringRef> element = elementOf(type->drop_front(), expected);
  if (!element)
    return element.takeError();
  unsigned elementBytes = Element::parse(*element)->bytes();
  if (uint64_t size = countBytes(elementBytes, shape); size != data.size())
    return refuse("expected {0} bytes of data for shape {1}, got {2}", size,
                  formatList(shape), data.size());

  Expected<Array> array = Array::zeros(*element, std::move(shape));
  if (!array)
    return array;
  MutableArrayRef<char> bytes = array->bytes();
  if (*order == "True")
    transposeInto(*array, data, elementBytes);
  else
    copy(data, bytes.begin());
  if (type->starts_with(">"))
    for (char *at = bytes.begin(); at != bytes.end(); at += elementBytes)
      std::reverse(at, at + elementBytes);
  return array;
}

Expected<Array> qview::run::readNpy(StringRef path, StringRef expected) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!file)
    return refuse("cannot read '{0}': {1}", path, file.getError().message());
  Expected<Array> array = parseNpy((*file)->getBuffer(), expected);
  if (!array)
    return about(path, array.takeError());
  return array;
}

static std::string typeCodeOf(StringRef element) {
  // NumPy writes 'f1' for one ml_dtypes type, but cannot read it back.
  for (auto [code, known] : drop_end(typeCodes))
    if (known != "ui8" ? canStandFor(known, element) : element == known)
      return code.str();
  return "V" + std::to_string(Element::parse(element)->bytes());
}

Error qview::run::writeNpy(StringRef path, const Array &array) {
  std::string header = "{'descr': '<" + typeCodeOf(array.element) +
                       "', 'fortran_order': False, 'shape': (";
  for (int64_t extent : array.shape)
    header += std::to_string(extent) + ", ";
  header += ")}";
  constexpr size_t prefixSize = magic.size() + 4;
  header.resize(alignTo(prefixSize + header.size() + 1, 64) - prefixSize, ' ');
  header.back() = '\n';

  Error error = writeToOutput(path, [&](raw_ostream &os) {
    os << magic << '\x01' << '\x00';
    support::endian::write<uint16_t>(os, header.size(), endianness::little);
    os << header << StringRef(array.memory.get(), array.size);
    return Error::success();
  });
  if (error)
    return refuse("cannot write {0}", toString(std::move(error)));
  return error;
}
