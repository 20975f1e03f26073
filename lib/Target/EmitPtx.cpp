//===- EmitPtx.cpp - From LLVM ops to PTX ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ExactLoads.h"
#include "FatalErrors.h"
#include "QView/Target/Emit.h"
#include "Toolkit.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Internalize.h"

#include <mutex>

using namespace mlir;
using namespace qview;

namespace {
/// The pipeline's result.
struct SealedModule {
  gpu::GPUModuleOp op;
  NVVM::NVVMTargetAttr target;
};

/// All of LLVM's state for one module.
struct Backend {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
  llvm::SmallString<0> ptx;
  std::string errors;
};
} // namespace

static FailureOr<SealedModule> findSealedModule(ModuleOp host) {
  auto modules = host.getOps<gpu::GPUModuleOp>();
  if (llvm::hasSingleElement(modules))
    if (ArrayAttr targets = (*modules.begin()).getTargetsAttr())
      if (auto target = dyn_cast<NVVM::NVVMTargetAttr>(targets[0]))
        return SealedModule{*modules.begin(), target};
  return emitError(host.getLoc(),
                   "the module is not lowered; add --qview-pipeline");
}

static llvm::TargetMachine *createMachine(NVVM::NVVMTargetAttr attr) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  return llvm::TargetRegistry::lookupTarget(triple, error)
      ->createTargetMachine(triple, attr.getChip(), attr.getFeatures(),
                            llvm::TargetOptions(), std::nullopt, std::nullopt,
                            llvm::CodeGenOptLevel::Aggressive);
}

static void collectError(const llvm::DiagnosticInfo *diagnostic, void *errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

/// Where the first use of a symbol is.
static Location locateUse(gpu::GPUModuleOp module, StringRef name) {
  auto uses = SymbolTable::getSymbolUses(
      StringAttr::get(module.getContext(), name), &module.getBodyRegion());
  return uses && !uses->empty() ? uses->begin()->getUser()->getLoc()
                                : module.getLoc();
}

/// libdevice asks whether to round square roots and quotients correctly. LLVM's
/// own answer is no.
static void askForPreciseMath(llvm::Module &module) {
  llvm::Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  for (llvm::User *user : llvm::make_early_inc_range(reflect->users())) {
    auto *call = dyn_cast<llvm::CallInst>(user);
    StringRef question;
    if (call && llvm::getConstantStringInfo(call->getArgOperand(0), question) &&
        question.starts_with("__CUDA_PREC_")) {
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
      call->eraseFromParent();
    }
  }
}

static LogicalResult linkLibdevice(Backend &backend, gpu::GPUModuleOp source) {
  auto needed =
      llvm::find_if(*backend.module, [](const llvm::Function &function) {
        return function.isDeclaration() &&
               function.getName().starts_with("__nv_");
      });
  if (needed == backend.module->end())
    return success();
  Location loc = locateUse(source, needed->getName());
  FailureOr<std::string> path =
      findInToolkit("nvvm/libdevice/libdevice.10.bc", loc);
  if (failed(path))
    return failure();

  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> library =
      llvm::getLazyIRFileModule(*path, error, backend.context);
  if (!library)
    return emitError(loc) << "cannot read '" << *path
                          << "': " << error.getMessage();
  library->setTargetTriple(backend.module->getTargetTriple());
  library->setDataLayout(backend.module->getDataLayout());
  if (llvm::Linker::linkModules(*backend.module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded))
    return emitError(loc) << "cannot link '" << *path
                          << "': " << backend.errors;
  askForPreciseMath(*backend.module);
  return success();
}

/// ptxas links nothing but the driver's own routines and dynamic shared memory.
static LogicalResult checkDefined(llvm::Module &module,
                                  gpu::GPUModuleOp source) {
  for (llvm::GlobalObject &object : module.global_objects()) {
    StringRef name = object.getName();
    bool isShared = object.getAddressSpace() ==
                    llvm::to_underlying(NVVM::NVVMMemorySpace::Shared);
    if (object.isDeclaration() && !object.use_empty() && !isShared &&
        !name.starts_with("llvm.") &&
        !llvm::is_contained({"vprintf", "__assertfail", "__nvvm_reflect"},
                            name))
      return emitError(locateUse(source, name))
             << "'" << name
             << "' is used but never defined; define it in the gpu.module";
  }
  return success();
}

static void optimize(Backend &backend) {
  llvm::internalizeModule(*backend.module, [](const llvm::GlobalValue &value) {
    auto *function = dyn_cast<llvm::Function>(&value);
    return function &&
           function->getCallingConv() == llvm::CallingConv::PTX_Kernel;
  });
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(backend.machine.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3)
      .run(*backend.module, modules);
}

static void generateCode(Backend &backend) {
  llvm::raw_svector_ostream stream(backend.ptx);
  ExactLoadsPassManager passes;
  backend.machine->addPassesToEmitFile(passes, stream, nullptr,
                                       llvm::CodeGenFileType::AssemblyFile);
  passes.run(*backend.module);
}

/// LLVM's messages have no location, but most name the function.
static LogicalResult reportBackendError(SealedModule source,
                                        StringRef message) {
  Location loc = source.op.getLoc();
  for (auto function : source.op.getOps<LLVM::LLVMFuncOp>())
    if (message.ends_with(("In function: " + function.getName()).str()) ||
        message.contains(("in function " + function.getName() + " ").str()))
      loc = function.getLoc();
  return emitError(loc) << "LLVM cannot compile this for "
                        << source.target.getChip()
                        << "; remove what it names, or choose a later chip: "
                        << message.split('\n').first;
}

FailureOr<std::string> qview::emitPtx(ModuleOp module) {
  FailureOr<SealedModule> source = findSealedModule(module);
  if (failed(source))
    return failure();

  auto backend = std::make_unique<Backend>();
  backend->context.setDiagnosticHandlerCallBack(collectError, &backend->errors);
  backend->module =
      translateModuleToLLVMIR(source->op, backend->context, "qview");
  if (!backend->module)
    return emitError(source->op.getLoc(),
                     "cannot translate the kernels to LLVM IR");
  backend->machine.reset(createMachine(source->target));
  backend->module->setTargetTriple(backend->machine->getTargetTriple());
  backend->module->setDataLayout(backend->machine->createDataLayout());
  if (failed(linkLibdevice(*backend, source->op)) ||
      failed(checkDefined(*backend->module, source->op)))
    return failure();

  if (std::optional<std::string> fatal = catchFatalError([&] {
        optimize(*backend);
        generateCode(*backend);
      })) {
    llvm::BuryPointer(std::move(backend));
    return reportBackendError(*source, *fatal);
  }
  if (!backend->errors.empty())
    return reportBackendError(*source, backend->errors);
  return std::string(backend->ptx);
}
