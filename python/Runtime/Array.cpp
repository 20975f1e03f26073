//===- Array.cpp - NumPy, torch and DLPack arrays -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Array.h"

#include <nanobind/ndarray.h>

#include <algorithm>

namespace qview::python {
namespace {

/// What a launch looks up, found once. The references are never dropped, since
/// the interpreter is gone by the time that static objects are destroyed.
struct Names {
  static nb::handle intern(const char *name) {
    return PyUnicode_InternFromString(name);
  }
  static nb::handle import(const char *name) {
    return nb::getattr(nb::module_::import_("qview._protocols"), name)
        .release();
  }

  nb::handle kinds = import("KINDS");
  nb::handle elements = import("ELEMENTS");
  nb::handle currentStream = import("current_stream");
  nb::handle exportDLPack = import("export_dlpack");
  nb::handle dtype = intern("dtype");
  nb::handle shape = intern("shape");
  nb::handle stride = intern("stride");
  nb::handle dataPtr = intern("data_ptr");
  nb::handle isCuda = intern("is_cuda");
  nb::handle isCpu = intern("is_cpu");
  nb::handle isNeg = intern("is_neg");
  nb::handle getDevice = intern("get_device");
};

/// DLPack's `DLManagedTensorVersioned`, which nanobind does not declare.
struct VersionedTensor {
  uint32_t major;
  uint32_t minor;
  void *context;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

constexpr uint64_t dlpackReadOnly = 1;
constexpr uint64_t dlpackIsCopied = 2;

const Names *names = nullptr;

} // namespace

void initializeArrays() { names = new Names; }

/// Indexes one of the dictionaries that fill themselves.
static nb::object lookUp(nb::handle table, nb::handle key) {
  PyObject *value = PyObject_GetItem(table.ptr(), key.ptr());
  if (!value)
    throw nb::python_error();
  return nb::steal(value);
}

/// The table keeps the text alive.
static const char *elementOf(nb::handle dtype) {
  return PyUnicode_AsUTF8(lookUp(names->elements, dtype).ptr());
}

Kind kindOf(nb::handle object) {
  return Kind(PyLong_AsLong(lookUp(names->kinds, object.type()).ptr()));
}

std::string typeNameOf(nb::handle object) {
  return nb::inst_name(object).c_str();
}

std::string describeUnsupported(nb::handle object) {
  if (!nb::hasattr(object, "__cuda_array_interface__"))
    return typeNameOf(object);
  return typeNameOf(object) + ", which has only the CUDA array interface; wrap "
                              "it with torch.as_tensor or cupy.asarray";
}

void *currentStream(int ordinal) {
  return PyLong_AsVoidPtr(names->currentStream(ordinal).ptr());
}

std::vector<int64_t> toIntegers(nb::handle tuple) {
  std::vector<int64_t> integers;
  integers.reserve(nb::len(tuple));
  for (nb::handle item : nb::cast<nb::tuple>(tuple))
    integers.push_back(nb::cast<int64_t>(item));
  return integers;
}

Array::Array(nb::handle object) : owner(nb::borrow(object)) {
  switch (kindOf(object)) {
  case Kind::NumPy:
    readNumPy();
    break;
  case Kind::Torch:
    readTorch();
    break;
  case Kind::DLPack:
    readDLPack();
    break;
  default:
    throw Refusal("expected a NumPy array, a torch tensor or an object with "
                  "__dlpack__, got " +
                  describeUnsupported(object));
  }
  if (!buffer.data && std::ranges::count(shape, 0) == 0)
    throw Refusal("expected an array with memory of its own, got a " +
                  typeNameOf(object) + " with a null address");
  buffer.rank = shape.size();
  buffer.shape = shape.data();
  buffer.strides = strides.data();
}

void Array::readNumPy() {
  buffer.element = elementOf(owner.attr(names->dtype));
  // Without PyBUF_FORMAT, NumPy exports the types of ml_dtypes too.
  Py_buffer view;
  if (PyObject_GetBuffer(owner.ptr(), &view, PyBUF_STRIDES) != 0)
    throw nb::python_error();
  buffer.data = view.buf;
  buffer.readOnly = view.readonly;
  shape.assign(view.shape, view.shape + view.ndim);
  strides.assign(view.strides, view.strides + view.ndim);
  int64_t itemBytes = view.itemsize;
  PyBuffer_Release(&view);

  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] % itemBytes != 0)
      throw Refusal("expected strides that are multiples of the element's " +
                    std::to_string(itemBytes) + " bytes, got " +
                    std::to_string(strides[axis]) + " bytes on axis " +
                    std::to_string(axis));
    strides[axis] /= itemBytes;
  }
}

// Not through DLPack: that is several times slower, and refuses parameters.
void Array::readTorch() {
  buffer.element = elementOf(owner.attr(names->dtype));
  if (nb::cast<bool>(owner.attr(names->isCuda))) {
    buffer.memory = QViewMemoryCuda;
    buffer.ordinal = nb::cast<int32_t>(owner.attr(names->getDevice)());
  } else if (!nb::cast<bool>(owner.attr(names->isCpu))) {
    throw Refusal(std::string("expected a tensor on cpu or cuda, got one on ") +
                  nb::str(nb::getattr(owner, "device")).c_str());
  }
  if (nb::cast<bool>(owner.attr(names->isNeg)()))
    throw Refusal("expected a tensor whose memory holds its values, got one "
                  "with a pending negation; call resolve_neg()");
  buffer.data = PyLong_AsVoidPtr(owner.attr(names->dataPtr)().ptr());
  shape = toIntegers(owner.attr(names->shape));
  strides = toIntegers(owner.attr(names->stride)());
}

void Array::readDLPack() {
  // The capsule stays unconsumed, so it frees the tensor when it goes.
  owner = names->exportDLPack(owner);
  const nb::dlpack::dltensor *tensor;
  if (PyCapsule_IsValid(owner.ptr(), "dltensor_versioned")) {
    auto *versioned = static_cast<VersionedTensor *>(
        PyCapsule_GetPointer(owner.ptr(), "dltensor_versioned"));
    if (versioned->major != 1)
      throw Refusal("expected DLPack 1, got version " +
                    std::to_string(versioned->major));
    // What a kernel wrote to a copy would be lost.
    buffer.readOnly = versioned->flags & (dlpackReadOnly | dlpackIsCopied);
    tensor = &versioned->tensor;
  } else {
    tensor = static_cast<nb::dlpack::dltensor *>(
        PyCapsule_GetPointer(owner.ptr(), "dltensor"));
    if (!tensor)
      throw nb::python_error();
  }

  switch (tensor->device.device_type) {
  case nb::device::cpu::value:
  case nb::device::cuda_host::value:
    break;
  case nb::device::cuda::value:
  case nb::device::cuda_managed::value:
    buffer.memory = QViewMemoryCuda;
    buffer.ordinal = tensor->device.device_id;
    break;
  default:
    throw Refusal("expected host or CUDA memory, got DLPack device type " +
                  std::to_string(tensor->device.device_type));
  }
  auto [code, bits, lanes] = tensor->dtype;
  buffer.element = elementOf(nb::make_tuple(code, bits, lanes));
  buffer.data = static_cast<char *>(tensor->data) + tensor->byte_offset;
  shape.assign(tensor->shape, tensor->shape + tensor->ndim);
  strides.resize(shape.size());
  int64_t dense = 1;
  for (size_t axis = shape.size(); axis-- > 0; dense *= shape[axis])
    strides[axis] = tensor->strides ? tensor->strides[axis] : dense;
}

} // namespace qview::python
