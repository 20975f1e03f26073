add_qview_library(QViewToNVVM
  Fp4Table.cpp
  QViewToNVVM.cpp
  RegisterBuilder.cpp
  Scaler.cpp
  UnpackFloats.cpp
  UnpackIntegers.cpp
  USES_MLIR
  LINK QViewChip QViewDialect QViewToArith)
