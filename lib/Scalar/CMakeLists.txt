add_qview_library(QViewScalar Convert.cpp Element.cpp LINK QViewChip QViewUpstream)
