add_qview_library(QViewCAPIRuntime
  Compile.cpp
  Dump.cpp
  Error.cpp
  Launch.cpp
  Module.cpp

  LINK QViewRuntime QViewTarget
  )
