//===- c_library.c - libQView.so from plain C -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Runs the scenario that its argument names. Every one ends by checking that
// the library still works, and has left the signals alone.
//
//===----------------------------------------------------------------------===//

#define _GNU_SOURCE

#include "QView-c/Element.h"
#include "QView-c/InlineDecode.h"
#include "QView-c/Launch.h"
#include "expect.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static QViewError *compile(const char *text, QViewModule **module) {
  return qviewCompile(text, strlen(text), NULL, module);
}

/// Its constant scale gives each caller a program and a result of its own.
static QViewModule *compileScaledBy(int scale) {
  char text[512];
  snprintf(text, sizeof text,
           "!w = !qview.quantized_view<8xf32, #qview.scheme<si8, scale = f32>, "
           "#qview.known_scale<whole = %d.0>>\n"
           "func.func @f(%%w: !w, %%out: memref<8xf32>) {\n"
           "  qview.dequantize %%w into %%out : !w into memref<8xf32>\n"
           "  return\n}",
           scale);
  QViewModule *module;
  EXPECT_OK(compile(text, &module));
  return module;
}

typedef struct Call {
  int8_t codes[8];
  float out[8];
  QViewBuffer values, result;
  QViewQuantized w;
  QViewArgument arguments[2];
} Call;

static void prepare(Call *call) {
  static const int64_t shape[] = {8}, block[] = {0};
  *call = (Call){
      .codes = {-128, -3, -1, 0, 1, 2, 50, 127},
      .values = {.data = call->codes,
                 .element = "ui8",
                 .rank = 1,
                 .shape = shape},
      .result = {.data = call->out,
                 .element = "f32",
                 .rank = 1,
                 .shape = shape},
      .w = {.rank = 1,
            .shape = shape,
            .element = "si8",
            .scale = "f32",
            .block = block,
            .values = &call->values},
      .arguments = {{.kind = QViewArgumentQuantized, .quantized = &call->w},
                    {.kind = QViewArgumentBuffer, .buffer = &call->result}}};
}

static void run(const QViewModule *module, int scale) {
  Call call;
  prepare(&call);
  QViewTrace *trace;
  EXPECT_OK(qviewLaunch(module, NULL, call.arguments, 2, NULL, &trace));
  EXPECT(strstr(qviewTraceGetJson(trace), "launches"));
  qviewTraceDestroy(trace);
  for (int i = 0; i < 8; ++i)
    EXPECT(call.out[i] == call.codes[i] * scale);
}

static void *compileAndRun(void *number) {
  int scale = (intptr_t)number;
  QViewModule *module = compileScaledBy(scale);
  run(module, scale);
  qviewModuleDestroy(module);
  return NULL;
}

//===----------------------------------------------------------------------===//
// Scenarios
//===----------------------------------------------------------------------===//

/// LLVM's back end gives up on this, which by default ends the process.
static void compileFatal(void) {
  QViewModule *module;
  EXPECT_ERROR(
      compile(
          "gpu.module @m { gpu.func @k() kernel {\n"
          "  llvm.call_intrinsic \"llvm.nvvm.tcgen05.wait.ld\"() : () -> ()\n"
          "  gpu.return } }",
          &module),
      "LLVM cannot compile this");
}

static void *work(void *number) {
  compileFatal();
  compileAndRun(number);
  // All threads race for this one, and then share it.
  return compileAndRun((void *)100);
}

/// As small a stack as any C library gives by default.
static void inThreads(void *(*body)(void *), intptr_t count) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  EXPECT(!pthread_attr_setstacksize(&attributes, 128 << 10));
  pthread_t threads[16];
  for (intptr_t i = 0; i < count; ++i)
    EXPECT(!pthread_create(&threads[i], &attributes, body, (void *)(i + 2)));
  for (intptr_t i = 0; i < count; ++i)
    EXPECT(!pthread_join(threads[i], NULL));
}

/// head, open × depth, middle, close × depth, tail.
static char *nest(int depth, const char *head, const char *open,
                  const char *middle, const char *close, const char *tail) {
  char *text = malloc(depth * (strlen(open) + strlen(close)) + 1024);
  char *end = stpcpy(text, head);
  for (int i = 0; i < depth; ++i)
    end = stpcpy(end, open);
  end = stpcpy(end, middle);
  for (int i = 0; i < depth; ++i)
    end = stpcpy(end, close);
  strcpy(end, tail);
  return text;
}

