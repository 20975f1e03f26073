cmake_minimum_required(VERSION 3.25)
project(HostCompiler LANGUAGES C CXX)

# QView's own build also includes this folder, to lint it.
if(PROJECT_IS_TOP_LEVEL)
  find_package(QView 0.1 REQUIRED CONFIG)
  list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
  include(TableGen)
  include(AddLLVM)
  include(AddMLIR)
  include_directories(SYSTEM ${QVIEW_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
endif()

set(LLVM_TARGET_DEFINITIONS Host.td)
mlir_tablegen(HostDialect.h.inc -gen-dialect-decls)
mlir_tablegen(HostDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(HostAttrs.h.inc -gen-attrdef-decls)
mlir_tablegen(HostAttrs.cpp.inc -gen-attrdef-defs)
add_public_tablegen_target(HostIncGen)

add_executable(host-compiler host-compiler.cpp)
add_dependencies(host-compiler HostIncGen)
target_include_directories(host-compiler SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(host-compiler PRIVATE QViewTarget)
