add_library(QViewPlugin MODULE Plugin.cpp)
target_link_libraries(QViewPlugin PRIVATE QViewTarget)
target_compile_definitions(QViewPlugin PRIVATE QVIEW_VERSION="${PROJECT_VERSION}")
set_target_properties(QViewPlugin PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
qview_set_warnings(QViewPlugin)
qview_use_mlir(QViewPlugin)
