cmake_minimum_required(VERSION 3.25)
project(QView VERSION 0.1.0 LANGUAGES C CXX)

option(QVIEW_BUILD_TESTS "Build the unit tests and configure lit" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
list(APPEND CMAKE_MODULE_PATH
  ${PROJECT_SOURCE_DIR}/cmake ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(AddQView)

add_custom_target(check-dependencies ALL
  COMMAND ${CMAKE_COMMAND} -P cmake/CheckDependencies.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Checking what each folder includes")

add_subdirectory(include/QView)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(python)
if(QVIEW_BUILD_TESTS)
  add_subdirectory(examples/host-compiler)
  add_subdirectory(test)
endif()
if(NOT SKBUILD)
  include(InstallPackage)
endif()
