//===- Convention.cpp - IREE's CUDA calling convention --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Convention.h"
#include "QView/Runtime/TensorMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace qview;
using llvm::formatv;
using runtime::BufferSpec;
using runtime::KernelSpec;
using runtime::ParameterSpec;
using Source = ParameterSpec::Source;

/// The limits of IREE's CUDA driver.
static constexpr unsigned maxBindings = 16, maxConstants = 64;

bool iree::isBinding(const ParameterSpec &parameter) {
  return parameter.source == Source::Pointer ||
         parameter.source == Source::Workspace;
}

unsigned iree::countConstants(const ParameterSpec &parameter) {
  return isBinding(parameter) ? 0 : llvm::divideCeil(parameter.bytes, 4);
}

static unsigned countAllConstants(const KernelSpec &kernel) {
  return llvm::sum_of(llvm::map_range(kernel.parameters, iree::countConstants),
                      0u);
}

std::string iree::findObstacle(const KernelSpec &kernel) {
  if (llvm::is_contained(llvm::map_range(kernel.parameters,
                                         std::mem_fn(&ParameterSpec::source)),
                         Source::ArgumentMap))
    return "takes a tensor map, and IREE passes no descriptor by value; add "
           "the option 'cp-async', or launch it through the C library";
  for (auto [what, count, limit] :
       {std::tuple<StringRef, unsigned, unsigned>(
            "bindings", llvm::count_if(kernel.parameters, isBinding),
            maxBindings),
        {"constants", countAllConstants(kernel), maxConstants}})
    if (count > limit)
      return formatv("needs {0} {1}, and IREE passes at most {2}; pass less, "
                     "or launch it through the C library",
                     count, what, limit);
  return "";
}

std::string iree::nameBuffer(const BufferSpec &buffer) {
  std::string name = "arg" + std::to_string(buffer.argument);
  return buffer.name == "data" ? name : name + "_" + buffer.name;
}

static uint32_t getAlignment(const BufferSpec &buffer) {
  return buffer.role == BufferSpec::Role::Map ? runtime::tensorMapAlignment
                                              : buffer.alignment;
}

//===----------------------------------------------------------------------===//
// The entry
//===----------------------------------------------------------------------===//

/// A scalar from the constants that hold its bits.
static Value join(ImplicitLocOpBuilder &b, Type type, ValueRange constants) {
  Value bits = constants.front();
  Type integer = b.getIntegerType(type.getIntOrFloatBitWidth());
  if (constants.size() == 2) {
    Value low = LLVM::ZExtOp::create(b, integer, constants[0]);
    Value high = LLVM::ZExtOp::create(b, integer, constants[1]);
    Value shift = LLVM::ConstantOp::create(b, integer, 32);
    bits = LLVM::OrOp::create(b, low, LLVM::ShlOp::create(b, high, shift));
  } else if (integer != bits.getType()) {
    bits = LLVM::TruncOp::create(b, integer, bits);
  }
  return b.createOrFold<LLVM::BitcastOp>(type, bits);
}

/// LLVM turns into registers only what the first block allocates.
static void hoistAllocations(ImplicitLocOpBuilder &b, Block &from) {
  for (auto alloca : llvm::make_early_inc_range(from.getOps<LLVM::AllocaOp>()))
    if (auto size = alloca.getArraySize().getDefiningOp<LLVM::ConstantOp>()) {
      alloca.getArraySizeMutable().assign(b.clone(*size)->getResult(0));
      alloca->remove();
      b.insert(alloca);
    }
}

namespace {
struct Binding {
  Value address;
  const BufferSpec *buffer;
};
} // namespace

/// IREE may bind a slice where it lies, or one tensor as both an input and an
/// output. Its host code sees no addresses, so the kernel must test them.
static Value checkAddresses(ImplicitLocOpBuilder &b,
                            ArrayRef<Binding> bindings) {
  Value fits = LLVM::ConstantOp::create(b, b.getI1Type(), 1);
  auto require = [&](LLVM::ICmpPredicate predicate, Value lhs, Value rhs) {
    fits = LLVM::AndOp::create(b, fits,
                               LLVM::ICmpOp::create(b, predicate, lhs, rhs));
  };
  for (auto [index, own] : llvm::enumerate(bindings)) {
    Value mask = LLVM::ConstantOp::create(b, b.getI64Type(),
                                          getAlignment(*own.buffer) - 1);
    Value stray = LLVM::AndOp::create(b, own.address, mask);
    require(LLVM::ICmpPredicate::eq, stray,
            LLVM::ConstantOp::create(b, b.getI64Type(), 0));
    for (const Binding &other : bindings.take_front(index))
      if (own.buffer->written || other.buffer->written)
        require(LLVM::ICmpPredicate::ne, own.address, other.address);
  }
  return fits;
}

