"""Replaces the linear layers of a model, with weights that are quantized here or were already."""

import collections
import contextlib
import fnmatch
from collections.abc import Iterator, Mapping, Sequence

import torch

from .. import _checks
from .._arrays import Array
from .._errors import ArgumentError
from .._quantize import quantize
from .._scheme import Scheme, resolve
from .._tensor import QuantizedTensor
from ._filling import Source, fill, plan_filling
from ._layer import QuantizedLinear

#: Each layer, with every name under which the model holds it.
Layers = dict[torch.nn.Module, list[str]]
_ORDERS = ("in_out", "out_in")


def convert(
    model: torch.nn.Module,
    source: Scheme | str | Mapping[str, QuantizedTensor | Array],
    *,
    skip: str | Sequence[str] = (),
    head: bool = False,
    repack: torch.dtype | None = None,
    conv1d: str | None = None,
) -> list[str]:
    """Turns the model's `Linear` and `Conv1D` layers into `QuantizedLinear`, and lists their names.

    `source` is a scheme to quantize the weights with, or the result of `qview.load`, which then
    gives the model all its other tensors too. Layers that match a pattern in `skip` stay as they
    are, and so do those with tied weights and, without `head`, the head. `repack` is the dtype of
    the activations to repack for. `conv1d`, "in_out" or "out_in", is the order of the axes in
    which a checkpoint holds quantized `Conv1D` weights. After a refusal the model is unchanged.
    """
    if not isinstance(model, torch.nn.Module) or _is_linear(model):
        raise ArgumentError(
            f"model: expected a module that holds layers, got {type(model).__name__}"
        )
    _checks.one_of("conv1d", conv1d, (None, *_ORDERS))
    patterns = _checks.sequence("skip", [*skip] if isinstance(skip, set | frozenset) else skip)
    layers = _choose(model, patterns, head)
    if isinstance(source, Mapping):
        return _take(model, layers, Source(source, model), repack, conv1d)
    scheme = resolve(source, has_global_scale=False, has_zeros=False)
    if not layers:
        raise ArgumentError("model: expected a Linear or Conv1D layer to convert, and none is left")
    made = {}
    for layer, names in layers.items():
        with _naming(names[0]):
            # Blocks then run along the input features, which is how the kernels read them.
            weight = layer.weight.T if _is_conv1d(layer) else layer.weight
            made[layer] = _make(layer, quantize(weight.detach(), scheme), layer.bias, repack)
    return _replace(model, layers, made)


def _is_conv1d(module: torch.nn.Module) -> bool:
    kind = type(module)
    return kind.__name__ == "Conv1D" and kind.__module__.startswith("transformers.")


def _is_linear(module: torch.nn.Module) -> bool:
    """A subclass may compute something else, or have its weight read by its parent."""
    kind = type(module)
    is_falcons = kind.__name__ == "FalconLinear" and kind.__module__.startswith("transformers.")
    return kind is torch.nn.Linear or is_falcons or _is_conv1d(module)


def _choose(model: torch.nn.Module, skip: Sequence[str], with_head: bool) -> Layers:
    layers: Layers = collections.defaultdict(list)
    for name, module in model.named_modules(remove_duplicate=False):
        if _is_linear(module):
            layers[module].append(name)
    # Its fused inference reads their float weights, and never calls them.
    skipped: set[torch.nn.Module] = {
        layer
        for module in model.modules()
        if isinstance(module, torch.nn.TransformerEncoderLayer) and module.self_attn.batch_first
        for layer in module.children()
    }
    for pattern in skip:
        _checks.text("skip", pattern)
        matches = {layer for layer, names in layers.items() if fnmatch.filter(names, pattern)}
        if not matches:
            raise ArgumentError(
                f"skip: expected patterns that match a linear layer's whole name, got {pattern!r}"
            )
        skipped |= matches

    body = set(getattr(model, "base_model", model).modules())
    output = model.get_output_embeddings() if hasattr(model, "get_output_embeddings") else None
    users = collections.Counter(id(p) for m in model.modules() for p in m.parameters(recurse=False))

    def is_wanted(layer: torch.nn.Module) -> bool:
        is_head = layer is output or layer not in body
        return with_head if is_head else users[id(layer.weight)] == 1

    return {layer: n for layer, n in layers.items() if layer not in skipped and is_wanted(layer)}


def _take(
    model: torch.nn.Module,
    layers: Layers,
    source: Source,
    repack: torch.dtype | None,
    conv1d: str | None,
) -> list[str]:
    weights = {}
    for module in filter(_is_linear, model.modules()):
        # A tied head may have a quantized weight of its own.
        own = source.get(f"{layers[module][0]}.weight") if module in layers else None
        weight = source.find(module.weight) if own is None else own
        if isinstance(weight, QuantizedTensor):
            weights[module] = weight
    if not weights.keys() & layers.keys():
        raise ArgumentError(
            "source: expected a quantized weight for some layer that is to be converted, and found"
            " none; to quantize the model's own weights, pass a scheme"
        )
    convolutions = {layer: w for layer, w in weights.items() if _is_conv1d(layer)}
    if convolutions and (conv1d or _find_order(convolutions)) == "out_in":
        for layer, weight in convolutions.items():
            weights[layer] = weight.T
    # From here on each weight has the axes of its float parameter.
    tensors = plan_filling(model, source, {id(m.weight): w for m, w in weights.items()})
    for layer in weights:
        # The embedding that shares this parameter keeps its own values.
        if len(source.names[id(layer.weight)]) > len(layers.get(layer, ())) > 0:
            tensors[id(layer.weight)] = plan_filling(layer, source, {})[id(layer.weight)]
    source.check_unused(model, [f"{layers[m][0]}.bias" for m in weights if m in layers])
    made = {}
    for layer, names in layers.items():
        if layer in weights:
            weight = weights[layer].T if _is_conv1d(layer) else weights[layer]
            # Some quantizers give a bias to a layer that had none.
            bias = source.get(f"{names[0]}.bias") if layer.bias is None else layer.bias
            with _naming(names[0]):
                made[layer] = _make(layer, weight, bias, repack)
    names = _replace(model, layers, made)
    fill(model, tensors)
    return names


def _find_order(weights: Mapping[torch.nn.Module, QuantizedTensor]) -> str:
    """GPTQ and bitsandbytes store a `Conv1D` as a `Linear`, and others as the model holds it."""
    orders = {
        "in_out" if w.shape == layer.weight.shape else "out_in"
        for layer, w in weights.items()
        if w.shape != w.shape[::-1] and sorted(w.shape) == sorted(layer.weight.shape)
    }
    if len(orders) != 1:
        raise ArgumentError(
            "conv1d: expected 'in_out' or 'out_in', since the shapes of the quantized Conv1D"
            " weights do not settle the order of their axes"
        )
    return orders.pop()


def _make(
    layer: torch.nn.Module, weight: QuantizedTensor, bias: Array | None, repack: torch.dtype | None
) -> QuantizedLinear:
    made = QuantizedLinear(weight if repack is None else weight.repack(repack), bias)
    made._dtype = layer.weight.dtype
    made.train(layer.training)
    return made if layer.weight.is_meta else made.to(layer.weight.device)


def _replace(
    model: torch.nn.Module, layers: Layers, made: Mapping[torch.nn.Module, QuantizedLinear]
) -> list[str]:
    replacements = {name: new for old, new in made.items() for name in layers[old]}
    for name, new in replacements.items():
        model.set_submodule(name, new)
    return list(replacements)


@contextlib.contextmanager
def _naming(layer: str) -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        raise ArgumentError(f"{layer}: {error}") from None
