add_qview_library(QViewToNVGPU
  LowerMma.cpp
  OrderCopies.cpp
  QViewToNVGPU.cpp
  Roles.cpp
  ThreadCopies.cpp
  TmaCopies.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms)
