add_qview_library(QViewToGPU
  DequantizeKernels.cpp
  DequantizeSchedules.cpp
  Kernels.cpp
  Matmul/DirectKernel.cpp
  Matmul/Launches.cpp
  Matmul/MmaKernel.cpp
  Matmul/Output.cpp
  Matmul/Schedule.cpp
  Matmul/Stage.cpp
  Matmul/Tile.cpp
  Matmul/WeightDecoder.cpp
  Matmul/WgmmaKernel.cpp
  QuantizeKernels.cpp
  QViewToGPU.cpp
  RepackKernel.cpp
  USES_MLIR
  LINK QViewChip QViewTransforms)
