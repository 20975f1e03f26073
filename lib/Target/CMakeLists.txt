add_qview_library(QViewTarget
  AllocateShared.cpp
  CheckInput.cpp
  Compiler.cpp
  EmitCubin.cpp
  EmitPtx.cpp
  FatalErrors.cpp
  GatherKernels.cpp
  KernelAbi.cpp
  LowerKernelAbi.cpp
  Manifest/Arguments.cpp
  Manifest/Expression.cpp
  Manifest/LaunchPlan.cpp
  Manifest/WriteManifest.cpp
  Pipeline.cpp
  Registration.cpp
  SealModule.cpp
  SimplifyVectors.cpp
  Toolkit.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms QViewToArith QViewToGPU QViewToNVGPU QViewToNVVM)

# Set-up installs ptxas and libdevice into .venv.
file(GLOB toolkit ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13)
set_source_files_properties(Toolkit.cpp PROPERTIES
  COMPILE_DEFINITIONS QVIEW_BUILD_TOOLKIT="${toolkit}")
