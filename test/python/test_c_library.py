"""libQView.so, installed and used from C."""

import os
import re

import hosts
import pytest
from hosts import ROOT, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    staged = tmp_path_factory.mktemp("c") / "staged"
    run("cmake", "--install", ROOT / "build", "--component", "QViewC", "--prefix", staged)
    return staged.rename(staged.with_name("prefix"))


@pytest.fixture(scope="module")
def scenarios(prefix):
    paths = hosts.HERE / "c_library.c", prefix.parent / "scenarios"
    return hosts.build_program(*paths, f"-I{prefix}/include", libraries=prefix / "lib")


@pytest.fixture
def environment(tmp_path):
    return os.environ | {"QVIEW_DEVICE": "sim", "QVIEW_CACHE_DIR": tmp_path / "cache"}


def test_it_exports_the_headers_functions_and_nothing_else(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/**/*.h"))
    declared = {("T", name) for name in re.findall(r"\b(qview\w+)\(", headers)}
    symbols = run("nm", "--dynamic", "--defined-only", prefix / "lib/libQView.so").stdout
    assert ("T", "qviewCompile") in declared
    assert {tuple(line.split()[1:]) for line in symbols.splitlines()} == declared


def test_it_needs_no_llvm(prefix):
    library = prefix / "lib/libQView.so"
    section = run("readelf", "--dynamic", library).stdout
    assert not re.search("LLVM|MLIR|RUNPATH|RPATH", section)
    needed = set(re.findall(r"Shared library: \[lib(.*?)\.so", section))
    assert needed <= {"c", "gcc_s", "m", "stdc++", "z", "zstd"}
    assert "NODELETE" in section
    assert not re.search("llvm|mlir", run("nm", "--dynamic", library).stdout, re.IGNORECASE)


def test_the_manuals_commands(tmp_path):
    printed = hosts.run_manual("c.md", "dequantize.c", tmp_path, QVIEW_DEVICE="sim")
    assert printed.endswith("64 of 64 values are right on sim\n")


def test_the_example_with_cmake(prefix, environment, tmp_path):
    options = f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror", "-GNinja"
    run("cmake", "-S", ROOT / "examples/c", "-B", tmp_path, *options)
    run("cmake", "--build", tmp_path)
    assert "MLIR" not in (tmp_path / "CMakeCache.txt").read_text()
    assert "64 of 64" in run(tmp_path / "dequantize", env=environment).stdout


@pytest.mark.parametrize("scenario", ["threads", "deep", "nulls", "malformed", "memory"])
def test_it_survives(scenarios, scenario, environment):
    done = run(scenarios, scenario, env=environment)
    assert (done.stdout, done.stderr) == ("survived\n", "")


@pytest.mark.parametrize("first", [True, False])
def test_beside_the_systems_llvm(first, tmp_path):
    hosts.run_beside(hosts.SYSTEM_LLVM, first, tmp_path)
