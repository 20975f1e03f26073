target_sources(QViewTarget PRIVATE
  Arguments.cpp Convention.cpp Executable.cpp HostText.cpp TensorFunction.cpp)
# For the manifest's reader, which checks every reference in it.
target_link_libraries(QViewTarget PRIVATE QViewRuntime)
