file(GLOB pypi_cuda_headers ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13/include)
find_path(QVIEW_CUDA_INCLUDE_DIR cuda.h HINTS ${pypi_cuda_headers} PATHS /usr/local/cuda/include REQUIRED)

# With its folder on LD_LIBRARY_PATH, any program takes it for the CUDA driver.
add_library(QViewStandInDriver SHARED StandInDriver.cpp)
target_include_directories(QViewStandInDriver SYSTEM PUBLIC ${QVIEW_CUDA_INCLUDE_DIR})
target_link_libraries(QViewStandInDriver PRIVATE QViewSimulator)
target_link_options(QViewStandInDriver PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(QViewStandInDriver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
qview_set_warnings(QViewStandInDriver)

# Linking the stand-in makes it the libcuda.so.1 that the runtime finds, GPU or not.
add_qview_unit_test(RuntimeTests
  ArgumentTest.cpp
  CacheTest.cpp
  CudaDeviceTest.cpp
  DriverAbi.cpp
  LaunchTest.cpp
  ManifestTest.cpp
  TensorMapTest.cpp

  LINK QViewRuntime QViewStandInDriver
  )
target_include_directories(RuntimeTests PRIVATE ${PROJECT_SOURCE_DIR}/lib/Runtime)
target_compile_definitions(RuntimeTests PRIVATE QVIEW_TEST_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/Inputs")
