"""Checks that each call which a release's Python signatures took still means the same."""

import inspect
import pkgutil
from inspect import Parameter

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
REST = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def find_broken(file, package):
    """The lines of `file` look like `qview.f(x, *, y=1)`, under a heading such as `[qview]`."""
    section = file.read_text().split(f"[{package}]\n")[1].split("\n\n")[0]
    broken = []
    for line in section.splitlines():
        name, _, parameters = line.removesuffix(")").partition("(")
        try:
            now = inspect.signature(pkgutil.resolve_name(name))
        except (AttributeError, ImportError):
            broken.append(f"{name}: is gone")
            continue
        changes = find_changes(inspect.signature(eval(f"lambda {parameters}: None")), now)
        broken += [f"{name}: {change}" for change in changes]
    return broken


def find_changes(old, new):
    """A new parameter may come only with a default, and where no old call would fill it."""
    old, new = old.parameters, new.parameters
    old_places, new_places = (
        [p.name for p in s.values() if p.kind in POSITIONAL] for s in (old, new)
    )
    takes_more = any(p.kind == Parameter.VAR_POSITIONAL for p in old.values())
    if old_places != (new_places if takes_more else new_places[: len(old_places)]):
        yield f"took {old_places} by position, and takes {new_places}"
    for name, was in old.items():
        now = new.get(name)
        if was.kind in REST:
            if all(p.kind != was.kind for p in new.values()):
                yield f"{was} is gone"
        elif now is None or now.kind not in (was.kind, Parameter.POSITIONAL_OR_KEYWORD):
            yield f"{name} is gone"
        elif was.default is not Parameter.empty and now.default != was.default:
            yield f"{name} has another default than {was.default!r}"
    for name, now in new.items():
        if name not in old and now.kind not in REST and now.default is Parameter.empty:
            yield f"{name} is new, and has no default"
