add_qview_library(ScalarsToNVVM
  Converter.cpp
  LaneBuilder.cpp
  ScalarsToNVVM.cpp
  WidenArithmetic.cpp
  USES_MLIR
  LINK QViewChip QViewDialect QViewScalar UpstreamToQView)
