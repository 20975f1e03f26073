"""The manual's commands for the CMake package, which take the system's compiler."""

import hosts


def test_the_manuals_commands(tmp_path):
    assert ".entry roll(" in hosts.run_manual("mlir.md", "host-compiler", tmp_path)
