# MLIR's own Python bindings under the prefix `qview`, with the qview dialect added.

if(DEFINED ENV{QVIEW_MLIR_SOURCE_DIR})
  set(MLIR_SOURCE_DIR $ENV{QVIEW_MLIR_SOURCE_DIR}/mlir)
  if(NOT EXISTS ${MLIR_SOURCE_DIR}/python/CMakeLists.txt)
    message(FATAL_ERROR
      "QVIEW_MLIR_SOURCE_DIR must be a checkout of llvm-project, but there is no ${MLIR_SOURCE_DIR}/python")
  endif()
else()
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-mlir-sources.sh
    OUTPUT_VARIABLE MLIR_SOURCE_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

# Glue code gains nothing from a slower build.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
set(MLIR_PYTHON_PACKAGE_PREFIX qview)
add_compile_definitions("MLIR_PYTHON_PACKAGE_PREFIX=qview.")

# Debian's target also asks for z3, which the extensions do not use.
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES LLVMDemangle)

# Upstream's file declares the MLIRPythonSources.* targets. It also declares a package of its own,
# which is never built, out of object files that Debian does not ship; hence the empty library.
function(add_mlir_aggregate name)
  add_library(${name} SHARED ${QVIEW_EMPTY_SOURCE})
endfunction()
block()
  set(MLIR_BINARY_DIR ${CMAKE_CURRENT_BINARY_DIR}/unused)
  set(MLIR_BINDINGS_PYTHON_INSTALL_PREFIX mlir)
  set(MLIR_BINDINGS_PYTHON_NB_DOMAIN unused)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  add_subdirectory(${MLIR_SOURCE_DIR}/python upstream EXCLUDE_FROM_ALL)
endblock()

# The shared libMLIR has none of MLIR's C interface.
set(c_interfaces Debug Func GPU IR Interfaces NVGPU Transforms)
list(TRANSFORM c_interfaces REPLACE ".+" "${LLVM_LIBRARY_DIR}/libMLIRCAPI\\0.a")
list(JOIN c_interfaces "," c_interfaces)
target_link_libraries(QViewPythonLibrary PRIVATE
  "$<LINK_LIBRARY:WHOLE_ARCHIVE,QViewCAPIDialect,${c_interfaces}>")

declare_mlir_python_sources(QViewDialectSources
  ROOT_DIR ${PROJECT_SOURCE_DIR}/python/qview
  SOURCES _mlir_libs/_site_initialize_0.py)
declare_mlir_dialect_python_bindings(
  ADD_TO_PARENT QViewDialectSources
  ROOT_DIR ${PROJECT_SOURCE_DIR}/python/qview
  TD_FILE dialects/QViewOps.td
  SOURCES dialects/_parsed_attrs.py dialects/qview.py
  DIALECT_NAME qview
  GEN_ENUM_BINDINGS)
declare_mlir_python_extension(QViewDialectSources.Extension
  ADD_TO_PARENT QViewDialectSources
  MODULE_NAME _qviewDialect
  SOURCES DialectModule.cpp
  PRIVATE_LINK_LIBS LLVMSupport)

set(dialects arith builtin cf func gpu math memref nvgpu nvvm scf vector)
list(TRANSFORM dialects PREPEND MLIRPythonSources.Dialects.)
add_mlir_python_modules(QViewPythonBindings
  ROOT_PREFIX ${QVIEW_PACKAGE_DIR}
  INSTALL_PREFIX qview
  DECLARED_SOURCES MLIRPythonSources.Core ${dialects} QViewDialectSources
  COMMON_CAPI_LINK_LIBS QViewPythonLibrary)
add_dependencies(QViewPython QViewPythonBindings)
