"""Random formats, with every feature of a scheme."""

import numpy as np
import oracle
from oracle import Format


def choose(random, options):
    return options[random.integers(len(options))]


def random_format(random, rank, nested=False):
    element = choose(random, list(oracle.BITS))
    extents = [None, 1, 1, 2, 3, 4], [None, 1, 4, 5, 16, 24, 32, 32]
    block = tuple(choose(random, extents[axis == 0]) for axis in range(random.integers(rank + 1)))
    options = {"block": block[::-1] or None}
    meaning = random.random()
    if meaning < 0.4 and element in ("uint2", "uint4", "uint8"):
        entries = random.normal(size=2 ** oracle.BITS[element]).astype(np.float32)
        options["table"] = tuple(entries.tolist())
    elif meaning > 0.6:
        options["stores_zeros"] = meaning > 0.7
        options["zero_bias"] = choose(random, [0, 0, 1, -1, 8, 128, -300])
    if random.random() < 0.25:
        options["offset"] = choose(random, oracle.RESULTS)
    if not nested:
        options["global_op"] = choose(random, [None, None, "mul", "div"])
        if random.random() < 0.15:
            inner = random_format(random, rank, nested=True)
            return Format(element, "float32", scale_format=inner, **options)
    return Format(element, choose(random, oracle.SCALES), **options)
