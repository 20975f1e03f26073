nanobind_add_module(QViewPythonRuntime NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN qview_runtime
  Arguments.cpp
  Array.cpp
  Errors.cpp
  Module.cpp)
qview_set_warnings(QViewPythonRuntime)
target_link_libraries(QViewPythonRuntime PRIVATE QViewPythonLibrary)
set_target_properties(QViewPythonRuntime PROPERTIES
  OUTPUT_NAME _runtime
  LIBRARY_OUTPUT_DIRECTORY ${QVIEW_PACKAGE_DIR}
  INSTALL_RPATH $ORIGIN/_mlir_libs)
install(TARGETS QViewPythonRuntime COMPONENT QViewPython LIBRARY DESTINATION qview)
add_dependencies(QViewPython QViewPythonRuntime)