static void *deep(void *unused) {
  // The first few would take more than any fixed stack of 64 MiB.
  const char *head = "module attributes {a.a = ";
  const char *texts[] = {
      nest(400000, head, "[", "", "", ""),
      nest(400000, head, "(", "", "", ""),
      nest(100000, head, "[", "1", "]", "} {}"),
      nest(50000, head, "{a=", "1", "}", "} {}"),
      nest(50000, head, "tuple<", "i8", ">", "} {}"),
      nest(100000, "#m = affine_map<(d) -> (", "-", "d", "", ")>"),
      nest(100000, "#m = affine_map<(d) -> (", "(", "d", ")", ")>"),
      nest(2000, "", "module{", "", "}", ""),
  };
  QViewModule *module;
  for (size_t i = 0; i < sizeof texts / sizeof *texts; ++i)
    EXPECT_ERROR(compile(texts[i], &module), "error: ");
  QViewKey *key;
  EXPECT_OK(qviewKeyCreate(texts[2], strlen(texts[2]), NULL, &key));
  qviewKeyDestroy(key);
  EXPECT_ERROR(
      qviewModuleLoad("", 0, nest(100000, "", "[", "", "]", ""), &module),
      "nests more than");
  // As deep as a manifest may be. The launch runs on this small stack.
  const char *manifest = nest(
      251,
      "{\"version\": 1, \"chip\": \"sm_80\", \"kernels\": [], \"functions\": "
      "[{\"name\": \"f\", \"arguments\": [], \"steps\": [], \"assumptions\": "
      "[{\"message\": \"it was evaluated\", \"holds\": ",
      "[\"+\", 0, ", "0", "]", "}]}]}");
  EXPECT_OK(qviewModuleLoad("", 0, manifest, &module));
  EXPECT_ERROR(qviewLaunch(module, "f", NULL, 0, NULL, NULL),
               "it was evaluated");
  qviewModuleDestroy(module);

  const char *ptx =
      nest(100000, ".version 8.0\n.target sm_80\n.address_size 64\n.entry k()",
           "{", "ret;", "}", "");
  QViewLaunchOptions once = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
  EXPECT_OK(qviewModuleLoad(ptx, strlen(ptx), NULL, &module));
  EXPECT_ERROR(qviewLaunchRaw(module, "k", NULL, 0, &once, NULL),
               "nest more than");
  return unused;
}

static void nulls(void) {
  QViewModule *module = (QViewModule *)1;
  EXPECT_ERROR(qviewCompile(NULL, 5, NULL, &module), "'source', got null");
  EXPECT(!module);
  EXPECT_ERROR(qviewCompile("", 0, NULL, NULL), "'module'");
  EXPECT_ERROR(qviewKeyCreate("", 0, NULL, NULL), "'key'");
  EXPECT_ERROR(qviewModuleLoad(NULL, 1, NULL, &module), "'ptx'");
  EXPECT_ERROR(qviewModuleLoad("", 0, "{", &module), "manifest");
  EXPECT_ERROR(qviewElementDescribe("f16", NULL, NULL), "'chip'");
  EXPECT_ERROR(qviewElementEncode("f16", NULL, 1, false, NULL), "'values'");
  EXPECT_ERROR(qviewElementDecode("f16", NULL, 1, NULL), "'bits'");
  EXPECT_ERROR(qviewInlineDecodeCreate(NULL, "f16", 8, 1, 90, NULL),
               "'scheme'");
  EXPECT_ERROR(qviewDeviceGet("sim", NULL), "'device'");
  EXPECT_ERROR(qviewDeviceSynchronize(NULL, NULL), "'device'");
  EXPECT_ERROR(qviewTensorMapCheck(NULL), "'map'");
  EXPECT_ERROR(qviewTensorMapCheck(&(QViewTensorMap){0}), "'element'");
  EXPECT_ERROR(qviewLaunch(NULL, NULL, NULL, 0, NULL, NULL), "'module'");

  EXPECT(!*qviewModuleGetPtx(NULL) && !qviewModuleGetManifest(NULL) &&
         !qviewModuleGetKey(NULL));
  EXPECT(!*qviewKeyGetDigest(NULL) && !*qviewKeyGetDescription(NULL));
  EXPECT(!*qviewDeviceGetName(NULL) && !*qviewDeviceGetChip(NULL) &&
         !*qviewDeviceGetDescription(NULL));
  EXPECT(!*qviewTraceGetJson(NULL) && !*qviewTraceGetProfile(NULL));
  EXPECT(!qviewErrorGetNumDiagnostics(NULL) &&
         !*qviewErrorGetDiagnostic(NULL, 0).message);
}

