add_qview_library(QViewRuntime
  Buffer.cpp
  Cache.cpp
  Call.cpp
  Cuda/Device.cpp
  Cuda/Driver.cpp
  Cuda/Module.cpp
  Device.cpp
  Element.cpp
  Error.cpp
  Evaluate.cpp
  Execution.cpp
  Formats.cpp
  Launch.cpp
  Manifest/JsonCursor.cpp
  Manifest/Manifest.cpp
  Manifest/ReadExpressions.cpp
  Manifest/ReadManifest.cpp
  Manifest/ReadSignature.cpp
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
target_include_directories(QViewRuntime PRIVATE .)
