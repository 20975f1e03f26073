//===- Module.cpp - The qview._runtime extension --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"

#include "QView-c/Element.h"
#include "QView-c/InlineDecode.h"
#include "QView-c/Private/Notes.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <memory>

using namespace nb::literals;
using namespace qview::python;

namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T *)>;

struct Module {
  Owned<QViewModule> module;
};

/// Hazards, counters, schedule, seed, step limit and threads.
using SimulatorOptions =
    std::tuple<bool, bool, int, uint64_t, uint64_t, uint32_t>;

} // namespace

/// Null for `None`. The object keeps the text alive.
static const char *readName(const char *what, nb::handle object) {
  if (object.is_none())
    return nullptr;
  std::string_view text;
  if (!nb::try_cast(object, text))
    throw Refusal(std::string(what) + ": expected a str, got " +
                  typeNameOf(object));
  if (text.find('\0') != text.npos)
    throw Refusal(std::string(what) + ": expected a str with no NUL character");
  return text.data();
}

/// Calls into the C interface while other Python threads run.
template <typename Call>
static void runUnlocked(Call call) {
  QViewError *error;
  {
    nb::gil_scoped_release unlocked;
    error = call();
  }
  check(error);
}

static QViewDevice *getDevice(nb::handle name) {
  QViewDevice *device;
  check(qviewDeviceGet(readName("device", name), &device));
  return device;
}

static Module compile(std::string_view source, nb::handle chip,
                      nb::handle sourceName, bool portable, bool lineInfo,
                      bool cpAsync, bool cache) {
  QViewCompileOptions options = {.chip = readName("chip", chip),
                                 .sourceName =
                                     readName("source_name", sourceName),
                                 .portable = portable,
                                 .lineInfo = lineInfo,
                                 .cpAsync = cpAsync,
                                 .skipCache = !cache,
                                 .reserved = {}};
  QViewModule *module;
  runUnlocked([&] {
    return qviewCompile(source.data(), source.size(), &options, &module);
  });
  return {{module, qviewModuleDestroy}};
}

static Module load(std::string_view ptx) {
  QViewModule *module;
  runUnlocked([&] {
    return qviewModuleLoad(ptx.data(), ptx.size(), nullptr, &module);
  });
  return {{module, qviewModuleDestroy}};
}

/// Reads a number or up to three. `None` leaves the sizes to the manifest.
static void readSizes(const char *what, nb::handle object, int64_t *sizes) {
  if (object.is_none())
    return;
  std::fill_n(sizes, 3, 1);
  bool valid;
  if (nb::isinstance<nb::tuple>(object) || nb::isinstance<nb::list>(object)) {
    size_t count = nb::len(object);
    valid = count >= 1 && count <= 3;
    for (size_t i = 0; valid && i < count; ++i)
      valid = nb::try_cast(object[i], sizes[i]);
  } else {
    valid = nb::try_cast(object, sizes[0]);
  }
  if (!valid)
    throw Refusal(std::string(what) + ": expected one to three integers, got " +
                  nb::repr(object).c_str());
}

static bool isInterrupted(void *) {
  nb::gil_scoped_acquire locked;
  return PyErr_Occurred() || PyErr_CheckSignals() != 0;
}

/// Returns the trace if there are `simulator` options.
static nb::object launch(const Module &self, nb::handle name,
                         const nb::tuple &objects, nb::handle grid,
                         nb::handle block, nb::handle device,
                         nb::handle variant,
                         const std::optional<SimulatorOptions> &simulator,
                         std::optional<int64_t> rawSharedBytes) {
  QViewLaunchOptions options = {};
  readSizes("grid", grid, options.grid);
  readSizes("block", block, options.block);
  options.exactSizes = !grid.is_none() && !block.is_none();
  options.dynamicSharedBytes = rawSharedBytes.value_or(0);
  options.variant = readName("schedule", variant);
  if (!device.is_none())
    options.device = getDevice(device);
  if (simulator) {
    auto [hazards, counters, schedule, seed, stepLimit, threads] = *simulator;
    options.simulator.skipHazards = !hazards;
    options.simulator.counters = counters;
    options.simulator.schedule = QViewSchedule(schedule);
    options.simulator.seed = seed;
    options.simulator.stepLimit = stepLimit;
    options.simulator.threads = threads;
  }
  options.simulator.interrupted = isInterrupted;

  Arguments storage(/*raw=*/rawSharedBytes.has_value());
  std::vector<QViewArgument> arguments = storage.readAll(objects);
  if (storage.cudaOrdinal)
    options.stream = currentStream(*storage.cudaOrdinal);

  QViewTrace *trace = nullptr;
  const char *entry = readName("name", name);
  runUnlocked([&] {
    return (rawSharedBytes ? qviewLaunchRaw : qviewLaunch)(
        self.module.get(), entry, arguments.data(), arguments.size(), &options,
        simulator ? &trace : nullptr);
  });
  Owned<QViewTrace> owner(trace, qviewTraceDestroy);
  // A signal can arrive just as the kernel ends.
  if (PyErr_Occurred())
    throw nb::python_error();
  if (!trace)
    return nb::none();
  return decode(qviewTraceGetJson(trace));
}

static nb::tuple toTuple(const std::vector<int64_t> &integers) {
  nb::list list;
  for (int64_t integer : integers)
    list.append(integer);
  return nb::tuple(list);
}

