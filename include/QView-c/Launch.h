//===- Launch.h - Running kernels on a GPU or the simulator -------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Shapes, strides and boxes are outermost axis first. Arguments are plain
// structures that point into the caller's memory, and only during the call.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_C_LAUNCH_H
#define QVIEW_C_LAUNCH_H

#include "QView-c/Compile.h"

#ifdef __cplusplus
extern "C" {
#endif

//===----------------------------------------------------------------------===//
// Devices
//===----------------------------------------------------------------------===//

/// Lives as long as the process.
typedef struct QViewDevice QViewDevice;

/// `name` is "sim", "cuda" or "cuda:N". Null asks for the default: the one that
/// `QVIEW_DEVICE` names, else the GPU, else the simulator.
QViewError *qviewDeviceGet(const char *name, QViewDevice **device);
/// "sim" or "cuda:N".
const char *qviewDeviceGetName(const QViewDevice *device);
/// Such as "NVIDIA H100 80GB HBM3".
const char *qviewDeviceGetDescription(const QViewDevice *device);
/// The chip to compile for. The simulator runs all, and says "sm_90a".
const char *qviewDeviceGetChip(const QViewDevice *device);
/// Waits for the launches on a `CUstream`; null is the default stream.
QViewError *qviewDeviceSynchronize(QViewDevice *device, void *stream);

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

typedef enum QViewMemory {
  QViewMemoryHost = 0,
  QViewMemoryCuda = 1,
} QViewMemory;

/// Host memory is copied where the device cannot use it in place, and holds the
/// results when the call returns. CUDA memory is never copied or waited for.
typedef struct QViewBuffer {
  /// The address of the first element.
  void *data;
  /// An MLIR name, such as "f16", "bf16", "si32", "ui8", "i1" or "f8E4M3FN". A
  /// signless `iN` takes either sign, and an 8-bit float also takes "ui8".
  const char *element;
  size_t rank;
  const int64_t *shape;
  /// In elements; null for row-major order with no gaps.
  const int64_t *strides;
  QViewMemory memory;
  /// Which GPU, for CUDA memory.
  int32_t ordinal;
  bool readOnly;
  uint64_t reserved[2];
} QViewBuffer;

typedef enum QViewGlobalLevel {
  QViewGlobalNone = 0,
  QViewGlobalMultiplies = 1,
  QViewGlobalDivides = 2,
} QViewGlobalLevel;

/// One layout of a quantized tensor; see docs/manifest.md.
typedef struct QViewLayout {
  /// Such as "slice", or a buffer's name for that buffer's digits.
  const char *kind;
  const int64_t *numbers;
  size_t numNumbers;
  /// For "gather"; otherwise null.
  const QViewBuffer *indices;
} QViewLayout;

/// A quantized tensor. Its scheme and layouts must mean the same as the
/// kernel's. Leave at zero what it does not have.
typedef struct QViewQuantized {
  /// Of the stored tensor.
  size_t rank;
  const int64_t *shape;
  /// MLIR names, such as "f6E2M3FN" or "si4", and "f8E8M0FNU".
  const char *element;
  const char *scale;
  /// One extent for each axis; 0 where a block spans the axis.
  const int64_t *block;
  QViewGlobalLevel globalLevel;
  /// Packed bytes, with the tensor's rank.
  const QViewBuffer *values;
  /// With the tensor's rank. May be null if there is a `wholeScale`.
  const QViewBuffer *scales;
  /// One "f32", or null. `known_scale<global>` needs it in host memory.
  const QViewBuffer *globalScale;
  /// For `known_scale<whole>`; otherwise null.
  const float *wholeScale;
  /// Packed like `values`, in the shape of the scales.
  const QViewBuffer *zeros;
  int64_t zeroBias;
  /// In the shape of the scales, and the MLIR name of their type.
  const QViewBuffer *offsets;
  const char *offset;
  /// One entry for each code.
  const float *table;
  /// Takes the place of `scales`.
  const struct QViewQuantized *quantizedScales;
  /// The digits of each buffer that has them, and then the chain.
  const QViewLayout *layouts;
  size_t numLayouts;
  uint64_t reserved[8];
} QViewQuantized;

typedef struct QViewIm2col {
  /// One for each spatial axis, outermost first.
  const int64_t *lower;
  const int64_t *upper;
  int64_t channels;
  int64_t pixels;
} QViewIm2col;

/// A TMA descriptor, which each launch encodes for its device.
typedef struct QViewTensorMap {
  /// The element "tf32" rounds `f32` data as it loads.
  QViewBuffer buffer;
  /// Exactly one of these two is not null.
  const int64_t *box;
  const QViewIm2col *im2col;
  /// One for each axis; null for all ones.
  const int64_t *elementStrides;
  /// 0, 32, 64 or 128.
  uint32_t swizzleBytes;
  /// Load NaN, not zero, from outside the tensor.
  bool fillNaN;
  /// 0, or the 16 or 32 bytes that the last axis has.
  uint32_t interleaveBytes;
  /// 0, 64, 128 or 256.
  uint32_t l2PromotionBytes;
  uint64_t reserved[4];
} QViewTensorMap;

/// Applies the limits that a launch would.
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
  /// A parameter's exact bytes; only for `qviewLaunchRaw`.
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

//===----------------------------------------------------------------------===//
// Launching
//===----------------------------------------------------------------------===//

/// When the simulator finishes asynchronous work.
typedef enum QViewSchedule {
  QViewScheduleLate = 0,
  QViewScheduleEager = 1,
  QViewScheduleRandom = 2,
} QViewSchedule;

/// A GPU ignores these.
typedef struct QViewSimulatorOptions {
  bool skipHazards;
  bool counters;
  QViewSchedule schedule;
  uint64_t seed;
  /// Warp-wide instructions for each block; 0 for the default.
  uint64_t stepLimit;
  /// Host threads; 0 takes one for each core.
  uint32_t threads;
  /// If not null, polled on the calling thread. Return true to stop.
  bool (*interrupted)(void *context);
  void *context;
  uint64_t reserved[4];
} QViewSimulatorOptions;

/// All zeros gives the defaults, as does a null pointer to it.
typedef struct QViewLaunchOptions {
  /// Null for the GPU that holds the CUDA buffers, or else the default device.
  QViewDevice *device;
  /// A `CUstream`; null for the default stream.
  void *stream;
  /// For a kernel: x, y, z. Three zeros take the size that the manifest fixes,
  /// unless `exactSizes` is set. A grid with a zero runs nothing.
  int64_t grid[3];
  int64_t block[3];
  bool exactSizes;
  /// Only for `qviewLaunchRaw`; a manifest states its own.
  int64_t dynamicSharedBytes;
  /// For a function: take the variant of this name in each step that has one,
  /// and refuse the call if it does not fit. Null takes the first that fits.
  const char *variant;
  QViewSimulatorOptions simulator;
  uint64_t reserved[8];
} QViewLaunchOptions;

/// What a launch did.
typedef struct QViewTrace QViewTrace;

/// Checks the arguments, then launches the kernel or runs the function called
/// `name`. A null name means the module's only function or, if it has none,
/// its only kernel. `trace` may be null, which is quicker; otherwise it
/// receives, on success, an object to destroy.
QViewError *qviewLaunch(const QViewModule *module, const char *name,
                        const QViewArgument *arguments, size_t numArguments,
                        const QViewLaunchOptions *options, QViewTrace **trace);

/// Launches any PTX entry, with one argument for each parameter. A buffer gives
/// its address, and counts as written unless it is read-only. A number takes
/// the parameter's size, so a real becomes `f16`, `f32` or `f64`.
QViewError *qviewLaunchRaw(const QViewModule *module, const char *name,
                           const QViewArgument *arguments, size_t numArguments,
                           const QViewLaunchOptions *options,
                           QViewTrace **trace);

/// {"device": "sim", "variants": [the name of the one that each step took],
///  "launches": [{"kernel", "grid", "block", "warnings", "counters"}]};
/// see docs/c.md.
const char *qviewTraceGetJson(const QViewTrace *trace);
/// The counters and a roofline estimate, for people to read.
const char *qviewTraceGetProfile(const QViewTrace *trace);
void qviewTraceDestroy(QViewTrace *trace);

#ifdef __cplusplus
}
#endif

#endif // QVIEW_C_LAUNCH_H
