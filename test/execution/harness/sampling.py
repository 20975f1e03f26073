"""How much a run tries."""

import itertools
import os

# Set by `make test-thorough`.
THOROUGH = os.environ.get("QVIEW_TEST_THOROUGH") == "1"


def rotation(*lists):
    """Every combination in a thorough run. Otherwise a sample that has each value of each list."""
    if THOROUGH:
        return list(itertools.product(*lists))
    count = max(map(len, lists))
    return [
        tuple(values[(i + n * (i // len(values))) % len(values)] for n, values in enumerate(lists))
        for i in range(count)
    ]
