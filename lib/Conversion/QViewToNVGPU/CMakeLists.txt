add_qview_library(QViewToNVGPU
  OrderCopies.cpp
  QViewToNVGPU.cpp
  ThreadCopies.cpp
  TmaCopies.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms)
