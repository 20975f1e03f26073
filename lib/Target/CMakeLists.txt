add_qview_library(QViewTarget
  AllocateShared.cpp
  ChooseMapParameters.cpp
  CompileKey.cpp
  Compiler.cpp
  EmitCubin.cpp
  EmitPtx.cpp
  ExactLoads.cpp
  FatalErrors.cpp
  GatherKernels.cpp
  InlineCalls.cpp
  Input/CheckInput.cpp
  Input/Instructions.cpp
  Input/KeptHost.cpp
  Input/Types.cpp
  KernelAbi.cpp
  LowerKernelAbi.cpp
  LowerLaunches.cpp
  Manifest/Arguments.cpp
  Manifest/Expression.cpp
  Manifest/HostValue.cpp
  Manifest/KernelCall.cpp
  Manifest/LaunchPlan.cpp
  Manifest/PlanValues.cpp
  Manifest/WriteManifest.cpp
  Pipeline.cpp
  Registration.cpp
  SealModule.cpp
  SimplifyVectors.cpp
  Toolkit.cpp
  UnwrapHandles.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms QViewToArith QViewToGPU QViewToLinalg QViewToNVGPU QViewToNVVM
    ScalarsToNVVM)
add_subdirectory(InlineDecode)
add_subdirectory(Iree)

# Set-up installs ptxas and libdevice into .venv.
file(GLOB toolkit ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13)
set_source_files_properties(Toolkit.cpp PROPERTIES
  COMPILE_DEFINITIONS QVIEW_BUILD_TOOLKIT="${toolkit}")

# The compile key covers every source of the compiler.
set(compiler_patterns)
foreach(part Chip Conversion Dialect Scalar Target)
  foreach(suffix cpp h td)
    list(APPEND compiler_patterns
      ${PROJECT_SOURCE_DIR}/include/QView/${part}/*.${suffix}
      ${PROJECT_SOURCE_DIR}/lib/${part}/*.${suffix})
  endforeach()
endforeach()
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS ${compiler_patterns})
set(version_file ${CMAKE_CURRENT_BINARY_DIR}/CompilerVersion.inc)
add_custom_command(OUTPUT ${version_file}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${version_file} -DVERSION=${PROJECT_VERSION}
    "-DSOURCES=${compiler_sources}" -P ${PROJECT_SOURCE_DIR}/cmake/WriteCompilerVersion.cmake
  DEPENDS ${compiler_sources}
  VERBATIM)
target_sources(QViewTarget PRIVATE ${version_file})
set_source_files_properties(CompileKey.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
