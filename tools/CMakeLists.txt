add_subdirectory(plugin)
add_subdirectory(qview-lsp-server)
add_subdirectory(qview-opt)
add_subdirectory(qview-run)
