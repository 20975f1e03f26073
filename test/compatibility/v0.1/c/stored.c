//===- stored.c - Runs PTX with its manifest ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Usage: stored PTX MANIFEST KERNEL, or stored PTX MANIFEST FUNCTION VARIANT,
// with the texts themselves. It reads the codes and scales of 256 MXFP4 values,
// and writes 256 floats.
//
//===----------------------------------------------------------------------===//

#include "qview.h"

#include "expect.h"

int main(int argc, char **argv) {
  EXPECT(argc == 4 || argc == 5);
  uint8_t codes[128], scales[8];
  float out[256] = {0};
  EXPECT(fread(codes, sizeof codes, 1, stdin) &&
         fread(scales, sizeof scales, 1, stdin));

  QViewBuffer values = {
      .data = codes, .element = "ui8", .rank = 1, .shape = (int64_t[]){128}};
  QViewBuffer exponents = {
      .data = scales, .element = "ui8", .rank = 1, .shape = (int64_t[]){8}};
  QViewBuffer result = {
      .data = out, .element = "f32", .rank = 1, .shape = (int64_t[]){256}};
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
  QViewLaunchOptions options = {.grid = {2, 1, 1}, .block = {16, 1, 1}};
  if (argc == 5)
    options = (QViewLaunchOptions){.variant = argv[4]};

  QViewModule *module;
  EXPECT_OK(qviewDeviceGet("sim", &options.device));
  EXPECT_OK(qviewModuleLoad(argv[1], strlen(argv[1]), argv[2], &module));
  EXPECT_OK(qviewLaunch(module, argv[3], arguments, 2, &options, NULL));
  qviewModuleDestroy(module);
  return fwrite(out, sizeof out, 1, stdout) != 1;
}