static void malformed(void) {
  QViewModule *module = compileScaledBy(1);
  Call call;
  QViewLaunchOptions options;
#define AFTER(change, words)                                                   \
  prepare(&call), options = (QViewLaunchOptions){0}, change;                   \
  EXPECT_ERROR(qviewLaunch(module, "f", call.arguments, 2, &options, NULL),    \
               words)
  AFTER(call.arguments[0].quantized = NULL,
        "argument 0: expected a pointer for 'quantized'");
  AFTER(call.arguments[1].buffer = NULL, "'buffer'");
  AFTER(call.arguments[1].kind = (QViewArgumentKind)77,
        "QViewArgumentKind, got 77");
  AFTER(call.result.element = NULL, "'element'");
  AFTER(call.result.shape = NULL, "'shape'");
  AFTER(call.result.rank = -1, "a rank of at most");
  AFTER(call.result.data = NULL, "got null");
  AFTER(call.result.memory = (QViewMemory)9, "QViewMemory");
  AFTER(call.values.shape = NULL, "values: expected a pointer for 'shape'");
  AFTER(call.w.values = NULL, "got none");
  AFTER(call.w.element = NULL, "si8 elements");
  AFTER(call.w.block = NULL, "'block'");
  AFTER(call.w.numLayouts = 1, "'layouts'");
  AFTER((call.w.numLayouts = 1, call.w.layouts = &(QViewLayout){0}), "'kind'");
  AFTER(call.w.quantizedScales = &call.w, "third level");
  AFTER(options.simulator.schedule = (QViewSchedule)-1, "QViewSchedule");
  AFTER(call.result.reserved[1] = 1, "reserved part of a QViewBuffer");
  AFTER(call.w.reserved[7] = 1, "reserved part of a QViewQuantized");
  AFTER(options.reserved[0] = 1, "reserved part of a QViewLaunchOptions");
  AFTER(options.simulator.reserved[0] = 1, "of a QViewSimulatorOptions");
  EXPECT_ERROR(qviewTensorMapCheck(&(QViewTensorMap){.reserved = {1}}),
               "reserved part of a QViewTensorMap");
  QViewCompileOptions later = {.reserved = {1}};
  EXPECT_ERROR(qviewCompile("", 0, &later, &(QViewModule *){0}),
               "upgrade QView");
  EXPECT_ERROR(qviewKeyCreate("", 0, &later, &(QViewKey *){0}),
               "upgrade QView");
  EXPECT_ERROR(qviewLaunch(module, "f", NULL, 2, NULL, NULL), "'arguments'");
  QViewArgument bytes = {.kind = QViewArgumentBytes, .bytes = {NULL, 8}};
  EXPECT_ERROR(qviewLaunchRaw(module, "f", &bytes, 1, NULL, NULL), "'data'");

  QViewError *error = compile("nonsense", &module);
  EXPECT(error && !*qviewErrorGetDiagnostic(error, 99).message);
}

static void limitMemory(rlim_t moreBytes) {
  struct rlimit limit;
  unsigned long pages = 0;
  FILE *sizes = fopen("/proc/self/statm", "r");
  EXPECT(fscanf(sizes, "%lu", &pages) == 1 && !fclose(sizes));
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = moreBytes ? pages * 4096 + moreBytes : limit.rlim_max;
  EXPECT(!setrlimit(RLIMIT_AS, &limit));
}

static void memory(void) {
  QViewModule *module = compileScaledBy(1), *other;
  Call call;
  prepare(&call);
  limitMemory(1 << 20);
  EXPECT_ERROR(compile("module {}", &other), "no room for a stack");
  // The simulator cannot start its threads, which C++ reports by exception.
  QViewError *error = qviewLaunch(module, "f", call.arguments, 2, NULL, NULL);
  EXPECT(error && qviewErrorGetKind(error) == QViewErrorDevice);

  // Room for the compiler's stack, but not for the largest allowed global.
  limitMemory(120 << 20);
  const char *huge = "!t = memref<16777216xf32>\n"
                     "gpu.module @m {\n"
                     "  memref.global @g : !t = dense<1.0>\n"
                     "  gpu.func @k(%i: index, %x: f32) kernel {\n"
                     "    %g = memref.get_global @g : !t\n"
                     "    memref.store %x, %g[%i] : !t\n"
                     "    gpu.return } }";
  EXPECT_ERROR(compile(huge, &other), "out of memory");
  limitMemory(0);
}

int main(int argc, char **argv) {
  struct sigaction before[NSIG] = {0}, after[NSIG] = {0};
  for (int number = 1; number < NSIG; ++number)
    sigaction(number, NULL, &before[number]);
  stack_t stackBefore, stackAfter;
  EXPECT(!sigaltstack(NULL, &stackBefore));

  const char *name = argv[argc - 1];
  if (!strcmp(name, "threads"))
    inThreads(work, 16);
  else if (!strcmp(name, "deep"))
    inThreads(deep, 1);
  else if (!strcmp(name, "nulls"))
    nulls();
  else if (!strcmp(name, "malformed"))
    malformed();
  else if (!strcmp(name, "memory"))
    memory();
  else
    return 2;

  compileAndRun((void *)77);
  for (int number = 1; number < NSIG; ++number) {
    sigaction(number, NULL, &after[number]);
    EXPECT(before[number].sa_handler == after[number].sa_handler);
  }
  EXPECT(!sigaltstack(NULL, &stackAfter));
  EXPECT(stackAfter.ss_sp == stackBefore.ss_sp &&
         stackAfter.ss_flags == stackBefore.ss_flags);
  puts("survived");
}
