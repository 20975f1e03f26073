# The `qview` package. It is assembled in build/python/qview, and installed only into the wheel.

set(bindings_default ON)
if(DEFINED ENV{QVIEW_MLIR_BINDINGS})
  set(bindings_default $ENV{QVIEW_MLIR_BINDINGS})
endif()
option(QVIEW_MLIR_BINDINGS "Build qview.ir, qview.passmanager and qview.dialects" ${bindings_default})

if(NOT TARGET QViewCAPIRuntime)
  return()
endif()

include(MLIRDetectPythonEnv)
include(AddMLIRPython)
mlir_configure_python_dev_packages()
# These keep upstream's functions from adding install rules meant for an LLVM distribution.
set(LLVM_INSTALL_TOOLCHAIN_ONLY ON)
set(LLVM_ENABLE_IDE ON)
set(MLIR_BINDINGS_PYTHON_NB_DOMAIN qview)

set(QVIEW_PACKAGE_DIR ${CMAKE_CURRENT_BINARY_DIR}/qview)
set(QVIEW_EMPTY_SOURCE ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp)
file(CONFIGURE OUTPUT ${QVIEW_EMPTY_SOURCE} CONTENT "")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/qview
  qview/*.py qview/*.pyi qview/py.typed)
# These belong to the MLIR bindings, which are optional.
list(FILTER sources EXCLUDE REGEX "^(dialects|_mlir_libs)/")
declare_mlir_python_sources(QViewPythonSources
  ROOT_DIR ${CMAKE_CURRENT_SOURCE_DIR}/qview
  SOURCES ${sources})
add_mlir_python_modules(QViewPython
  ROOT_PREFIX ${QVIEW_PACKAGE_DIR}
  INSTALL_PREFIX qview
  DECLARED_SOURCES QViewPythonSources)

# One library holds all of QView, so that every extension sees the same MLIR.
add_library(QViewPythonLibrary SHARED ${QVIEW_EMPTY_SOURCE})
target_link_libraries(QViewPythonLibrary PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,QViewCAPIRuntime>")
target_link_options(QViewPythonLibrary PRIVATE
  LINKER:-z,defs LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(QViewPythonLibrary PROPERTIES
  OUTPUT_NAME QViewPython
  LIBRARY_OUTPUT_DIRECTORY ${QVIEW_PACKAGE_DIR}/_mlir_libs
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS QViewPythonLibrary COMPONENT QViewPython LIBRARY DESTINATION qview/_mlir_libs)

add_subdirectory(Runtime)
if(QVIEW_MLIR_BINDINGS)
  add_subdirectory(Bindings)
endif()
if(SKBUILD)
  add_subdirectory(Wheel)
endif()
