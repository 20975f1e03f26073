"""Host functions that run `qview.dequantize`."""

import numpy as np
import oracle
import qview

from .arrays import unwritten
from .targets import DEFAULT
from .tensors import argument


def dequantize_function(view, layout=None, name="expand"):
    out = f"memref<{view.shaped(view.type)}{f', {layout}' if layout else ''}>"
    return f"""
    func.func @{name}(%w: {view}, %out: {out}) {{
      qview.dequantize %w into %out : {view} into {out}
      return
    }}"""


def each_schedule(kernel, check):
    """A schedule is right or refuses, and one is right. Gives those that took the arguments."""
    (function,) = kernel.manifest["functions"]
    taken, refusals = [], []
    for schedule in [v["name"] for step in function["steps"] for v in step["variants"]]:
        try:
            check(schedule)
            taken.append(schedule)
        except qview.ArgumentError as error:
            refusals.append(str(error))
    assert taken, refusals
    return taken


class Dequantizer:
    def __init__(self, view, target=DEFAULT, layout=None):
        self.view = view
        self.source = dequantize_function(view, layout)
        self.kernel = target.compile(self.source)

    def check(self, tensor, schedule=None, canvas=None, window=lambda canvas: canvas):
        """Writes to `window(canvas)`, and checks that the rest of the canvas is left alone."""
        found = unwritten(canvas or tensor.shape, self.view.result)
        expected = np.copy(found)
        window(expected)[...] = tensor.dequantize(self.view.result)
        self.kernel.call(argument(tensor, self.view), window(found), schedule=schedule)
        what = f"{self.source}\nin shape {tensor.shape}, schedule {schedule}"
        oracle.assert_same_bits(found, expected, what)

    def check_each_schedule(self, tensor, **output):
        return each_schedule(self.kernel, lambda schedule: self.check(tensor, schedule, **output))
