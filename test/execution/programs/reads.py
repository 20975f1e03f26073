"""Plain, checked and masked reads of any view."""

import numpy as np
import oracle
from harness.formats import choose
from harness.layouts import HOLE

from .accesses import RESULTS, Accesses
from .operands import PLAIN, Given, Memory, any_plain, any_readable, any_shape, any_target, chance
from .program import Program


def any_source(random, shape):
    """The op that reads %source, its element, its values, and how it is given."""
    if chance(random, 0.8):
        stored, view, given = any_readable(random, "%source", shape, RESULTS)
        return "quantized_read", view.type, stored, given
    name, memory = choose(random, list(PLAIN)), Memory.draw(random, shape)
    stored, type = any_plain(random, shape, name), f"!qview.view<{memory.type(PLAIN[name])}>"
    return "read", PLAIN[name], stored, Given.whole("%source", type, memory.holding(stored))


def draw(random):
    shape = any_shape(random)
    op, element, stored, given = any_source(random, shape)
    accesses = Accesses.draw(random, shape)
    before = stored.ravel()[random.integers(stored.size, size=accesses.elements.shape)]
    masked = accesses.checked and chance(random, 0.5)
    expected = before.copy() if masked else np.zeros_like(before)
    inside = accesses.elements != HOLE
    expected[inside] = stored.ravel()[accesses.elements[inside]]

    def check(kernel):
        lanes = before.copy()
        accesses.launch(kernel, given.arguments, lanes)
        oracle.assert_same_bits(lanes, expected)

    bounds = "masked(%x)" if masked else "checked" * accesses.checked
    read = f"""%y = qview.{op} %view[POSITION] {bounds} : !view -> !value
              STORE"""
    return Program(accesses.source(given, element, read), any_target(random), check)
