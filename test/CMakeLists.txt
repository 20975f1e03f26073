configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_subdirectory(fuzz)
add_subdirectory(unit)

add_qview_library(QViewCompatibility compatibility/v0.1/cpp/Host.cpp USES_MLIR)

# The C library's scenarios in one program, which `make test-threads` instruments.
add_executable(c-scenarios EXCLUDE_FROM_ALL hosts/c_library.c)
target_link_libraries(c-scenarios PRIVATE QViewCAPIRuntime)
