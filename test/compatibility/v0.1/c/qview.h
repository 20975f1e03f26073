//===- qview.h - What version 0.1 declared ------------------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Never change this file: programs have been compiled against it.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_TEST_COMPATIBILITY_V0_1_C_QVIEW_H
#define QVIEW_TEST_COMPATIBILITY_V0_1_C_QVIEW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct QViewError QViewError;

typedef enum QViewErrorKind {
  QViewErrorCompile = 0,
  QViewErrorArgument = 1,
  QViewErrorDevice = 2,
  QViewErrorSimulation = 3,
  QViewErrorInterrupted = 4,
} QViewErrorKind;

typedef struct QViewDiagnostic {
  const char *message;
  const char *file;
  uint32_t line;
  uint32_t column;
  const char *kind;
  uint32_t ptxLine;
  const uint32_t *block;
  const uint32_t *thread;
} QViewDiagnostic;

QViewErrorKind qviewErrorGetKind(const QViewError *error);
const char *qviewErrorGetMessage(const QViewError *error);
size_t qviewErrorGetNumDiagnostics(const QViewError *error);
QViewDiagnostic qviewErrorGetDiagnostic(const QViewError *error, size_t index);
void qviewErrorDestroy(QViewError *error);

typedef struct QViewCompileOptions {
  const char *chip;
  const char *sourceName;
  bool portable;
  bool lineInfo;
  bool cpAsync;
  bool skipCache;
  uint64_t reserved[8];
} QViewCompileOptions;

typedef struct QViewKey QViewKey;

QViewError *qviewKeyCreate(const char *source, size_t length,
                           const QViewCompileOptions *options, QViewKey **key);
const char *qviewKeyGetDigest(const QViewKey *key);
const char *qviewKeyGetDescription(const QViewKey *key);
void qviewKeyDestroy(QViewKey *key);

typedef struct QViewModule QViewModule;

typedef enum QViewOrigin {
  QViewOriginCompiler = 0,
  QViewOriginMemoryCache = 1,
  QViewOriginDiskCache = 2,
  QViewOriginCaller = 3,
} QViewOrigin;

QViewError *qviewCompile(const char *source, size_t length,
                         const QViewCompileOptions *options,
                         QViewModule **module);
QViewError *qviewModuleLoad(const char *ptx, size_t length,
                            const char *manifest, QViewModule **module);
const char *qviewModuleGetPtx(const QViewModule *module);
const char *qviewModuleGetManifest(const QViewModule *module);
const QViewKey *qviewModuleGetKey(const QViewModule *module);
QViewOrigin qviewModuleGetOrigin(const QViewModule *module);
void qviewModuleDestroy(QViewModule *module);

const char *qviewGetVersion(void);

typedef enum QViewSupport {
  QViewSupportNone = 0,
  QViewSupportEmulated = 1,
  QViewSupportNative = 2,
} QViewSupport;

typedef struct QViewElementInfo {
  uint32_t bits;
  uint32_t bytes;
  uint32_t packedCodes;
  uint32_t packedBytes;
  QViewSupport conversion;
  QViewSupport arithmetic;
  QViewSupport tensorMap;
} QViewElementInfo;

QViewError *qviewElementDescribe(const char *element, const char *chip,
                                 QViewElementInfo *info);

QViewError *qviewElementEncode(const char *element, const double *values,
                               size_t count, bool tiesAway, uint32_t *bits);
QViewError *qviewElementDecode(const char *element, const uint32_t *bits,
                               size_t count, double *values);

typedef struct QViewInlineDecode QViewInlineDecode;

typedef struct QViewDecodeInput {
  const char *name;
  const char *type;
  int64_t registers;
} QViewDecodeInput;

QViewError *qviewInlineDecodeCreate(const char *scheme, const char *result,
                                    int64_t lanes, int64_t runs, uint32_t sm,
                                    QViewInlineDecode **decode);
const char *qviewInlineDecodeGetPtx(const QViewInlineDecode *decode);
int64_t qviewInlineDecodeGetNumResults(const QViewInlineDecode *decode);
size_t qviewInlineDecodeGetNumInputs(const QViewInlineDecode *decode);
QViewDecodeInput qviewInlineDecodeGetInput(const QViewInlineDecode *decode,
                                           size_t index);
void qviewInlineDecodeDestroy(QViewInlineDecode *decode);

const char *qviewGetCompilerDigest(void);

typedef struct QViewDevice QViewDevice;

