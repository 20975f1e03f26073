//===- Launcher.cpp - A tool whose code is in the package's library -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

int QVIEW_TOOL_MAIN(int argc, char **argv);

int main(int argc, char **argv) { return QVIEW_TOOL_MAIN(argc, argv); }
