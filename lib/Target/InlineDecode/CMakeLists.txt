target_sources(QViewTarget PRIVATE CudaHeader.cpp DecodeKernel.cpp FindSchemes.cpp InlineDecode.cpp)
