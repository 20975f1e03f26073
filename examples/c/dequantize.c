//===- dequantize.c - Compile and launch from C ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "QView-c/Launch.h"

#include <stdio.h>
#include <stdlib.h>

static const char source[] =
    "#mxfp4 = #qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>\n"
    "!w = !qview.quantized_view<?xf32, #mxfp4, #qview.known_scale<none>>\n"
    "func.func @expand(%w: !w, %out: memref<?xf32>) {\n"
    "  qview.dequantize %w into %out : !w into memref<?xf32>\n"
    "  return\n"
    "}\n";

static void check(QViewError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", qviewErrorGetMessage(error));
  qviewErrorDestroy(error);
  exit(1);
}

int main(void) {
  QViewDevice *device;
  check(qviewDeviceGet(NULL, &device));
  QViewCompileOptions options = {.chip = qviewDeviceGetChip(device)};
  QViewModule *module;
  check(qviewCompile(source, sizeof source - 1, &options, &module));

  // Each block holds the 16 codes twice. Their scales are 1/2 and 4.
  uint8_t codes[32], scales[] = {126, 129};
  for (int i = 0; i < 32; ++i)
    codes[i] = (2 * i % 16) | (2 * i % 16 + 1) << 4;
  float out[64];

  QViewBuffer values = {
      .data = codes, .element = "ui8", .rank = 1, .shape = (int64_t[]){32}};
  QViewBuffer exponents = {
      .data = scales, .element = "ui8", .rank = 1, .shape = (int64_t[]){2}};
  QViewBuffer result = {
      .data = out, .element = "f32", .rank = 1, .shape = (int64_t[]){64}};
  QViewQuantized w = {.rank = 1,
                      .shape = result.shape,
                      .element = "f4E2M1FN",
                      .scale = "f8E8M0FNU",
                      .block = (int64_t[]){32},
                      .values = &values,
                      .scales = &exponents};
  QViewArgument arguments[] = {
      {.kind = QViewArgumentQuantized, .quantized = &w},
      {.kind = QViewArgumentBuffer, .buffer = &result}};
  check(qviewLaunch(module, "expand", arguments, 2, NULL, NULL));
  qviewModuleDestroy(module);

  const float magnitudes[] = {0, 0.5f, 1, 1.5f, 2, 3, 4, 6};
  int right = 0;
  for (int i = 0; i < 64; ++i)
    right +=
        out[i] == magnitudes[i % 8] * (i & 8 ? -1 : 1) * (i < 32 ? 0.5f : 4);
  printf("%d of 64 values are right on %s\n", right,
         qviewDeviceGetName(device));
  return right != 64;
}
