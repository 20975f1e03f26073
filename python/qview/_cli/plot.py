"""The picture of `qview compare`."""

import itertools
import warnings
from pathlib import Path
from typing import Any

from .._errors import Error
from .._text import printable
from .output import import_extra

_KINDS = (".png", ".svg", ".pdf")
#: With more layers than this, only some are named.
_MOST_LABELS = 80


def check(name: str) -> None:
    """Before the long work."""
    if Path(name).suffix.lower() not in _KINDS:
        raise Error(f"--plot: expected a name that ends in {' or '.join(_KINDS)}, got {name}")
    import_extra("matplotlib.figure", "--plot")


def draw(path: Path, result: dict[str, Any]) -> None:
    """A row for each layer, with a mark for each scheme."""
    layers = result["layers"]
    step = -(-len(layers) // _MOST_LABELS)
    figure = import_extra("matplotlib.figure", "--plot").Figure(
        figsize=(9, 2 + 0.2 * len(layers) / step), layout="constrained"
    )
    axes = figure.subplots()
    for (label, total), marker in zip(result["total"].items(), itertools.cycle("osD^vPX")):
        errors = [row[label]["relative_error"] for row in layers.values()]
        legend = f"{label}, {total['bits_per_weight']:.2f} bits"
        axes.plot(errors, range(len(layers)), marker, markersize=4, clip_on=False, label=legend)
    axes.set_xlim(0, 1.04 * axes.get_xlim()[1])
    axes.xaxis.set_major_formatter(lambda error, _: f"{100 * error:g}%")
    names = [printable(name if len(name) <= 60 else f"…{name[-59:]}") for name in layers]
    axes.set_yticks(range(0, len(names), step), names[::step], fontsize=8, parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel("RMS error, relative to the weights' RMS")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(path, dpi=150)
