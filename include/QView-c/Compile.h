//===- Compile.h - MLIR text to a module that can run -------------*- C -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_C_COMPILE_H
#define QVIEW_C_COMPILE_H

#include "QView-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

/// All zeros gives the defaults, as does a null pointer to it.
typedef struct QViewCompileOptions {
  /// Null for "sm_90a".
  const char *chip;
  /// What diagnostics call the source; null for "<source>".
  const char *sourceName;
  /// Decode with plain `arith` instead of the tuned recipes.
  bool portable;
  /// Put `.loc` directives in the PTX that name the MLIR source lines.
  bool lineInfo;
  /// Copy tiles with cp.async and plain stores, which every chip has, not TMA.
  bool cpAsync;
  /// Neither read nor fill the caches.
  bool skipCache;
  uint64_t reserved[8];
} QViewCompileOptions;

/// Names everything that decides the compiled code, and nothing else. It is the
/// same in every process.
typedef struct QViewKey QViewKey;

/// Parses `source`, but does not compile it.
QViewError *qviewKeyCreate(const char *source, size_t length,
                           const QViewCompileOptions *options, QViewKey **key);
/// 64 hexadecimal digits. Two keys are equal if these are.
const char *qviewKeyGetDigest(const QViewKey *key);
/// The chip, options, compiler version and signatures, for people to read.
const char *qviewKeyGetDescription(const QViewKey *key);
void qviewKeyDestroy(QViewKey *key);

/// PTX, with its manifest if QView compiled it.
typedef struct QViewModule QViewModule;

typedef enum QViewOrigin {
  QViewOriginCompiler = 0,
  QViewOriginMemoryCache = 1,
  QViewOriginDiskCache = 2,
  /// From `qviewModuleLoad`.
  QViewOriginCaller = 3,
} QViewOrigin;

/// Compiles `source`, or finds it in the caches. Honours `QVIEW_CACHE_DIR`,
/// `QVIEW_CACHE_BYTES` and `QVIEW_DUMP`.
QViewError *qviewCompile(const char *source, size_t length,
                         const QViewCompileOptions *options,
                         QViewModule **module);
/// Takes PTX that is already compiled. Without a manifest, which may be null,
/// only `qviewLaunchRaw` can run it.
QViewError *qviewModuleLoad(const char *ptx, size_t length,
                            const char *manifest, QViewModule **module);
const char *qviewModuleGetPtx(const QViewModule *module);
/// JSON; see docs/manifest.md. Null if there is none.
const char *qviewModuleGetManifest(const QViewModule *module);
/// Null for a module from `qviewModuleLoad`.
const QViewKey *qviewModuleGetKey(const QViewModule *module);
QViewOrigin qviewModuleGetOrigin(const QViewModule *module);
void qviewModuleDestroy(QViewModule *module);

/// Such as "0.1.0".
const char *qviewGetVersion(void);

#ifdef __cplusplus
}
#endif

#endif // QVIEW_C_COMPILE_H
