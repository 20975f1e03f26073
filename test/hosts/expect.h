//===- expect.h - Checks for the C library's test programs --------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Include it after the library's headers, whichever version of them.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TEST_HOSTS_EXPECT_H
#define QVIEW_TEST_HOSTS_EXPECT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                      \
  ((condition)                                                                 \
       ? (void)0                                                               \
       : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
/// No words stand for success.
#define EXPECT_ERROR(call, words) expectError(call, words, __LINE__)
#define EXPECT_OK(call) EXPECT_ERROR(call, NULL)

static void expectError(QViewError *error, const char *words, int line) {
  if (words ? !strstr(qviewErrorGetMessage(error), words) : error != NULL) {
    fprintf(stderr, "line %d: got '%.500s'\n", line,
            qviewErrorGetMessage(error));
    exit(1);
  }
  qviewErrorDestroy(error);
}

#endif // QVIEW_TEST_HOSTS_EXPECT_H
