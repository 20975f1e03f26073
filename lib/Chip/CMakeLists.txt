add_qview_library(QViewChip Chip.cpp)
