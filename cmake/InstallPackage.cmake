# The component QViewDevelopment: what `find_package(QView)` gives another MLIR compiler.

include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME QViewDevelopment)
set(package lib/cmake/qview)

install(TARGETS QViewChip QViewDialect QViewScalar QViewTarget QViewToArith QViewToGPU QViewToLinalg QViewToNVGPU
  QViewToNVVM QViewTransforms QViewUpstream ScalarsToNVVM UpstreamToQView
  EXPORT QViewTargets ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
# QViewTarget reads manifests through the runtime.
install(TARGETS QViewRuntime QViewSimulator EXPORT QViewTargets ARCHIVE DESTINATION lib)
set(tools qview-lsp-server qview-opt qview-run QViewPlugin)
set_target_properties(${tools} PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS ${tools} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/QView ${PROJECT_BINARY_DIR}/include/QView
  DESTINATION include
  FILES_MATCHING PATTERN *.h PATTERN *.td PATTERN *.def PATTERN *.inc
  PATTERN CMakeFiles EXCLUDE PATTERN Runtime EXCLUDE PATTERN Simulator EXCLUDE
  # No public header needs these.
  REGEX "/(CompileKey|Divisibility|FloatFormat|IndexBuilder|InlineDecode)[.]h$" EXCLUDE
  REGEX "/(Iree|MemRefPointers|ScalarsToNVVM|ScaleRules|ViewFields)[.]h$" EXCLUDE)

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/QViewConfig.cmake.in QViewConfig.cmake
  INSTALL_DESTINATION ${package})
write_basic_package_version_file(QViewConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT QViewTargets DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/QViewConfig.cmake ${PROJECT_BINARY_DIR}/QViewConfigVersion.cmake
  DESTINATION ${package})

# The component QViewC: what `find_package(QViewC)` gives any program. It needs no MLIR.

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME QViewC)
set(package lib/cmake/qviewc)

install(TARGETS QView EXPORT QViewCConfig LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/QView-c DESTINATION include
  PATTERN Dialect.h EXCLUDE PATTERN Private EXCLUDE)
install(EXPORT QViewCConfig NAMESPACE QView:: DESTINATION ${package})
write_basic_package_version_file(QViewCConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/QViewCConfigVersion.cmake DESTINATION ${package})
