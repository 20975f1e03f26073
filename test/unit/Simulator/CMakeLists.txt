add_qview_unit_test(SimulatorTests
  Harness.cpp
  HazardTest.cpp
  InstructionTest.cpp
  LaunchTest.cpp
  ParserTest.cpp

  LINK QViewSimulator)
