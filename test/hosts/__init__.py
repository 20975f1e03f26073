"""What the tests of QView inside other programs share."""

import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
# The GPU bundle has none.
CUDA = next(ROOT.glob(".venv/lib/python*/site-packages/nvidia/cu13"), None)
LIBRARY = ROOT / "build/lib/libQView.so"


def run(*command, **options):
    options = {"text": True, **options}
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stderr}"
    return done


def build_program(source, program, *flags, libraries=LIBRARY.parent):
    """Compiles a C file strictly, and links it with the libQView.so in `libraries`."""
    strict = "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror"
    link = f"-L{libraries}", "-lQView", f"-Wl,-rpath,{libraries}"
    run("cc", *strict, f"-I{HERE}", *flags, source, *link, "-pthread", "-o", program)
    return program


def run_manual(page, words, folder, prelude="", **environment):
    """What the page's shell block with those words prints. `folder` stands for the tree and `~`."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (block,) = (block for block in blocks if words in block)
    for name in "build", "examples":
        (folder / name).symlink_to(ROOT / name)
    command = "bash", "-e", "-o", "pipefail", "-c", prelude + block
    return run(*command, cwd=folder, env=os.environ | environment | {"HOME": folder}).stdout


def build_on_stand_in(source, library):
    """Compiles a C file here into a library whose GPU is the simulator."""
    driver = ROOT / "build/stand-in/libcuda.so.1"
    flags = (
        "-shared",
        "-fPIC",
        "-Wall",
        "-Werror",
        f"-I{CUDA}/include",
        f"-Wl,-rpath,{driver.parent}",
    )
    run("cc", *flags, HERE / source, driver, "-o", library)


# The system's LLVM has registered the same targets and options, and has a module of its own.
SYSTEM_LLVM = """
llvm = ctypes.CDLL("libLLVM.so.22.1", os.RTLD_GLOBAL)
for part in "TargetInfo", "Target", "TargetMC", "AsmPrinter":
    getattr(llvm, f"LLVMInitializeNVPTX{part}")()
llvm.LLVMModuleCreateWithName.restype = ctypes.c_void_p
llvm.LLVMPrintModuleToString.restype = ctypes.c_char_p
theirs = ctypes.c_void_p(llvm.LLVMModuleCreateWithName(b"theirs"))
assert b"theirs" in llvm.LLVMPrintModuleToString(theirs)
"""


def run_beside(other, first, folder, **environment):
    """Runs the C example and the Python text `other` in turn, twice, with every symbol global."""
    example = folder / "example.so"
    flags = "-shared", "-fPIC", f"-I{ROOT}/include", f"-Wl,-rpath,{LIBRARY.parent}"
    run("cc", *flags, "-Dmain=example", ROOT / "examples/c/dequantize.c", LIBRARY, "-o", example)
    ours = f"assert ctypes.CDLL({str(example)!r}, os.RTLD_GLOBAL).example() == 0\n"
    script = folder / "beside.py"
    start = "import ctypes, os, sys\nsys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)\n"
    script.write_text(start + 2 * (ours + other if first else other + ours))
    # With this set, the example compiles each time.
    environment |= {"QVIEW_DUMP": folder / "dump", "QVIEW_DEVICE": "sim"}
    printed = run(sys.executable, script, env=os.environ | environment).stdout
    assert printed.count("64 of 64 values are right") == 2
