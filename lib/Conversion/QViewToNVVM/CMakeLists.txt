add_qview_library(QViewToNVVM
  BitMover.cpp
  QViewToNVVM.cpp
  RegisterBuilder.cpp
  Scaler.cpp
  Tables.cpp
  UnpackFloats.cpp
  UnpackIntegers.cpp
  USES_MLIR
  LINK QViewChip QViewDialect QViewToArith)
