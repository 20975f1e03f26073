add_qview_library(UpstreamToQView
  Blocks.cpp
  Dequantize.cpp
  FoldUsers.cpp
  Formula.cpp
  FuseMatmul.cpp
  RaiseCasts.cpp
  RaiseQuant.cpp
  RaiseTensors.cpp
  RaiseVectors.cpp
  UpstreamToQView.cpp
  USES_MLIR
  LINK QViewTransforms)
