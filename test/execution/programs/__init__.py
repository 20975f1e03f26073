"""Valid programs, drawn from their numbers, with what the oracle expects of each.

A family is a module whose `draw(random)` gives a `Program`. A number gives the same program on
every run, until its family or `ROUND` changes. So a fault is kept as a test of its own.
"""

import numpy as np

from . import (
    copies,
    dequantize,
    flow,
    fragments,
    matmul,
    positions,
    quantize,
    reads,
    roles,
    tiles,
    updates,
    writes,
)

#: Numbers go round these. The cheap families with the most cases come more often.
ROUND = [reads, writes, flow, copies, positions, dequantize, reads, updates, tiles, fragments]
ROUND += [quantize, reads, writes, positions, copies, roles, matmul, updates, positions, fragments]


def family_of(number):
    return ROUND[number % len(ROUND)].__name__.rpartition(".")[2]


def draw(number):
    return ROUND[number % len(ROUND)].draw(np.random.default_rng(number))
