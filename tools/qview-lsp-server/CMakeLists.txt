add_executable(qview-lsp-server qview-lsp-server.cpp)
target_link_libraries(qview-lsp-server PRIVATE QViewTarget)
qview_set_warnings(qview-lsp-server)
qview_use_mlir(qview-lsp-server)
