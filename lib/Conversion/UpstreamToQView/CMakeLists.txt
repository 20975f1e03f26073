add_qview_library(UpstreamToQView RaiseCasts.cpp USES_MLIR LINK QViewDialect)
