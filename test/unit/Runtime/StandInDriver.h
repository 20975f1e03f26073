//===- StandInDriver.h - What tests can ask the stand-in --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TEST_UNIT_RUNTIME_STANDINDRIVER_H
#define QVIEW_TEST_UNIT_RUNTIME_STANDINDRIVER_H

#include <cstddef>

extern "C" {
/// `function` is an exported name, such as "cuLaunchKernel".
int standInCountCalls(const char *function);
size_t standInCountAllocations();
/// Makes launches return at once, to measure the work before them.
void standInDiscardLaunches(bool discard);
/// Poses as another release, such as 12080 and 87 for CUDA 12.8 with PTX 8.7.
void standInSetVersions(int cuda, int ptx);
}

#endif // QVIEW_TEST_UNIT_RUNTIME_STANDINDRIVER_H
