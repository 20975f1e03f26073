//===- TensorFunction.cpp - A launch plan as IREE's host code -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TensorFunction.h"
#include "Arguments.h"
#include "Convention.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace llvm;
using namespace qview;
using namespace qview::iree;
using namespace qview::runtime;
using mlir::Location;
using Op = Expression::Op;
using Source = ParameterSpec::Source;

/// IREE 3.13 may miscompile a branch with more results, such as two static
/// tensors and a dynamic one.
static constexpr size_t maxBranchResults = 2;

namespace {
/// Numbers the arguments' buffers, and then the workspaces.
using Slots = std::set<unsigned>;

class FunctionWriter {
public:
  FunctionWriter(const FunctionSpec &function, Executable &executable,
                 Location loc)
      : function(function), signature(function.signature),
        executable(executable), loc(loc), arguments(signature, text) {}

  /// `kernel` is the one that the function was made to launch, if any.
  FailureOr<std::string> write(const KernelSpec *kernel = nullptr);

private:
  mlir::InFlightDiagnostic refuse() {
    return emitError(loc) << "IREE cannot run '" << signature.name << "': ";
  }
  SmallVector<Condition> evaluateConditions(const Variant &variant);
  unsigned getSlot(const ParameterSpec &parameter) const;
  Slots findSlots(const Step &step, bool onlyWritten = false) const;
  Tensor &getTensor(unsigned slot);
  LogicalResult writeStep(const Step &step);
  LogicalResult choose(ArrayRef<const Variant *> variants,
                       const Slots &carried);
  /// An `scf.if` whose sides may change the tensors in `carried`.
  LogicalResult branch(const std::string &truth, const Slots &carried,
                       function_ref<LogicalResult(bool)> side);
  LogicalResult dispatch(const Variant &variant);
  LogicalResult dispatch(const LaunchSpec &launch);

  std::string list(const Slots &slots, std::string Tensor::*field) {
    return join(
        map_range(slots, [&](unsigned slot) { return tensors[slot].*field; }),
        ", ");
  }
  /// Makes the results of the next op the values of `slots`.
  std::string redefine(ArrayRef<unsigned> slots);

  const FunctionSpec &function;
  const Signature &signature;
  Executable &executable;
  Location loc;
  HostText text;
  Arguments arguments;
  /// The latest value of each slot.
  std::map<unsigned, Tensor> tensors;
};
} // namespace

//===----------------------------------------------------------------------===//
// Dispatches
//===----------------------------------------------------------------------===//

unsigned FunctionWriter::getSlot(const ParameterSpec &parameter) const {
  return parameter.index +
         (parameter.source == Source::Workspace ? signature.buffers.size() : 0);
}

Tensor &FunctionWriter::getTensor(unsigned slot) {
  if (!tensors.contains(slot)) {
    // IREE binds no empty buffer.
    std::string bytes =
        text.apply(Op::Max,
                   arguments.evaluate(
                       signature.workspaces[slot - signature.buffers.size()]),
                   text.constant(16));
    Tensor tensor = {text.newName(), "tensor<?xi8>",
                     "{" + text.toIndex(bytes) + "}"};
    text.line(tensor.name + " = flow.tensor.alloca : " + tensor.type +
              tensor.extents);
    tensors[slot] = std::move(tensor);
  }
  return tensors[slot];
}

std::string FunctionWriter::redefine(ArrayRef<unsigned> slots) {
  SmallVector<std::string> names;
  for (unsigned slot : slots)
    names.push_back(tensors[slot].name = text.newName());
  return names.empty() ? "" : join(names, ", ") + " = ";
}

LogicalResult FunctionWriter::branch(const std::string &truth,
                                     const Slots &carried,
                                     function_ref<LogicalResult(bool)> side) {
  if (std::optional<int64_t> known = text.getConstant(truth))
    return side(*known != 0);
  std::string condition = text.toCondition(truth);
  std::string types = list(carried, &Tensor::type);
  std::map<unsigned, Tensor> before = tensors;
  text.line(formatv("{0}scf.if {1} -> ({2}) {{", redefine(to_vector(carried)),
                    condition, types));
  std::map<unsigned, Tensor> after = tensors;
  for (bool holds : {true, false}) {
    tensors = before;
    HostText::Scope outside = text.enter();
    if (failed(side(holds)))
      return failure();
    if (!carried.empty())
      text.line("scf.yield " + list(carried, &Tensor::name) + " : " + types);
    text.leave(std::move(outside));
    text.line(holds ? "} else {" : "}");
  }
  tensors = std::move(after);
  return success();
}

