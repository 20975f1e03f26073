# What only the wheel needs: its own copy of MLIR and LLVM, and the tools.

set_target_properties(QViewUpstream PROPERTIES INTERFACE_LINK_LIBRARIES QViewUpstreamArchives)
target_link_options(QViewPythonLibrary PRIVATE
  LINKER:--gc-sections LINKER:--icf=safe LINKER:--as-needed)

# A static copy of MLIR in each tool would triple the wheel. So each tool's `main` goes into the
# library under another name, and the program that is installed only calls it.
function(add_qview_wheel_tool tool entry)
  get_target_property(folder ${tool} SOURCE_DIR)
  get_target_property(sources ${tool} SOURCES)
  list(TRANSFORM sources PREPEND ${folder}/)
  add_library(${entry} OBJECT ${sources})
  target_compile_definitions(${entry} PRIVATE
    main=${entry} $<TARGET_PROPERTY:${tool},COMPILE_DEFINITIONS>)
  target_compile_options(${entry} PRIVATE -O1 -Werror=return-type)
  get_target_property(libraries ${tool} LINK_LIBRARIES)
  target_link_libraries(${entry} PUBLIC ${libraries})
  add_dependencies(${entry} QViewIncGen)
  target_sources(QViewPythonLibrary PRIVATE $<TARGET_OBJECTS:${entry}>)

  add_executable(${tool}-launcher Launcher.cpp)
  target_compile_definitions(${tool}-launcher PRIVATE QVIEW_TOOL_MAIN=${entry})
  target_link_libraries(${tool}-launcher PRIVATE QViewPythonLibrary)
  set_target_properties(${tool}-launcher PROPERTIES
    OUTPUT_NAME ${tool}
    RUNTIME_OUTPUT_DIRECTORY ${QVIEW_PACKAGE_DIR}/bin
    INSTALL_RPATH $ORIGIN/../_mlir_libs)
  install(TARGETS ${tool}-launcher COMPONENT QViewPython RUNTIME DESTINATION qview/bin)
  add_dependencies(QViewPython ${tool}-launcher)
endfunction()

add_qview_wheel_tool(qview-opt qviewOptMain)
add_qview_wheel_tool(qview-run qviewRunMain)
