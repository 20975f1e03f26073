//===- program.c - Calls every function of version 0.1 --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "qview.h"

#include "expect.h"

static const char source[] =
    "#s = #qview.scheme<si8, block = [2], scale = f32, global = div>\n"
    "!w = !qview.quantized_view<4xf32, #s, #qview.known_scale<global>>\n"
    "!map = !qview.tensor_map<tiled, box = 4xf32>\n"
    "!tile = memref<4xf32, #gpu.address_space<workgroup>>\n"
    "gpu.module @kernels {\n"
    "  gpu.func @k(%w: !w, %x: !map, %start: index, %factor: f32,\n"
    "              %y: memref<4xf32>) workgroup(%tile: !tile) kernel {\n"
    "    %c0 = arith.constant 0 : index\n"
    "    %full = qview.barrier_create : !qview.barrier\n"
    "    qview.tensor_map_load %x[%start] into %tile signal %full\n"
    "        : !map, !tile\n"
    "    qview.barrier_commit %full\n"
    "    qview.barrier_wait %full\n"
    "    %xs = vector.load %tile[%c0] : !tile, vector<4xf32>\n"
    "    %ws = qview.quantized_read %w[%c0] : !w -> vector<4xf32>\n"
    "    %factors = vector.broadcast %factor : f32 to vector<4xf32>\n"
    "    %ys = math.fma %xs, %factors, %ws : vector<4xf32>\n"
    "    vector.store %ys, %y[%c0] : memref<4xf32>, vector<4xf32>\n"
    "    gpu.return } }";

static bool same(const char *a, const char *b) { return !strcmp(a, b); }

static QViewDevice *findDevice(void) {
  QViewDevice *device;
  EXPECT_OK(qviewDeviceGet("sim", &device));
  EXPECT(same(qviewDeviceGetName(device), "sim"));
  EXPECT(*qviewDeviceGetDescription(device));
  EXPECT(!strncmp(qviewDeviceGetChip(device), "sm_", 3));
  return device;
}

static QViewModule *compile(void) {
  QViewCompileOptions options = {
      .chip = "sm_90a", .sourceName = "k.mlir", .lineInfo = true};
  QViewKey *key;
  EXPECT_OK(qviewKeyCreate(source, strlen(source), &options, &key));
  EXPECT(strlen(qviewKeyGetDigest(key)) == 64);
  EXPECT(strstr(qviewKeyGetDescription(key), "sm_90a"));

  QViewModule *first, *again, *loaded;
  EXPECT_OK(qviewCompile(source, strlen(source), &options, &first));
  EXPECT_OK(qviewCompile(source, strlen(source), &options, &again));
  EXPECT(same(qviewKeyGetDigest(qviewModuleGetKey(first)),
              qviewKeyGetDigest(key)));
  const char *ptx = qviewModuleGetPtx(first);
  EXPECT(strstr(ptx, "k.mlir"));
  EXPECT_OK(qviewModuleLoad(ptx, strlen(ptx), qviewModuleGetManifest(first),
                            &loaded));
  EXPECT(qviewModuleGetOrigin(first) == QViewOriginCompiler);
  EXPECT(qviewModuleGetOrigin(again) == QViewOriginMemoryCache);
  EXPECT(qviewModuleGetOrigin(loaded) == QViewOriginCaller);
  qviewKeyDestroy(key);
  qviewModuleDestroy(first);
  qviewModuleDestroy(again);
  return loaded;
}

static void launch(QViewDevice *device, const QViewModule *module) {
  int8_t codes[] = {-128, -1, 3, 127};
  float scales[] = {1, 4}, global = 2, x[] = {0, 0, 0, 0, 10, 20}, y[4];
  const int64_t two = 2, four = 4, six = 6;
  QViewQuantized w = {
      .rank = 1,
      .shape = &four,
      .element = "si8",
      .scale = "f32",
      .block = &two,
      .globalLevel = QViewGlobalDivides,
      .values =
          &(QViewBuffer){
              .data = codes, .element = "ui8", .rank = 1, .shape = &four},
      .scales =
          &(QViewBuffer){
              .data = scales, .element = "f32", .rank = 1, .shape = &two},
      .globalScale = &(QViewBuffer){.data = &global, .element = "f32"}};
  QViewTensorMap map = {
      .buffer = {.data = x, .element = "f32", .rank = 1, .shape = &six},
      .box = &four};
  EXPECT_OK(qviewTensorMapCheck(&map));
  QViewBuffer out = {.data = y, .element = "f32", .rank = 1, .shape = &four};
  QViewArgument arguments[] = {
      {.kind = QViewArgumentQuantized, .quantized = &w},
      {.kind = QViewArgumentTensorMap, .tensorMap = &map},
      {.kind = QViewArgumentInteger, .integer = 4},
      {.kind = QViewArgumentReal, .real = 0.5},
      {.kind = QViewArgumentBuffer, .buffer = &out}};
  QViewLaunchOptions options = {.device = device,
                                .grid = {1, 1, 1},
                                .block = {1, 1, 1},
                                .simulator = {.counters = true}};
  QViewTrace *trace;
  EXPECT_OK(qviewLaunch(module, "k", arguments, 5, &options, &trace));
  EXPECT_OK(qviewDeviceSynchronize(device, NULL));
  // The last two of `x` are outside it.
  EXPECT(y[0] == 5 - 64 && y[1] == 10 - 0.5 && y[2] == 6 && y[3] == 254);
  const char *json = qviewTraceGetJson(trace);
  const char *fields[] = {"\"device\"",   "\"variants\"", "\"launches\"",
                          "\"kernel\"",   "\"grid\"",     "\"block\"",
                          "\"warnings\"", "\"counters\""};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; ++i)
    EXPECT(strstr(json, fields[i]));
  EXPECT(*qviewTraceGetProfile(trace));
  qviewTraceDestroy(trace);

  out.readOnly = true;
  QViewError *error = qviewLaunch(module, "k", arguments, 5, &options, NULL);
  EXPECT(error && qviewErrorGetKind(error) == QViewErrorArgument);
  qviewErrorDestroy(error);
}

