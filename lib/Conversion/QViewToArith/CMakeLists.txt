add_qview_library(QViewToArith Encode.cpp Lanes.cpp QViewToArith.cpp USES_MLIR LINK QViewTransforms)
