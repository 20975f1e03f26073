"""A host function that dequantizes any view, in each schedule that takes it."""

import numpy as np
import oracle
from harness import unwritten
from harness.dequantize import each_schedule
from harness.formats import choose
from harness.layouts import HOLE

from .operands import Memory, Quantized, any_chain, any_shape, any_target
from .program import Program


def draw(random):
    *rows, length = any_shape(random)
    has_layouts = choose(random, [False, False, True])
    shape = (*rows, length * (1 if has_layouts else choose(random, [1, 1, 8, 32])))
    w, chain = Quantized.draw(random, shape), any_chain(random, shape, 3 * has_layouts)
    stored = w.tensor.dequantize(w.view.result).ravel()
    expected = np.where(chain.elements == HOLE, np.zeros((), stored.dtype), stored[chain.elements])
    memory = Memory.draw(random, expected.shape, ["dense"] * 4 + ["padded", "reversed"])
    make, type = chain.apply(w.type)
    source = f"""
    !out = {memory.type(w.view.type)}
    func.func @expand(%source: {w.type}, %out: !out {chain.parameters}) {{
      {make}
      qview.dequantize %view into %out : {type} into !out
      return
    }}"""

    def check(kernel):
        def check_schedule(schedule):
            out = memory.holding(unwritten(expected.shape, w.view.result))
            kernel.call(w.argument(), out, *chain.operands, *chain.indices, schedule=schedule)
            oracle.assert_same_bits(out, expected, f"the schedule {schedule}")

        each_schedule(kernel, check_schedule)

    return Program(source, any_target(random), check)
