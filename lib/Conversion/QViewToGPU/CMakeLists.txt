add_qview_library(QViewToGPU
  DequantizeKernels.cpp
  DequantizeSchedules.cpp
  QViewToGPU.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms)
