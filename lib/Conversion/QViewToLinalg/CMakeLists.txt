add_qview_library(QViewToLinalg
  Arrays.cpp
  Quantize.cpp
  QViewToLinalg.cpp
  Scalarize.cpp
  StoredTensor.cpp
  StrictFloats.cpp
  USES_MLIR
  LINK QViewToArith ScalarsToNVVM)