LogicalResult FunctionWriter::dispatch(const LaunchSpec &launch) {
  const KernelSpec &kernel = executable.manifest.kernels[launch.kernel];
  const std::string &name = kernel.signature.name;
  Dim3 block;
  SmallVector<std::string> grid;
  std::string fewest = text.constant(1);
  for (unsigned axis = 0; axis < 3; ++axis) {
    std::optional<int64_t> size =
        text.getConstant(arguments.evaluate(launch.block[axis]));
    if (size < 1)
      return refuse() << "it fixes a kernel's block size, so launch '" << name
                      << "' with positive constants";
    block[axis] = *size;
    std::string count = arguments.evaluate(launch.grid[axis]);
    if (kernel.grid)
      text.require(
          text.apply(Op::Equal, count, text.constant((*kernel.grid)[axis])),
          "the grid is the one that " + name + " is compiled for");
    // IREE would keep only the low 32 bits.
    text.require(
        text.apply(
            Op::Min, text.apply(Op::LessOrEqual, text.constant(0), count),
            text.apply(Op::Less, count, text.constant(int64_t{1} << 31))),
        "a grid has 0 to 2^31 - 1 blocks along an axis");
    grid.push_back(text.toIndex(count));
    fewest = text.apply(Op::Min, fewest, count);
  }
  if (executable.exports
          .try_emplace(launch.kernel, kernel.block.value_or(block))
          .first->second != block)
    return refuse() << "it fixes a kernel's block size, so always launch '"
                    << name << "' with the same one";

  SmallVector<std::string> operands, types, results;
  for (const ParameterSpec &parameter : launch.parameters)
    for (unsigned half = 0; half < countConstants(parameter); ++half) {
      operands.push_back(text.getHalf(arguments.getBits(parameter), half));
      types.push_back("i32");
    }
  SmallVector<unsigned> bound, written;
  for (auto [given, own] : zip_equal(launch.parameters, kernel.parameters)) {
    if (!isBinding(given))
      continue;
    const Tensor &tensor = getTensor(bound.emplace_back(getSlot(given)));
    operands.push_back(tensor.name);
    types.push_back(tensor.type + tensor.extents);
    if (kernel.signature.buffers[own.index].written) {
      written.push_back(bound.back());
      results.push_back(tensor.name + tensor.extents);
    }
  }
  if (any_of(written, [&](unsigned slot) { return count(bound, slot) > 1; }))
    return refuse() << "its tensors never alias, but '" << name
                    << "' is given twice an array that it writes; pass that "
                       "once, or launch it through the C library";
  // IREE would pass an empty grid on to the driver, which refuses it.
  if (written.size() > maxBranchResults) {
    text.require(fewest, "the grid of " + name + " is not empty");
    fewest = text.constant(1);
  }
  return branch(fewest, {written.begin(), written.end()}, [&](bool runs) {
    if (runs)
      text.line(formatv("{0}flow.dispatch {1}::{2}[{3}]({4}) : ({5}) -> ({6})",
                        redefine(written), executable.symbol,
                        spellSymbol(loc.getContext(), name), join(grid, ", "),
                        join(operands, ", "), join(types, ", "),
                        join(results, ", ")));
    return success();
  });
}

