add_qview_library(QViewCAPIRuntime
  Compile.cpp
  Dump.cpp
  Element.cpp
  Error.cpp
  InlineDecode.cpp
  Launch.cpp
  Module.cpp
  Notes.cpp
  Structures.cpp

  LINK QViewRuntime QViewTarget
  )
