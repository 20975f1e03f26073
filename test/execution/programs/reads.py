"""Plain, checked and masked reads of any view."""

import numpy as np
import oracle
from harness.formats import choose
from harness.layouts import HOLE

from .accesses import RESULTS, Accesses
from .operands import PLAIN, Memory, Quantized, any_plain, any_shape, any_target, chance
from .program import Program


def draw(random):
    shape = any_shape(random)
    if chance(random, 0.8):
        w = Quantized.draw(random, shape, RESULTS)
        op, element, stored = "quantized_read", w.view.type, w.tensor.dequantize(w.view.result)
        source, type = w.argument(), w.type
    else:
        name, memory = choose(random, list(PLAIN)), Memory.draw(random, shape)
        op, element, stored = "read", PLAIN[name], any_plain(random, shape, name)
        source, type = memory.holding(stored), f"!qview.view<{memory.type(element)}>"

    accesses = Accesses.draw(random, shape)
    before = stored.ravel()[random.integers(stored.size, size=accesses.elements.shape)]
    masked = accesses.checked and chance(random, 0.5)
    expected = before.copy() if masked else np.zeros_like(before)
    inside = accesses.elements != HOLE
    expected[inside] = stored.ravel()[accesses.elements[inside]]

    def check(kernel):
        lanes = before.copy()
        accesses.launch(kernel, source, lanes)
        oracle.assert_same_bits(lanes, expected)

    bounds = "masked(%x)" if masked else "checked" * accesses.checked
    read = f"""%y = qview.{op} %view[POSITION] {bounds} : !view -> !value
              STORE"""
    return Program(accesses.source(type, element, read), any_target(random), check)
