"""A quantized tensor as plain data and named arrays, for files and for other frameworks."""

from collections.abc import Mapping
from typing import Any

from . import _checks, _layouts
from ._arrays import Array
from ._errors import ArgumentError
from ._packing import Fragments, Packing, spelled
from ._scheme import Scheme
from ._tensor import QuantizedTensor

#: Holds only what JSON can. Saved checkpoints contain it, so its meaning must never change.
Description = dict[str, Any]
_KEYS = ("scheme", "shape", "scales", "global_scale", "whole_scale", "packing", "layouts")


def flatten(w: QuantizedTensor) -> tuple[Description, dict[str, Array]]:
    """The arrays are the tensor's own, under names such as "values" and "scales.values"."""
    description: Description = {"scheme": _describe_scheme(w.scheme), "shape": [*w._stored_shape]}
    arrays: dict[str, Array] = {}
    for name in "values", "scales", "zeros", "offsets", "global_scale", "whole_scale":
        part = getattr(w, name)
        if isinstance(part, QuantizedTensor):
            description[name], inner = flatten(part)
            arrays |= {f"{name}.{key}": array for key, array in inner.items()}
        elif isinstance(part, float):
            description[name] = part
        elif part is not None:
            arrays[name] = part
    if w._packings:
        description["packing"] = {part: _describe_packing(p) for part, p in w._packings.items()}
    for place, layout in enumerate(w._chain):
        description.setdefault("layouts", []).append([layout.kind, *layout.numbers])
        if layout.indices is not None:
            arrays[f"indices{place}"] = layout.indices
    return description, arrays


def unflatten(description: Description, arrays: Mapping[str, Array]) -> QuantizedTensor:
    """Undoes `flatten`, and checks all that it is given."""
    try:
        return _build(description, arrays)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, RecursionError) as error:
        if isinstance(error, ArgumentError):
            raise
        raise ArgumentError(
            f"the description of a quantized tensor is damaged: {error!r:.200}"
        ) from None


def _describe_scheme(scheme: Scheme) -> Description:
    fields = {name: value for name, value in vars(scheme).items() if value}
    if isinstance(scheme.scale, Scheme):
        fields["scale"] = _describe_scheme(scheme.scale)
    return fields


def _build_scheme(fields: Description) -> Scheme:
    if isinstance(fields["scale"], dict):
        fields = fields | {"scale": _build_scheme(fields["scale"])}
    return Scheme(**fields)


def _describe_packing(packing: Packing | Fragments) -> Description:
    if isinstance(packing, Fragments):
        return {"half": packing.half}
    return {"axes": packing._digits, "offset": packing._offset}


def _build_packing(fields: Description) -> Packing | Fragments:
    if "half" in fields:
        return Fragments(fields["half"])
    return Packing(*map(spelled, fields["axes"]), offset=fields["offset"])


def _build(description: Description, arrays: Mapping[str, Array]) -> QuantizedTensor:
    for key in description:
        _checks.one_of("a key of the description", key, _KEYS)
    layouts = description.get("layouts", ())
    _checks.integer("the number of layouts", len(layouts), 0, _layouts.MAX_LAYOUTS)
    scales = arrays.get("scales")
    if "scales" in description:
        inner = {k.removeprefix("scales."): v for k, v in arrays.items() if k.startswith("scales.")}
        scales = _build(description["scales"], inner)
    w = QuantizedTensor(
        arrays["values"],
        scales,
        _build_scheme(description["scheme"]),
        description["shape"],
        arrays.get("global_scale", description.get("global_scale")),
        description.get("whole_scale"),
        arrays.get("zeros"),
        offsets=arrays.get("offsets"),
        packing={part: _build_packing(p) for part, p in description.get("packing", {}).items()},
    )
    for place, (kind, *numbers) in enumerate(layouts):
        indices = arrays.get(f"indices{place}")
        w = w._with_chain(
            _layouts.restored(w._chain, w.shape, kind, _checks.integers(kind, numbers), indices)
        )
    return w
