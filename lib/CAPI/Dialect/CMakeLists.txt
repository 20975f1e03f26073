add_qview_library(QViewCAPIDialect Dialect.cpp USES_MLIR LINK QViewDialect QViewTarget)
