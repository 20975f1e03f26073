find_package(GTest REQUIRED)

# add_qview_unit_test(Name a.cpp ... LINK Library ...)
#
# `make test` runs every program in build/unit.
function(add_qview_unit_test name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LINK} GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  qview_set_warnings(${name})
endfunction()

add_qview_unit_test(ScalarTests Scalar/FloatsTest.cpp LINK QViewChip QViewScalar)
add_subdirectory(Simulator)
add_subdirectory(Runtime)
