add_qview_unit_test(SimulatorTests
  Harness.cpp
  HazardTest.cpp

  LINK QViewSimulator)
