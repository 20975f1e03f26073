add_subdirectory(Dialect)
add_subdirectory(Runtime)
target_sources(QViewCAPIRuntime PRIVATE Runtime/Structures.cpp)
add_subdirectory(Library)
