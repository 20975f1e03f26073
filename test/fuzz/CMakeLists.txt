# scripts/fuzz.sh builds these with the preset "sanitize", which instruments the libraries too.
function(add_fuzzer name source library)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${library})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endfunction()

add_fuzzer(attribute-fuzzer AttributeFuzzer.cpp QViewDialect)
add_fuzzer(manifest-fuzzer ManifestFuzzer.cpp QViewRuntime)
add_fuzzer(ptx-fuzzer PtxFuzzer.cpp QViewSimulator)
