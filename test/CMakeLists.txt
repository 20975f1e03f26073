configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_subdirectory(fuzz)
add_subdirectory(unit)

add_qview_library(QViewCompatibility compatibility/v0.1/cpp/Host.cpp USES_MLIR)
