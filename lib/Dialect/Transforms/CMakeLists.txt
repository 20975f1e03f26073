add_qview_library(QViewTransforms
  CheckAlignment.cpp
  CheckBarriers.cpp
  Divisibility.cpp
  ExpandViews.cpp
  IndexBuilder.cpp
  MemRefPointers.cpp
  SplitCheckedReads.cpp
  TypeExpansion.cpp
  UnwrapPacked.cpp
  ViewFields.cpp
  ViewReader.cpp
  USES_MLIR
  LINK QViewDialect)
