add_qview_library(QViewToArith QViewToArith.cpp USES_MLIR LINK QViewDialect)
