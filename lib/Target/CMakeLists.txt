add_qview_library(QViewTarget
  Registration.cpp
  USES_MLIR
  LINK QViewChip QViewDialect QViewToArith QViewToNVVM)
