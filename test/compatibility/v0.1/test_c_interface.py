"""A C program that was written for version 0.1 still compiles, and runs without compiling again.

c/qview.h holds that version's declarations, and never follows a change to the real headers.
"""

import os
import re
from pathlib import Path

import hosts
import pytest
from hosts import ROOT, run

C = Path(__file__).parent / "c"
FROZEN = (C / "qview.h").read_text()
FUNCTIONS = set(re.findall(r"\b(qview\w+)\(", FROZEN))
# With its guard defined, qview.h declares nothing.
CURRENT = [f"-I{ROOT}/include", "-D" + re.search(r"#define (\w+)", FROZEN)[1]] + [
    f"-includeQView-c/{name}.h"
    for name in ("Compile", "Element", "Error", "InlineDecode", "Launch")
]


def symbols(binary, which):
    return set(re.findall(r" (qview\w+|mlirGet\w+qview__)", run("nm", "-D", which, binary).stdout))


@pytest.mark.parametrize("headers", [[], CURRENT], ids=["frozen", "current"])
def test_a_program_that_calls_every_function(headers, tmp_path):
    program = hosts.build_program(C / "program.c", tmp_path / "program", *headers)
    assert symbols(program, "--undefined-only") == FUNCTIONS
    assert "[libQView.so.0]" in run("readelf", "--dynamic", program).stdout
    run(program, env=os.environ | {"QVIEW_CACHE_DIR": tmp_path / "cache"})


def test_functions_keep_their_types():
    """C refuses a second declaration that differs from the first."""
    declarations = re.findall(r"^\w[^\n;{]*\bqview\w+\([^;]*;", FROZEN, re.MULTILINE)
    assert len(declarations) == len(FUNCTIONS)
    run("cc", "-fsyntax-only", *CURRENT, "-xc", "-", input="\n".join(declarations))


def test_structures_and_enumerators_keep_their_numbers(tmp_path):
    facts = re.findall(r"(QView\w+) = \d", FROZEN)
    for name, body in re.findall(r"struct (\w+) \{(.*?)\n\}", FROZEN, re.DOTALL):
        facts += f"sizeof({name})", f"_Alignof({name})"
        for field in re.findall(r"(\w+)(?:\[\d+\]|\)\(.*\))?;", body):
            if field != "reserved":
                facts += f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"
    assert "offsetof(QViewSimulatorOptions, interrupted)" in facts
    source = tmp_path / "facts.c"
    lines = "".join(f'printf("{fact} = %d\\n", (int){fact});\n' for fact in facts)
    source.write_text(f'#include "{C}/qview.h"\n#include <stdio.h>\nint main(void) {{{lines}}}')
    frozen, current = (
        run(hosts.build_program(source, tmp_path / "facts", *headers)).stdout.splitlines()
        for headers in ([], CURRENT)
    )
    assert current == frozen


def test_the_dialects_functions_are_still_exported():
    names = set((C / "dialect-symbols.txt").read_text().split())
    library = ROOT / "build/python/qview/_mlir_libs/libQViewPython.so"
    assert names and names <= symbols(library, "--defined-only")
