# The fuzzer has its own, instrumented build of the simulator. `make fuzz` runs it.
get_target_property(sources QViewSimulator SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/lib/Simulator/)
add_library(QViewSimulatorSanitized STATIC EXCLUDE_FROM_ALL ${sources})
set_target_properties(QViewSimulatorSanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(QViewSimulatorSanitized PRIVATE ${PROJECT_SOURCE_DIR}/lib/Simulator)
target_compile_options(QViewSimulatorSanitized PUBLIC
  -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)

add_executable(ptx-fuzzer EXCLUDE_FROM_ALL PtxFuzzer.cpp)
target_link_libraries(ptx-fuzzer PRIVATE QViewSimulatorSanitized)
target_link_options(ptx-fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
