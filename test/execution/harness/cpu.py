"""Runs upstream's ops on this processor, by upstream's own passes."""

import ctypes
import tempfile

import hosts
import numpy as np
import pytest

BUILD = hosts.ROOT / "build"

BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries"
    " function-boundary-type-conversion=identity-layout-map}"
)
DROP_RESULTS = "canonicalize,symbol-privatize,drop-equivalent-buffer-results"
TO_LLVM = (
    "convert-linalg-to-loops,expand-strided-metadata,lower-affine,convert-scf-to-cf,"
    "arith-expand{include-bf16},convert-to-llvm,reconcile-unrealized-casts"
)


def run(*command, text):
    if not BUILD.exists():
        pytest.skip("the GPU bundle has neither the build folder nor MLIR's tools")
    return hosts.run(*command, input=text)


def qview_opt(text, *flags):
    return run(BUILD / "bin/qview-opt", *flags, text=str(text))


def mlir_opt(text, passes, plugin=False):
    flags = [f"--load-dialect-plugin={BUILD}/lib/QViewPlugin.so"] * plugin
    passes = f"--pass-pipeline=builtin.module({passes})"
    return run("mlir-opt-22", *flags, passes, text=str(text)).stdout


def _parameters(argument):
    """Those of upstream's calling convention."""
    if isinstance(argument, float):
        return [ctypes.c_float(argument)]
    if not isinstance(argument, np.ndarray):
        return [ctypes.c_int64(argument)]
    strides = [stride // argument.itemsize for stride in argument.strides]
    numbers = [*[argument.ctypes.data] * 2, 0, *argument.shape, *strides]
    return [ctypes.c_int64(number) for number in numbers]


def compile_for_cpu(text):
    """Gives `@main`, which must not use QView, and computes into its arguments."""
    lowered = mlir_opt(text, f"{BUFFERIZE},{DROP_RESULTS},{TO_LLVM}")
    ir = run("mlir-translate-22", "--mlir-to-llvmir", text=lowered).stdout
    libraries = run("llvm-config-22", "--libdir", text="").stdout.strip()
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        flags = "-shared", "-fPIC", "-lm", f"-L{libraries}", f"-Wl,-rpath,{libraries}"
        run("clang-22", "-xir", "-", *flags, "-lmlir_c_runner_utils", "-o", library.name, text=ir)
        main = ctypes.CDLL(library.name).main
    return lambda *arguments: main(*(part for one in arguments for part in _parameters(one)))
