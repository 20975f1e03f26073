add_qview_library(QViewToGPU
  DequantizeKernels.cpp
  DequantizeSchedules.cpp
  Kernels.cpp
  QuantizeKernels.cpp
  QViewToGPU.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms)
