add_qview_library(QViewToNVGPU
  OrderCopies.cpp
  QViewToNVGPU.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms)
