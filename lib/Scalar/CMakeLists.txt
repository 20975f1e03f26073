add_qview_library(QViewScalar Convert.cpp Element.cpp FloatFormat.cpp LINK QViewChip QViewUpstream)
