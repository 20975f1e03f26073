add_executable(qview-opt qview-opt.cpp)
target_link_libraries(qview-opt PRIVATE QViewTarget)
qview_set_warnings(qview-opt)
qview_use_mlir(qview-opt)