QViewError *qviewDeviceGet(const char *name, QViewDevice **device);
const char *qviewDeviceGetName(const QViewDevice *device);
const char *qviewDeviceGetDescription(const QViewDevice *device);
const char *qviewDeviceGetChip(const QViewDevice *device);
QViewError *qviewDeviceSynchronize(QViewDevice *device, void *stream);

typedef enum QViewMemory {
  QViewMemoryHost = 0,
  QViewMemoryCuda = 1,
} QViewMemory;

typedef struct QViewBuffer {
  void *data;
  const char *element;
  size_t rank;
  const int64_t *shape;
  const int64_t *strides;
  QViewMemory memory;
  int32_t ordinal;
  bool readOnly;
  uint64_t reserved[2];
} QViewBuffer;

typedef enum QViewGlobalLevel {
  QViewGlobalNone = 0,
  QViewGlobalMultiplies = 1,
  QViewGlobalDivides = 2,
} QViewGlobalLevel;

typedef struct QViewLayout {
  const char *kind;
  const int64_t *numbers;
  size_t numNumbers;
  const QViewBuffer *indices;
} QViewLayout;

typedef struct QViewQuantized {
  size_t rank;
  const int64_t *shape;
  const char *element;
  const char *scale;
  const int64_t *block;
  QViewGlobalLevel globalLevel;
  const QViewBuffer *values;
  const QViewBuffer *scales;
  const QViewBuffer *globalScale;
  const float *wholeScale;
  const QViewBuffer *zeros;
  int64_t zeroBias;
  const QViewBuffer *offsets;
  const char *offset;
  const float *table;
  const struct QViewQuantized *quantizedScales;
  const QViewLayout *layouts;
  size_t numLayouts;
  uint64_t reserved[8];
} QViewQuantized;

typedef struct QViewIm2col {
  const int64_t *lower;
  const int64_t *upper;
  int64_t channels;
  int64_t pixels;
} QViewIm2col;

typedef struct QViewTensorMap {
  QViewBuffer buffer;
  const int64_t *box;
  const QViewIm2col *im2col;
  const int64_t *elementStrides;
  uint32_t swizzleBytes;
  bool fillNaN;
  uint32_t interleaveBytes;
  uint32_t l2PromotionBytes;
  uint64_t reserved[4];
} QViewTensorMap;

QViewError *qviewTensorMapCheck(const QViewTensorMap *map);

typedef struct QViewBytes {
  const void *data;
  size_t size;
} QViewBytes;

typedef enum QViewArgumentKind {
  QViewArgumentInteger = 0,
  QViewArgumentReal = 1,
  QViewArgumentBuffer = 2,
  QViewArgumentQuantized = 3,
  QViewArgumentTensorMap = 4,
  QViewArgumentBytes = 5,
} QViewArgumentKind;

typedef struct QViewArgument {
  QViewArgumentKind kind;
  union {
    int64_t integer;
    double real;
    const QViewBuffer *buffer;
    const QViewQuantized *quantized;
    const QViewTensorMap *tensorMap;
    QViewBytes bytes;
  };
} QViewArgument;

typedef enum QViewSchedule {
  QViewScheduleLate = 0,
  QViewScheduleEager = 1,
  QViewScheduleRandom = 2,
} QViewSchedule;

typedef struct QViewSimulatorOptions {
  bool skipHazards;
  bool counters;
  QViewSchedule schedule;
  uint64_t seed;
  uint64_t stepLimit;
  uint32_t threads;
  bool (*interrupted)(void *context);
  void *context;
  uint64_t reserved[4];
} QViewSimulatorOptions;

typedef struct QViewLaunchOptions {
  QViewDevice *device;
  void *stream;
  int64_t grid[3];
  int64_t block[3];
  bool exactSizes;
  int64_t dynamicSharedBytes;
  const char *variant;
  QViewSimulatorOptions simulator;
  uint64_t reserved[8];
} QViewLaunchOptions;

typedef struct QViewTrace QViewTrace;

QViewError *qviewLaunch(const QViewModule *module, const char *name,
                        const QViewArgument *arguments, size_t numArguments,
                        const QViewLaunchOptions *options, QViewTrace **trace);

QViewError *qviewLaunchRaw(const QViewModule *module, const char *name,
                           const QViewArgument *arguments, size_t numArguments,
                           const QViewLaunchOptions *options,
                           QViewTrace **trace);

const char *qviewTraceGetJson(const QViewTrace *trace);
const char *qviewTraceGetProfile(const QViewTrace *trace);
void qviewTraceDestroy(QViewTrace *trace);

#endif // QVIEW_TEST_COMPATIBILITY_V0_1_C_QVIEW_H
