//===- Types.cpp - Refuses types that a kernel cannot hold ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "QView/Conversion/UpstreamToQView.h"
#include "QView/Dialect/IR/QViewOps.h"
#include "QView/Dialect/Transforms/Divisibility.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace qview;

/// Far more than a thread's registers hold. LLVM fails at 65,536.
static constexpr uint64_t maxVectorElements = 4096;

/// LLVM's time grows with the square of an integer's width.
static constexpr unsigned maxIntegerBits = 4096;
/// PTX spells out each element of an initial value, even a splat's.
static constexpr uint64_t maxInitialBytes = 64 << 20;
/// All of a thread's local memory, on every chip.
static constexpr uint64_t maxPrivateBytes = 512 << 10;

/// Of the extents that are static and not 0, as a view's type counts them.
static uint64_t countElements(ShapedType type) {
  uint64_t elements = 1;
  for (int64_t extent : type.getShape())
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(extent, 1));
  return elements;
}

static uint64_t countBytes(MemRefType type) {
  return llvm::SaturatingMultiply<uint64_t>(countElements(type),
                                            getElementBytes(type));
}

LogicalResult qview::checkMemRefSizes(Operation *op) {
  for (Type type : op->getOperandTypes())
    if (isa<MemRefType>(type) &&
        countElements(cast<ShapedType>(type)) > maxElements)
      return op->emitOpError()
             << "takes " << type << ", but a memref has at most 2^48 elements";
  return success();
}

/// Why a kernel cannot hold a value of this type; empty if it can.
static StringRef findTypeProblem(Type type) {
  if (isa<TensorType>(type))
    return "bufferize first";
  if (isa<UnrankedMemRefType>(type))
    return "give it a rank";
  auto memref = dyn_cast<MemRefType>(type);
  auto vector = dyn_cast<VectorType>(memref ? memref.getElementType() : type);
  if (vector && vector.isScalable())
    return "use a vector of fixed length";
  if (vector && countElements(vector) > maxVectorElements)
    return "a vector has at most 4096 elements";

  Type element = getElementTypeOrSelf(getElementTypeOrSelf(type));
  if (isa<Float80Type, Float128Type, ComplexType>(element))
    return "use f16, bf16, f32 or f64";
  if (element.isInteger() && element.getIntOrFloatBitWidth() > maxIntegerBits)
    return "an integer has at most 4096 bits";
  if (!memref)
    return {};
  if (!memref.isStrided())
    return "use a strided layout";
  if (!element.isIntOrIndexOrFloat())
    return "a memref holds integers, floats or vectors of them";
  if (element.isInteger() && !element.isInteger(1) &&
      element.getIntOrFloatBitWidth() % 8 != 0)
    return "hold packed codes as i8, and read them through a quantized view";
  if (!getMemorySpace(memref) &&
      !isa<gpu::AddressSpaceAttr>(memref.getMemorySpace()))
    return "use no memory space, or a #gpu.address_space";
  return {};
}

static LogicalResult checkType(Type type, Location loc) {
  StringRef problem = findTypeProblem(type);
  if (problem.empty())
    return success();
  return emitError(loc) << "the type " << type
                        << " is not supported in a kernel; " << problem;
}

/// Narrow floats are converted and compared, but have no arithmetic.
static LogicalResult checkNarrowArithmetic(Operation *op) {
  if (auto atomic = dyn_cast<memref::AtomicRMWOp>(op);
      atomic && atomic.getType().isTF32())
    return op->emitOpError("would leave memory unrounded, since no atomic "
                           "rounds to tf32; accumulate in f32");
  bool computes =
      isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) ||
      isa<vector::FMAOp, vector::ReductionOp, vector::MultiDimReductionOp,
          vector::ContractionOp, vector::OuterProductOp, vector::ScanOp,
          memref::AtomicRMWOp, gpu::AllReduceOp, gpu::SubgroupReduceOp>(op);
  if (!computes || isNumericCast(op) ||
      isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    return success();
  if (auto compare = dyn_cast<arith::CmpFOp>(op)) {
    Type element = getElementTypeOrSelf(compare.getLhs());
    return ConvertOp::verifyElements([&] { return op->emitOpError(); }, element,
                                     Float64Type::get(op->getContext()),
                                     Rounding::NearestEven);
  }
  for (Value value : llvm::concat<Value>(ValueRange(op->getOperands()),
                                         ValueRange(op->getResults())))
    if (isNarrowFloat(value.getType()))
      return op->emitOpError()
             << "cannot compute on " << value.getType()
             << "; extend it with arith.extf, and compute in f16, bf16, tf32 "
                "or f32";
  return success();
}

static LogicalResult checkGlobal(memref::GlobalOp global) {
  if (failed(checkType(global.getType(), global.getLoc())))
    return failure();
  if (isa_and_present<ElementsAttr>(global.getInitialValueAttr()) &&
      countBytes(global.getType()) > maxInitialBytes)
    return emitError(global.getLoc())
           << "a global's initial value has at most 64 MiB, got "
           << global.getType() << "; pass the array as an argument";
  return success();
}

static LogicalResult checkPrivateMemory(Operation *op) {
  ValueRange buffers;
  if (isa<memref::AllocaOp>(op))
    buffers = op->getResults();
  else if (auto kernel = dyn_cast<gpu::GPUFuncOp>(op))
    buffers = kernel.getPrivateAttributions();
  for (Value buffer : buffers)
    if (countBytes(cast<MemRefType>(buffer.getType())) > maxPrivateBytes)
      return emitError(buffer.getLoc())
             << "a thread has at most 512 KiB of private memory, got "
             << buffer.getType() << "; pass the array as an argument";
  return success();
}

LogicalResult qview::checkDeviceTypes(Operation *op) {
  if (isa<arith::BitcastOp, arith::IndexCastOp, arith::IndexCastUIOp>(op) &&
      isa<MemRefType>(op->getResult(0).getType()))
    return op->emitOpError("cannot cast a memref; cast the loaded values");
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && isa<MemRefType>(constant.getType()))
    return op->emitOpError(
        "cannot make a memref; use a constant memref.global");
  SmallVector<Value> values(op->getResults());
  for (Region &region : op->getRegions())
    for (Block &block : region)
      llvm::append_range(values, block.getArguments());
  for (Value value : values)
    if (failed(checkType(value.getType(), value.getLoc())))
      return failure();
  if (auto global = dyn_cast<memref::GlobalOp>(op))
    return checkGlobal(global);
  return failure(failed(checkMemRefSizes(op)) ||
                 failed(checkPrivateMemory(op)) ||
                 failed(checkNarrowArithmetic(op)));
}