LogicalResult FunctionWriter::dispatch(const Variant &variant) {
  return success(all_of(variant.launches, [&](const LaunchSpec &launch) {
    return succeeded(dispatch(launch));
  }));
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

SmallVector<Condition>
FunctionWriter::evaluateConditions(const Variant &variant) {
  SmallVector<Condition> conditions;
  for (const Assumption &assumption : variant.assumptions)
    conditions.emplace_back(arguments.evaluate(assumption.holds),
                            assumption.message);
  for (const TensorMapSpec &map : variant.tensorMaps) {
    conditions.emplace_back(text.apply(Op::Equal,
                                       arguments.evaluate(map.strides.back()),
                                       text.constant(1)),
                            "a tensor map's last stride is 1");
    for (const Expression &stride : drop_end(map.strides))
      conditions.push_back(
          arguments.fitsCopies(arguments.evaluate(stride), map.type.element));
  }
  return conditions;
}

/// Takes the first variant that fits. The last one must.
LogicalResult FunctionWriter::choose(ArrayRef<const Variant *> variants,
                                     const Slots &carried) {
  const Variant &variant = *variants.front();
  if (!variant.name.empty())
    text.line("// Variant " + spellString(variant.name));
  SmallVector<Condition> conditions = evaluateConditions(variant);
  if (variants.size() == 1) {
    for (auto &[holds, message] : conditions)
      text.require(holds, message);
    return dispatch(variant);
  }

  std::string fits = text.constant(1);
  for (const std::string &holds : make_first_range(conditions))
    fits = text.apply(Op::Min, fits, holds);
  return branch(fits, carried, [&](bool doesFit) {
    return doesFit ? dispatch(variant) : choose(variants.drop_front(), carried);
  });
}

Slots FunctionWriter::findSlots(const Step &step, bool onlyWritten) const {
  Slots slots;
  for (const Variant &variant : step)
    for (const LaunchSpec &launch : variant.launches) {
      const KernelSpec &kernel = executable.manifest.kernels[launch.kernel];
      for (auto [given, own] : zip_equal(launch.parameters, kernel.parameters))
        if (isBinding(given) &&
            (!onlyWritten || kernel.signature.buffers[own.index].written))
          slots.insert(getSlot(given));
    }
  return slots;
}

LogicalResult FunctionWriter::writeStep(const Step &step) {
  SmallVector<const Variant *> variants;
  std::string obstacle = "a step has no variant";
  for (const Variant &variant : step) {
    auto isServed = [&](const LaunchSpec &launch) {
      const KernelSpec &kernel = executable.manifest.kernels[launch.kernel];
      std::string found = findObstacle(kernel);
      if (!found.empty())
        obstacle = "the kernel '" + kernel.signature.name + "' " + found;
      return found.empty();
    };
    if (all_of(variant.launches, isServed))
      variants.push_back(&variant);
    else
      text.line("// Left out, since IREE cannot launch it: variant " +
                spellString(variant.name));
  }
  if (variants.empty())
    return refuse() << obstacle;

  // A workspace that no other step takes is made only by a variant that runs.
  Slots carried, written = findSlots(step, /*onlyWritten=*/true);
  for (unsigned slot : findSlots(step))
    if (slot < signature.buffers.size() ||
        any_of(
            function.steps,
            [&](const Step &other) {
              return &other != &step && findSlots(other).contains(slot);
            })) {
      getTensor(slot);
      if (written.contains(slot))
        carried.insert(slot);
    }
  // The last variant is the one that asks least.
  return choose(ArrayRef(variants).take_back(
                    carried.size() > maxBranchResults ? 1 : variants.size()),
                carried);
}

FailureOr<std::string> FunctionWriter::write(const KernelSpec *kernel) {
  if (kernel)
    arguments.addLaunchSizes(*kernel);
  arguments.check();
  Slots results;
  for (auto [slot, tensor] : enumerate(arguments.getTensors())) {
    tensors[slot] = tensor;
    if (signature.buffers[slot].written)
      results.insert(slot);
  }
  for (const Step &step : function.steps)
    if (failed(writeStep(step)))
      return failure();
  if (!text.impossible.empty())
    return refuse() << "no tensors meet its condition that " << text.impossible;

  std::string types = list(results, &Tensor::type);
  text.line("util.return" +
            (results.empty()
                 ? ""
                 : " " + list(results, &Tensor::name) + " : " + types));
  std::string header;
  for (auto [index, argument] : enumerate(signature.arguments))
    header += formatv("// arg{0}: {1}\n", index,
                      StringRef(argument.type).split('\n').first);
  return formatv("{0}util.func private {1}({2}) -> ({3}) {{\n{4}}\n", header,
                 spellSymbol(loc.getContext(), signature.name),
                 join(arguments.getParameters(), ", "), types, text.str())
      .str();
}

FailureOr<std::string> iree::writeTensorFunction(const FunctionSpec &function,
                                                 Executable &executable,
                                                 Location loc) {
  return FunctionWriter(function, executable, loc).write();
}

FailureOr<std::string> iree::writeTensorFunction(unsigned index,
                                                 Executable &executable,
                                                 Location loc) {
  const KernelSpec &kernel = executable.manifest.kernels[index];
  if (!kernel.block)
    return emitError(loc)
           << "IREE cannot run '" << kernel.signature.name
           << "': it fixes a kernel's block size; add 'attributes "
              "{known_block_size = array<i32: X, Y, Z>}', or launch the kernel "
              "from a func.func";
  LaunchSpec launch = {index, {}, {}, kernel.parameters};
  for (unsigned axis = 0; axis < 3; ++axis) {
    launch.grid.push_back({Op::Grid, 0, 0, axis, {}});
    launch.block.push_back({Op::Block, 0, 0, axis, {}});
  }
  FunctionSpec function = {kernel.signature, {{Variant{"", {}, {}, {launch}}}}};
  return FunctionWriter(function, executable, loc).write(&kernel);
}
