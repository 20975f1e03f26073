# Fails if a file includes what the table in docs/architecture.md does not give its folder.
# Usage: cmake -P CheckDependencies.cmake, in the source folder.

cmake_minimum_required(VERSION 3.25)

# check(FOLDERS lib/X ... MAY_USE prefix ...), where a prefix starts an #include's path.
function(check)
  cmake_parse_arguments(ARG "" "" "FOLDERS;MAY_USE" ${ARGN})
  list(JOIN ARG_MAY_USE "|" allowed)
  foreach(folder ${ARG_FOLDERS})
    string(REGEX REPLACE "^lib/" "include/QView/" headers ${folder})
    file(GLOB_RECURSE files RELATIVE ${CMAKE_SOURCE_DIR} ${folder}/*.h ${folder}/*.cpp ${headers}/*.h)
    foreach(file ${files})
      file(STRINGS ${file} includes REGEX "^#include [\"<]((QView|mlir|llvm)(-c)?/|\\.\\./\\.\\./)")
      list(FILTER includes EXCLUDE REGEX "^#include .(${allowed})")
      foreach(include ${includes})
        message(SEND_ERROR "${file}: ${folder} may not ${include}")
      endforeach()
    endforeach()
  endforeach()
endfunction()

set(scalar QView/Chip/ QView/Scalar/ llvm/)
set(ir ${scalar} QView/Dialect/IR/ mlir/)
set(dialect ${ir} QView/Dialect/Transforms/)
set(conversion ${dialect} QView/Conversion/)
set(target ${conversion} QView/Target/ QView/Runtime/Manifest.h QView/Runtime/TensorMap.h)
set(runtime ${scalar} QView/Simulator/ QView/Runtime/ QView-c/Error.h QView-c/Launch.h)

check(FOLDERS lib/Chip MAY_USE QView/Chip/)
check(FOLDERS lib/Scalar MAY_USE ${scalar})
check(FOLDERS lib/Dialect/IR MAY_USE ${ir})
check(FOLDERS lib/Dialect/Transforms MAY_USE ${dialect})
check(FOLDERS lib/Conversion MAY_USE ${conversion})
check(FOLDERS lib/Target MAY_USE ${target})
check(FOLDERS lib/Simulator MAY_USE QView/Simulator/)
check(FOLDERS lib/Runtime MAY_USE ${runtime})
check(FOLDERS python MAY_USE QView-c/ mlir-c/ mlir/Bindings/)
