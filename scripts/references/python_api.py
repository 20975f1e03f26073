"""The public names of the Python package, with their signatures and docstrings.

It reads the sources, since `qview.torch` and `qview.triton` import libraries that .venv lacks.
"""

import ast
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from .common import ROOT

MODULES = {
    "qview": "__init__.py",
    "qview.torch": "torch/__init__.py",
    "qview.triton": "triton/__init__.py",
}
#: QView or a class method makes all others, so their constructors are not public.
CONSTRUCTED = {
    *("Element", "Packing", "QuantizedTensor", "Schedule", "Scheme"),
    *("ColumnParallelLinear", "QuantizedLinear", "RowParallelLinear"),
}


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = path.read_text(encoding="utf-8")
        self.lines, self.tree = text.splitlines(), ast.parse(text)

    def exports(self) -> list[str]:
        _, node = self.find("__all__")
        assert isinstance(node, ast.Assign)
        return list(ast.literal_eval(node.value))

    def find(self, name: str) -> tuple["Source", ast.stmt]:
        """The definition of a global name, through any relative imports."""
        for statement in self.tree.body:
            if name in defined_names(statement):
                return self, statement
        for node in ast.walk(self.tree):
            if isinstance(node, ast.ImportFrom) and name in (a.name for a in node.names):
                path = self.path.parents[node.level - 1].joinpath(*str(node.module).split("."))
                return Source(path.with_suffix(".py")).find(name)
        raise LookupError(f"{self.path} does not define {name}")

    def documentation(self, node: ast.stmt) -> str:
        """A docstring, or the `#:` comments above an assignment."""
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            return ast.get_docstring(node) or ""
        above = map(str.strip, reversed(self.lines[: node.lineno - 1]))
        comments = list(itertools.takewhile(lambda line: line.startswith("#:"), above))
        return " ".join(line[2:].strip() for line in reversed(comments))

    def members(self, node: ast.ClassDef) -> dict[str, ast.stmt]:
        """With those of private bases, and the attributes that `__init__` sets."""
        members: dict[str, ast.stmt] = {}
        for base in map(ast.unparse, node.bases):
            if base.startswith("_"):
                _, definition = self.find(base)
                assert isinstance(definition, ast.ClassDef)
                members |= self.members(definition)
        for statement in node.body:
            members |= dict.fromkeys(defined_names(statement), statement)
            if isinstance(statement, ast.FunctionDef) and statement.name == "__init__":
                for inner in statement.body:
                    for name in defined_names(inner):
                        if name.startswith("self."):
                            members.setdefault(name.removeprefix("self."), inner)
        return members


def defined_names(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return ast.unparse(target).strip("()").split(", ")
    return []


def signature(name: str, node: ast.FunctionDef) -> str:
    text = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(node.args)).replace("=", " = ")
    result = "" if node.name == "__init__" or not node.returns else ast.unparse(node.returns)
    line = f"{name}({text})" + (result and f" -> {result}")
    if len(line) > 100:
        parameters = "".join(f"    {p},\n" for p in re.split(r", (?=\*|\w+:)", text))
        line = line.replace(f"({text})", f"(\n{parameters})", 1)
    return f"```py\n{line}\n```"


def is_method(node: ast.FunctionDef) -> bool:
    return not any(ast.unparse(d).endswith("property") for d in node.decorator_list)


def dataclass_constructor(members: dict[str, ast.stmt]) -> ast.stmt:
    fields = (member for member in members.values() if isinstance(member, ast.AnnAssign))
    parameters = ("*" if "KW_ONLY" in text else text for text in map(ast.unparse, fields))
    return ast.parse(f"def __init__({', '.join(parameters)}): ...").body[0]


def describe_class(source: Source, node: ast.ClassDef) -> Iterator[str]:
    members = source.members(node)
    if node.name in CONSTRUCTED:
        constructor = members.get("__init__") or dataclass_constructor(members)
        assert isinstance(constructor, ast.FunctionDef)
        yield signature(node.name, constructor)
    yield source.documentation(node)
    if bases := [f"`{base}`" for base in map(ast.unparse, node.bases) if base[0] != "_"]:
        yield f"Derives from {' and '.join(bases)}."

    attributes, methods = [], []
    for name, member in members.items():
        if name.startswith("_"):
            continue
        text = source.documentation(member)
        if isinstance(member, ast.FunctionDef) and is_method(member):
            methods += [f"#### `{node.name}.{name}`", signature(name, member), text]
            continue
        kind = getattr(member, "annotation", None) or getattr(member, "returns", None)
        item = f"- `{name}: {ast.unparse(kind)}`" if kind else f"- `{name}`"
        attributes.append(item + (text and f". {textwrap.indent(text, '  ').lstrip()}"))
    yield from ("\n".join(attributes), *methods)


def page() -> Iterator[str]:
    yield "# Python API"
    yield "All that is [public](../python.md#what-is-public), from the docstrings."
    for module, file in MODULES.items():
        package = Source(ROOT / "python/qview" / file)
        yield f"## `{module}`"
        # Functions come first.
        for name in sorted(package.exports(), key=str.swapcase):
            source, node = package.find(name)
            if not source.documentation(node):
                raise ValueError(f"{module}.{name} is public, and needs a docstring")
            yield f"### `{module}.{name}`"
            if isinstance(node, ast.ClassDef):
                yield from describe_class(source, node)
                continue
            if isinstance(node, ast.FunctionDef):
                yield signature(name, node)
            yield source.documentation(node)
