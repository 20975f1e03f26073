"""A host function that dequantizes any view, in each schedule that takes it."""

import numpy as np
import oracle
from harness import unwritten
from harness.dequantize import each_schedule
from harness.formats import choose
from harness.layouts import HOLE

from .operands import Memory, any_chain, any_readable, any_shape, any_target
from .program import Program


def draw(random):
    *rows, length = any_shape(random)
    has_layouts = choose(random, [False, False, True])
    shape = (*rows, length * (1 if has_layouts else choose(random, [1, 1, 8, 32])))
    stored, view, w = any_readable(random, "%source", shape)
    stored, chain = stored.ravel(), any_chain(random, shape, 3 * has_layouts)
    expected = np.where(chain.elements == HOLE, np.zeros((), stored.dtype), stored[chain.elements])
    memory = Memory.draw(random, expected.shape, ["dense"] * 4 + ["padded", "reversed"])
    make, type = chain.apply(w.type)
    source = f"""
    !out = {memory.type(view.type)}
    func.func @expand({w.parameters}, %out: !out {chain.parameters}) {{
      {w.statement}
      {make}
      qview.dequantize %view into %out : {type} into !out
      return
    }}"""

    def check(kernel):
        def check_schedule(schedule):
            out = memory.holding(unwritten(expected.shape, view.result))
            kernel.call(*w.arguments, out, *chain.operands, *chain.indices, schedule=schedule)
            oracle.assert_same_bits(out, expected, f"the schedule {schedule}")

        each_schedule(kernel, check_schedule)

    return Program(source, any_target(random), check)
