add_qview_library(UpstreamToQView
  Blocks.cpp
  Formula.cpp
  FuseMatmul.cpp
  RaiseCasts.cpp
  RaiseTensors.cpp
  RaiseVectors.cpp
  UpstreamToQView.cpp
  USES_MLIR
  LINK QViewTransforms)
