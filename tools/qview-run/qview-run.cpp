//===- qview-run.cpp - Compiles a file and runs it on .npy files ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Arguments.h"
#include "QView-c/Launch.h"
#include "QView/Runtime/Error.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace qview;
using runtime::refuse;

static constexpr StringLiteral overview =
    R"(Compiles an MLIR file and runs a kernel or function of it on .npy files.

Give one word for each of its arguments:
  scalar           3   0.5   (put -- before the first negative one)
  memref           x.npy   out=y.npy   out=y.npy,shape=64x32   in=x.npy,out=y.npy
  quantized view   values=v.npy,scales=s.npy[,shape=64x100][,global=0.5]
                   values=v.npy,whole=0.5
                   either with [,zeros=z.npy][,offsets=o.npy]
  tensor map       x.npy
)";

namespace {
struct Flags {
  cl::OptionCategory category{"qview-run options"};
  cl::cat ours{category};

  cl::opt<std::string> input{cl::Positional, cl::Required,
                             cl::desc("<file.mlir>"), ours};
  cl::list<std::string> words{cl::Positional, cl::desc("<argument>..."), ours};
  cl::opt<std::string> entry{
      "entry", cl::value_desc("name"),
      cl::desc("The kernel or function, if there are several"), ours};
  cl::opt<std::string> grid{"grid", cl::value_desc("x,y,z"),
                            cl::desc("A kernel's grid"), ours};
  cl::opt<std::string> block{"block", cl::value_desc("x,y,z"),
                             cl::desc("A kernel's block"), ours};
  cl::opt<std::string> variant{
      "variant", cl::value_desc("name"),
      cl::desc("Force a function's schedule, such as tma"), ours};
  cl::opt<std::string> chip{"chip", cl::value_desc("sm_90a"),
                            cl::desc("The chip; by default the device's"),
                            ours};
  cl::opt<bool> portable{"portable",
                         cl::desc("Decode without the tuned recipes"), ours};
  cl::opt<bool> cpAsync{"cp-async", cl::desc("Copy tiles without TMA"), ours};
  cl::opt<std::string> device{
      "device", cl::value_desc("sim|cuda|cuda:N"),
      cl::desc("Where to run; by default QVIEW_DEVICE, else the GPU"), ours};
  cl::opt<bool> profile{
      "profile",
      cl::desc("Simulate, and print counters and a roofline estimate"), ours};
  cl::opt<bool> hazards{"hazards", cl::init(true),
                        cl::desc("Let the simulator look for hazards (on)"),
                        ours};
  cl::opt<QViewSchedule> schedule{
      "async", cl::desc("When the simulator finishes asynchronous work"),
      cl::values(clEnumValN(QViewScheduleLate, "late", "As late as allowed"),
                 clEnumValN(QViewScheduleEager, "eager", "At once"),
                 clEnumValN(QViewScheduleRandom, "random", "As --seed says")),
      cl::init(QViewScheduleLate), ours};
  cl::opt<uint64_t> seed{"seed", cl::desc("For --async=random"), ours};
  cl::opt<uint64_t> stepLimit{
      "step-limit", cl::desc("The most instructions to simulate in one block"),
      ours};
};

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T *)>;
} // namespace

static Error take(QViewError *error) {
  if (!error)
    return Error::success();
  Owned<QViewError> owner(error, qviewErrorDestroy);
  return make_error<runtime::RuntimeError>(qviewErrorGetKind(error),
                                           qviewErrorGetMessage(error));
}

static const char *valueOrNull(const cl::opt<std::string> &flag) {
  return flag.empty() ? nullptr : flag.c_str();
}

static Error readSize(const cl::opt<std::string> &flag,
                      const std::optional<runtime::Dim3> &fixed,
                      int64_t (&size)[3]) {
  if (flag.empty()) {
    if (!fixed)
      return refuse("a kernel needs --{0}", flag.ArgStr);
    copy(*fixed, size);
    return Error::success();
  }
  Expected<std::vector<int64_t>> extents = run::parseExtents(flag);
  if (!extents || extents->size() > 3) {
    consumeError(extents.takeError());
    return refuse("--{0}: expected one to three sizes such as 4,2, got '{1}'",
                  flag.ArgStr, flag.getValue());
  }
  extents->resize(3, 1);
  copy(*extents, size);
  return Error::success();
}

