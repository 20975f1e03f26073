# How QView's libraries and programs are declared.

include_directories(${PROJECT_SOURCE_DIR}/include)
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

# Debian's static targets depend on the shared LLVM, so name the archives themselves. lld takes
# only the members that it needs, in any order.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(FILTER archives EXCLUDE REGEX "libMLIRCAPI")
add_library(QViewUpstreamArchives INTERFACE)
target_link_libraries(QViewUpstreamArchives INTERFACE ${archives} z zstd)

# The MLIR and LLVM libraries that the compiler links: the shared ones, unless the program or
# library at the end of the chain has the property QVIEW_OWN_LLVM.
set(own_llvm $<BOOL:$<TARGET_PROPERTY:QVIEW_OWN_LLVM>>)
add_library(QViewUpstream INTERFACE)
set_target_properties(QViewUpstream PROPERTIES INTERFACE_LINK_LIBRARIES
  "$<BUILD_INTERFACE:$<IF:${own_llvm},QViewUpstreamArchives,MLIR;LLVM>>;$<INSTALL_INTERFACE:MLIR;LLVM>")

function(qview_set_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-unused-parameter)
endfunction()

# add_qview_library(Name a.cpp ... [USES_MLIR] [LINK Other ...])
#
# USES_MLIR adds the generated headers, MLIR itself and its precompiled header.
function(add_qview_library name)
  cmake_parse_arguments(ARG "USES_MLIR" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  qview_set_warnings(${name})
  if(ARG_USES_MLIR)
    qview_use_mlir(${name})
  endif()
endfunction()

function(qview_use_mlir target)
  target_link_libraries(${target} PUBLIC QViewUpstream)
  add_dependencies(${target} QViewIncGen)
  target_precompile_headers(${target} REUSE_FROM QViewPrecompiled)
  qview_tune_compiler_build(${target})
endfunction()

# Passes spend their time inside MLIR, so optimizing them harder only slows the build.
function(qview_tune_compiler_build target)
  target_compile_options(${target} PRIVATE -O1 -fPIC)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
endfunction()

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(QViewPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
set_target_properties(QViewPrecompiled PROPERTIES EXCLUDE_FROM_ALL ON)
target_precompile_headers(QViewPrecompiled PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)
# Without the timestamp, ccache can reuse the header across build folders.
target_compile_options(QViewPrecompiled PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
qview_tune_compiler_build(QViewPrecompiled)