static void launchRaw(QViewDevice *device) {
  const char *ptx = ".version 8.0 .target sm_80 .address_size 64\n"
                    ".entry put(.param .u64 to, .param .u32 value) {\n"
                    "  .reg .b64 %a; .reg .b32 %v;\n"
                    "  ld.param.u64 %a, [to]; ld.param.u32 %v, [value];\n"
                    "  st.global.u32 [%a], %v; }";
  QViewModule *module;
  EXPECT_OK(qviewModuleLoad(ptx, strlen(ptx), NULL, &module));
  uint32_t word = 0, value = 77;
  QViewBuffer out = {.data = &word, .element = "ui32"};
  QViewArgument arguments[] = {
      {.kind = QViewArgumentBuffer, .buffer = &out},
      {.kind = QViewArgumentBytes, .bytes = {&value, sizeof value}}};
  QViewLaunchOptions options = {
      .device = device, .grid = {1, 1, 1}, .block = {1, 1, 1}};
  EXPECT_OK(qviewLaunchRaw(module, "put", arguments, 2, &options, NULL));
  EXPECT(word == 77);

  out.readOnly = true;
  QViewError *error =
      qviewLaunchRaw(module, "put", arguments, 2, &options, NULL);
  EXPECT(qviewErrorGetKind(error) == QViewErrorSimulation);
  QViewDiagnostic fault = qviewErrorGetDiagnostic(error, 0);
  EXPECT(same(fault.kind, "invalid-access") && fault.ptxLine == 5);
  EXPECT(fault.block[0] == 0 && fault.thread[0] == 0);
  qviewErrorDestroy(error);
  qviewModuleDestroy(module);
}

static void failToCompile(void) {
  QViewModule *module;
  QViewError *error =
      qviewCompile("\n  nonsense", 11,
                   &(QViewCompileOptions){.sourceName = "k.mlir"}, &module);
  EXPECT(error && !module && qviewErrorGetKind(error) == QViewErrorCompile);
  EXPECT(qviewErrorGetNumDiagnostics(error) == 1);
  QViewDiagnostic first = qviewErrorGetDiagnostic(error, 0);
  EXPECT(same(first.file, "k.mlir") && first.line == 2 && first.column == 3);
  EXPECT(*first.message && strstr(qviewErrorGetMessage(error), first.message));
  qviewErrorDestroy(error);
}

static void convertElements(void) {
  QViewElementInfo info;
  EXPECT_OK(qviewElementDescribe("f6E2M3FN", "sm_90a", &info));
  EXPECT(info.bits == 6 && info.bytes == 1);
  EXPECT(info.packedCodes == 4 && info.packedBytes == 3);
  EXPECT(info.conversion == QViewSupportEmulated &&
         info.arithmetic == QViewSupportNone &&
         info.tensorMap == QViewSupportNative);

  double values[] = {2.5, -100};
  uint32_t bits[2];
  EXPECT_OK(qviewElementEncode("f4E2M1FN", values, 2, false, bits));
  EXPECT(bits[0] == 4 && bits[1] == 15);
  EXPECT_OK(qviewElementDecode("f4E2M1FN", bits, 2, values));
  EXPECT(values[0] == 2 && values[1] == -6);
}

static void decodeInline(void) {
  QViewInlineDecode *decode;
  EXPECT_OK(qviewInlineDecodeCreate(
      "#qview.scheme<f4E2M1FN, block = [32], scale = f8E8M0FNU>", "f16", 16, 1,
      90, &decode));
  EXPECT(qviewInlineDecodeGetNumResults(decode) == 8);
  EXPECT(qviewInlineDecodeGetNumInputs(decode) == 2);
  QViewDecodeInput words = qviewInlineDecodeGetInput(decode, 0),
                   scales = qviewInlineDecodeGetInput(decode, 1);
  EXPECT(same(words.name, "words") && words.registers == 2);
  EXPECT(same(scales.name, "scales") && same(scales.type, "f8E8M0FNU"));
  EXPECT(strstr(qviewInlineDecodeGetPtx(decode), "$10"));
  qviewInlineDecodeDestroy(decode);
}

int main(void) {
  unsigned major, minor, patch;
  EXPECT(sscanf(qviewGetVersion(), "%u.%u.%u", &major, &minor, &patch) == 3);
  EXPECT(strlen(qviewGetCompilerDigest()) == 64);

  QViewDevice *device = findDevice();
  QViewModule *module = compile();
  launch(device, module);
  qviewModuleDestroy(module);
  launchRaw(device);
  failToCompile();
  convertElements();
  decodeInline();
}
