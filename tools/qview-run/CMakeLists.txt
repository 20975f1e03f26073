add_executable(qview-run Arguments.cpp Npy.cpp qview-run.cpp)
target_link_libraries(qview-run PRIVATE QViewCAPIRuntime)
qview_set_warnings(qview-run)
