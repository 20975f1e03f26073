"""The ops, types, attributes and passes, from mlir-tblgen's generators."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .common import ROOT, table

INCLUDE = ROOT / "include/QView"


def run(generator: str, source: Path) -> str:
    """The generator's Markdown, without what only makes sense in C++."""
    cache = (ROOT / "build/CMakeCache.txt").read_text(encoding="utf-8")
    # PREFIX/lib/cmake/mlir, of the MLIR that QView was built with.
    prefix = Path(re.findall(r"^MLIR_DIR:\w+=(.*)", cache, re.M)[0]).parents[2]
    command = [f"{prefix}/bin/mlir-tblgen", f"-gen-{generator}-doc", "-dialect=qview", str(source)]
    command += [f"-I{ROOT}/include", f"-I{prefix}/include"]
    text = subprocess.check_output(command, encoding="utf-8")
    text = re.sub(r"^(<!--|Effects:).*\n", "", text, flags=re.M)
    text = re.sub(r" \(::qview::\w+\)$", "", text, flags=re.M)
    # For a type or an attribute these list C++ parameters, which is not what the parser takes.
    text = re.sub(
        r"Syntax:\n\n```\n([!#]qview\.\w+)<\n.*?```", r"Syntax: `\1<…>`", text, flags=re.S
    )
    text = re.sub(r"#### Parameters:\n\n(\|.*\n)+", "", text)
    return re.sub(r"\n{3,}", "\n\n", text)


def index(kind: str, text: str) -> str:
    entries = re.findall(r"^### (.*)\n\n_(.*)_$", text, re.M)
    rows = [(f"[{name}](#{re.sub('[`.]', '', name).lower()})", does) for name, does in entries]
    return table((kind, "Summary"), rows)


def ops_page() -> Iterator[str]:
    text = run("op", INCLUDE / "Dialect/IR/QViewOps.td")
    yield from ("# Ops", "From the `.td` files of `include/QView/Dialect/IR`.")
    yield from (index("Op", text), "## Definitions", text)


def types_page() -> Iterator[str]:
    yield from ("# Types and attributes", "From the `.td` files of `include/QView/Dialect/IR`.")
    for kind, generator in (("Type", "typedef"), ("Attribute", "attrdef")):
        text = run(generator, INCLUDE / "Dialect/IR/QViewOps.td")
        yield from (f"## {kind}s", index(kind, text), text)


def passes_page() -> Iterator[str]:
    yield "# Passes"
    yield (
        "From the `Passes.td` files of `include/QView`. `--qview-pipeline` runs them in\n"
        "[this order](../architecture.md#the-pipeline), and has\n"
        "[options](../language.md#command-line) of its own."
    )
    for source in sorted(INCLUDE.rglob("Passes.td")):
        yield from (f"## {source.parent.relative_to(INCLUDE)}", run("pass", source))