static nb::tuple describe(nb::handle object) {
  Array array(object);
  const QViewBuffer &buffer = array.buffer;
  std::optional<int> ordinal;
  if (buffer.memory == QViewMemoryCuda)
    ordinal = buffer.ordinal;
  return nb::make_tuple(
      buffer.element, toTuple(array.shape), toTuple(array.strides),
      reinterpret_cast<uintptr_t>(buffer.data), ordinal, array.owner);
}

static nb::tuple describeElement(const char *element, const char *chip) {
  QViewElementInfo info;
  check(qviewElementDescribe(element, chip, &info));
  return nb::make_tuple(info.bits, info.bytes, info.packedCodes,
                        info.packedBytes, int(info.conversion),
                        int(info.arithmetic), int(info.tensorMap));
}

template <typename T>
using Flat = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

static void encode(const char *element, const Flat<const double> &values,
                   bool tiesAway, const Flat<uint32_t> &bits) {
  check(qviewElementEncode(element, values.data(),
                           std::min(values.size(), bits.size()), tiesAway,
                           bits.data()));
}

static void decodeBits(const char *element, const Flat<const uint32_t> &bits,
                       const Flat<double> &values) {
  check(qviewElementDecode(element, bits.data(),
                           std::min(values.size(), bits.size()),
                           values.data()));
}

static void synchronize(nb::handle name, uintptr_t stream) {
  QViewDevice *device = getDevice(name);
  runUnlocked([&] {
    return qviewDeviceSynchronize(device, reinterpret_cast<void *>(stream));
  });
}

static nb::str readNote(const char *topic) {
  char note[256];
  check(qviewCacheReadNote(topic, note, sizeof note));
  return decode(note);
}

/// The PTX, the number of results, and each input's name, type and registers.
static nb::tuple inlineDecode(const char *scheme, const char *result,
                              int64_t lanes, int64_t runs, uint32_t sm) {
  QViewInlineDecode *made;
  runUnlocked([&] {
    return qviewInlineDecodeCreate(scheme, result, lanes, runs, sm, &made);
  });
  Owned<QViewInlineDecode> owner(made, qviewInlineDecodeDestroy);
  nb::list inputs;
  for (size_t i = 0; i < qviewInlineDecodeGetNumInputs(made); ++i) {
    auto [name, type, registers] = qviewInlineDecodeGetInput(made, i);
    inputs.append(nb::make_tuple(name, type, registers));
  }
  return nb::make_tuple(qviewInlineDecodeGetPtx(made),
                        qviewInlineDecodeGetNumResults(made), inputs);
}

NB_MODULE(_runtime, m) {
  // Cached kernels live as long as the interpreter.
  nb::set_leak_warnings(false);
  registerErrors();
  initializeArrays();

  nb::class_<Module>(m, "Module")
      .def_prop_ro("ptx",
                   [](const Module &self) {
                     return decode(qviewModuleGetPtx(self.module.get()));
                   })
      .def_prop_ro("manifest",
                   [](const Module &self) {
                     return qviewModuleGetManifest(self.module.get());
                   })
      .def_prop_ro("key",
                   [](const Module &self) {
                     const QViewKey *key = qviewModuleGetKey(self.module.get());
                     return nb::make_tuple(qviewKeyGetDigest(key),
                                           decode(qviewKeyGetDescription(key)));
                   })
      .def_prop_ro("origin",
                   [](const Module &self) {
                     return int(qviewModuleGetOrigin(self.module.get()));
                   })
      .def("launch", launch, "name"_a.none(), "args"_a, "grid"_a.none(),
           "block"_a.none(), "device"_a.none(), "variant"_a.none(),
           "simulator"_a.none(), "raw_shared_bytes"_a.none());

  m.def("compile", compile, "source"_a, "chip"_a, "source_name"_a.none(),
        "portable"_a, "line_info"_a, "cp_async"_a, "cache"_a);
  m.def("load", load, "ptx"_a);
  m.def("describe", describe, "array"_a.none());
  m.def(
      "check_tensor_map",
      [](nb::handle map) {
        check(qviewTensorMapCheck(Arguments(/*raw=*/false).readTensorMap(map)));
      },
      "tensor_map"_a);
  m.def(
      "device",
      [](nb::handle name) {
        QViewDevice *device = getDevice(name);
        return nb::make_tuple(qviewDeviceGetName(device),
                              qviewDeviceGetDescription(device),
                              qviewDeviceGetChip(device));
      },
      "name"_a.none());
  m.def("synchronize", synchronize, "device"_a.none(), "stream"_a);
  m.def("read_note", readNote, "topic"_a);
  m.def(
      "write_note",
      [](const char *topic, const char *note) {
        check(qviewCacheWriteNote(topic, note));
      },
      "topic"_a, "note"_a);
  m.def("describe_element", describeElement, "element"_a, "chip"_a);
  m.def("encode", encode, "element"_a, "values"_a, "ties_away"_a, "bits"_a);
  m.def("decode", decodeBits, "element"_a, "bits"_a, "values"_a);
  m.def("inline_decode", inlineDecode, "scheme"_a, "result"_a, "lanes"_a,
        "runs"_a, "sm"_a);
  m.def("compiler_digest", qviewGetCompilerDigest);
  m.def("version", qviewGetVersion);
}
