add_qview_library(QViewRuntime
  Buffer.cpp
  Cache.cpp
  Call.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  Device.cpp
  Element.cpp
  Error.cpp
  Evaluate.cpp
  Execution.cpp
  Formats.cpp
  Manifest.cpp
  Module.cpp
  Plan.cpp
  RawLaunch.cpp
  SimulatorDevice.cpp
  Staging.cpp
  TensorMap.cpp
  Trace.cpp
  Workspace.cpp

  LINK QViewChip QViewScalar QViewSimulator QViewUpstream ${CMAKE_DL_LIBS}
  )
