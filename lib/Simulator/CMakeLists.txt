find_package(Threads REQUIRED GLOBAL)

add_qview_library(QViewSimulator
  Report.cpp
  Simulator.cpp
  TensorMap.cpp
  Hazards/MemoryHazards.cpp
  Hazards/Ordering.cpp
  Hazards/RegisterHazards.cpp
  Instructions/Atomic.cpp
  Instructions/Barrier.cpp
  Instructions/Bits.cpp
  Instructions/Compare.cpp
  Instructions/Control.cpp
  Instructions/Convert.cpp
  Instructions/Copy.cpp
  Instructions/Decoder.cpp
  Instructions/Float.cpp
  Instructions/Fragments.cpp
  Instructions/Half.cpp
  Instructions/Integer.cpp
  Instructions/Matrix.cpp
  Instructions/Memory.cpp
  Instructions/Move.cpp
  Instructions/TensorCopy.cpp
  Instructions/Warp.cpp
  Instructions/Wgmma.cpp
  Machine/Block.cpp
  Machine/Copies.cpp
  Machine/Floats.cpp
  Machine/Grid.cpp
  Machine/Mbarriers.cpp
  Machine/NamedBarriers.cpp
  Machine/Profile.cpp
  Machine/Reduction.cpp
  Machine/SpecialRegisters.cpp
  Machine/Warp.cpp
  Ptx/Lexer.cpp
  Ptx/Linker.cpp
  Ptx/Parser.cpp
  Ptx/Ranking.cpp

  LINK Threads::Threads)
target_include_directories(QViewSimulator PRIVATE .)
# Each simulated operation rounds exactly once, and the loops over lanes vectorize.
target_compile_options(QViewSimulator PRIVATE -ffp-contract=off -fno-math-errno)
