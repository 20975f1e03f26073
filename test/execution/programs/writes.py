"""Plain and checked writes to any view, which must leave all else as it was."""

import numpy as np
import oracle
from harness.formats import choose

from .accesses import RESULTS, Accesses
from .operands import PLAIN, Given, Memory, Quantized, any_plain, any_shape, any_target, chance
from .program import Program


def draw(random):
    shape = any_shape(random)
    accesses = Accesses.draw(random, shape)
    accesses.keep_disjoint()
    written = np.isin(np.arange(np.prod(shape)), accesses.elements).reshape(shape)
    write = _quantized if chance(random, 0.7) else _plain
    op, type, element, check = write(random, accesses, written)
    text = f"qview.{op} %x, %view[POSITION] {'checked' * accesses.checked} : !value, !view"
    return Program(
        accesses.source(Given(type, f"%source: {type}", []), element, text),
        any_target(random),
        check,
    )


def _quantized(random, accesses, written):
    w = Quantized.draw(random, written.shape, RESULTS, writable=True)
    values = w.values_near_codes(random)
    changes = np.where(written, w.tensor.encode(values) ^ w.tensor.codes, 0)

    def check(kernel):
        source = w.argument()
        accesses.launch(kernel, [source], values.ravel()[accesses.elements])
        # Padding keeps its bits too.
        np.testing.assert_array_equal(source.values ^ w.argument().values, w.pack(changes))

    return "quantized_write", w.type, w.view.type, check


def _plain(random, accesses, written):
    name, memory = choose(random, list(PLAIN)), Memory.draw(random, written.shape)
    values, before = (any_plain(random, written.shape, name) for _ in range(2))

    def check(kernel):
        array = memory.holding(before)
        accesses.launch(kernel, [array], values.ravel()[accesses.elements])
        oracle.assert_same_bits(array, np.where(written, values, before))

    return "write", f"!qview.view<{memory.type(PLAIN[name])}, writable>", PLAIN[name], check
