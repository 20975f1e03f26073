add_subdirectory(qview-opt)
add_subdirectory(qview-run)