static Error setSizes(const Flags &flags, runtime::Entry entry,
                      QViewLaunchOptions &options) {
  if (entry.function)
    return flags.grid.empty() && flags.block.empty()
               ? Error::success()
               : refuse("@{0} is a function, which chooses its own --grid and "
                        "--block",
                        entry.signature().name);
  options.exactSizes = true;
  if (Error error = readSize(flags.grid, entry.kernel->grid, options.grid))
    return error;
  return readSize(flags.block, entry.kernel->block, options.block);
}

static Expected<Owned<QViewModule>> compileInput(const Flags &flags,
                                                 const QViewDevice *device) {
  auto file = MemoryBuffer::getFileOrSTDIN(flags.input);
  if (!file)
    return refuse("cannot read '{0}': {1}", flags.input.getValue(),
                  file.getError().message());
  QViewCompileOptions options = {};
  options.chip =
      flags.chip.empty() ? qviewDeviceGetChip(device) : flags.chip.c_str();
  options.sourceName = flags.input.c_str();
  options.portable = flags.portable;
  options.cpAsync = flags.cpAsync;
  // So that the simulator's reports name the user's lines.
  options.lineInfo = true;
  QViewModule *module = nullptr;
  if (Error error =
          take(qviewCompile((*file)->getBufferStart(), (*file)->getBufferSize(),
                            &options, &module)))
    return error;
  return Owned<QViewModule>(module, qviewModuleDestroy);
}

static void printWarnings(const QViewTrace *trace) {
  json::Value document = cantFail(json::parse(qviewTraceGetJson(trace)));
  for (json::Value &launch : *document.getAsObject()->getArray("launches"))
    for (json::Value &warning : *launch.getAsObject()->getArray("warnings"))
      WithColor::warning(errs(), "qview-run")
          << *warning.getAsObject()->getString("text") << '\n';
}

static Error compileAndRun(const Flags &flags) {
  if (flags.profile && !flags.device.empty() && flags.device != "sim")
    return refuse("--profile counts on the simulator, so it cannot take "
                  "--device={0}",
                  flags.device.getValue());
  QViewLaunchOptions options = {};
  if (Error error = take(qviewDeviceGet(
          flags.profile ? "sim" : valueOrNull(flags.device), &options.device)))
    return error;
  Expected<Owned<QViewModule>> module = compileInput(flags, options.device);
  if (!module)
    return module.takeError();
  runtime::Manifest manifest =
      cantFail(runtime::Manifest::parse(qviewModuleGetManifest(module->get())));
  Expected<runtime::Entry> entry =
      manifest.find(StringRef(flags.entry).ltrim('@'));
  if (!entry)
    return runtime::about("--entry", entry.takeError());

  run::Arguments arguments(entry->signature());
  if (Error error = arguments.read(flags.words))
    return error;
  if (Error error = setSizes(flags, *entry, options))
    return error;
  options.variant = valueOrNull(flags.variant);
  options.simulator.skipHazards = !flags.hazards;
  options.simulator.counters = flags.profile;
  options.simulator.schedule = flags.schedule;
  options.simulator.seed = flags.seed;
  options.simulator.stepLimit = flags.stepLimit;

  QViewTrace *trace = nullptr;
  if (Error error = take(qviewLaunch(
          module->get(), entry->signature().name.c_str(),
          arguments.get().data(), arguments.get().size(), &options, &trace)))
    return error;
  Owned<QViewTrace> owner(trace, qviewTraceDestroy);
  printWarnings(trace);
  if (flags.profile)
    outs() << qviewTraceGetProfile(trace);
  return arguments.save();
}

int main(int argc, char **argv) {
  InitLLVM llvm(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::SetVersionPrinter(
      [](raw_ostream &os) { os << "qview-run " << qviewGetVersion() << '\n'; });
  cl::ParseCommandLineOptions(argc, argv, overview);

  int status = 0;
  handleAllErrors(compileAndRun(flags), [&](runtime::RuntimeError &error) {
    // The compiler's log already has its own prefixes.
    (error.kind == QViewErrorCompile ? errs()
                                     : WithColor::error(errs(), "qview-run"))
        << error.text << '\n';
    status = 1;
  });
  return status;
}