LogicalResult iree::adoptConvention(LLVM::LLVMFuncOp entry,
                                    const KernelSpec &kernel) {
  auto matches = [](Type type, const ParameterSpec &parameter) {
    return type.isIntOrFloat()
               ? llvm::divideCeil(type.getIntOrFloatBitWidth(), 32) ==
                     countConstants(parameter)
               : isa<LLVM::LLVMPointerType>(type) &&
                     parameter.source == Source::Pointer;
  };
  if (entry.isExternal() ||
      !std::ranges::equal(entry.getArgumentTypes(), kernel.parameters, matches))
    return entry.emitOpError("does not take what the manifest lists");

  ImplicitLocOpBuilder b(entry.getLoc(), entry.getContext());
  Block *body = &entry.front();
  Block *prologue = b.createBlock(body);
  hoistAllocations(b, *body);

  SmallVector<Value> values(kernel.parameters.size());
  SmallVector<DictionaryAttr> attrs;
  auto addParameter = [&](Type type, DictionaryAttr attributes) {
    attrs.push_back(attributes ? attributes : b.getDictionaryAttr({}));
    return prologue->addArgument(type, b.getLoc());
  };
  SmallVector<Binding> bindings;
  for (auto [index, parameter] : llvm::enumerate(kernel.parameters)) {
    if (!isBinding(parameter))
      continue;
    values[index] = addParameter(entry.getArgumentTypes()[index],
                                 entry.getArgAttrDict(index));
    bindings.push_back(
        {LLVM::PtrToIntOp::create(b, b.getI64Type(), values[index]),
         &kernel.signature.buffers[parameter.index]});
  }
  for (auto [index, parameter] : llvm::enumerate(kernel.parameters)) {
    SmallVector<Value> constants;
    while (constants.size() < countConstants(parameter))
      constants.push_back(addParameter(b.getI32Type(), nullptr));
    if (!constants.empty())
      values[index] = join(b, entry.getArgumentTypes()[index], constants);
  }

  Value fits = checkAddresses(b, bindings);
  Block *stop = b.createBlock(&entry.getBody(), entry.end());
  LLVM::Trap::create(b);
  LLVM::UnreachableOp::create(b);
  b.setInsertionPointToEnd(prologue);
  LLVM::CondBrOp::create(b, fits, body, values, stop, ValueRange());

  entry.setFunctionType(LLVM::LLVMFunctionType::get(
      b.getType<LLVM::LLVMVoidType>(),
      llvm::to_vector(prologue->getArgumentTypes())));
  entry.removeArgAttrsAttr();
  entry.setAllArgAttrs(attrs);
  return success();
}

//===----------------------------------------------------------------------===//
// The layout
//===----------------------------------------------------------------------===//

static std::string describe(const runtime::Signature &signature,
                            const runtime::Expression &value) {
  using enum runtime::Expression::Op;
  switch (value.op) {
  case Scalar:
    return formatv("arg{0}", value.index);
  case Dim:
    return formatv("arg{0}_dim{1}", value.index, value.axis);
  case Stride:
    return formatv("{0}_stride{1}",
                   iree::nameBuffer(signature.buffers[value.index]),
                   value.axis);
  case Layout:
    return formatv("arg{0}_layout{1}_{2}", value.index, value.axis,
                   value.constant);
  case FloorDiv:
    return formatv("{0} / {1}", describe(signature, value.operands[0]),
                   value.operands[1].constant);
  default:
    return "the next number of a plain view's layouts";
  }
}

static std::string describe(const runtime::Signature &signature,
                            const ParameterSpec &parameter) {
  if (parameter.source != Source::Real)
    return describe(signature, parameter.value);
  bool isView = signature.arguments[parameter.index].kind ==
                runtime::ArgumentSpec::Kind::QuantizedView;
  return formatv("arg{0}{1}", parameter.index, isView ? "_scale" : "");
}

void iree::printLayout(raw_ostream &os, const KernelSpec &kernel) {
  const runtime::Signature &signature = kernel.signature;
  os << "#hal.pipeline.layout<constants = " << countAllConstants(kernel)
     << ", bindings = [\n";
  auto bindings =
      llvm::to_vector(llvm::make_filter_range(kernel.parameters, isBinding));
  for (auto [number, parameter] : llvm::enumerate(bindings)) {
    const BufferSpec &buffer = signature.buffers[parameter.index];
    os << formatv("    #hal.pipeline.binding<storage_buffer{0}>{1} "
                  "// binding {2}: {3}, {4}, aligned to {5}\n",
                  buffer.written ? "" : ", ReadOnly",
                  number + 1 < bindings.size() ? "," : "", number,
                  nameBuffer(buffer), buffer.element, getAlignment(buffer));
  }
  unsigned number = 0;
  for (const ParameterSpec &parameter : kernel.parameters)
    for (unsigned count = countConstants(parameter), half = 0; half < count;
         ++half)
      os << formatv("    // constant {0}: {1}, {2}{3}\n", number++,
                    describe(signature, parameter), parameter.type,
                    count == 1 ? ""
                    : half     ? ", high half"
                               : ", low half");
  os << "  ]>";
}
