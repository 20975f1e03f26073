# libQView.so: the C interface with a copy of MLIR and LLVM that no other code can see or replace.

file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(QView SHARED ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp)
target_link_libraries(QView PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,QViewCAPIRuntime>")
# Devices and caches live as long as the process, so the library is never unloaded.
target_link_options(QView PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic
  LINKER:-z,defs LINKER:-z,nodelete LINKER:--gc-sections LINKER:--as-needed LINKER:--strip-all)
set_target_properties(QView PROPERTIES
  QVIEW_OWN_LLVM ON
  VERSION ${PROJECT_VERSION}
  # A program runs with every later version: see docs/c.md.
  SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
