"""Comparison bit for bit: +0 differs from -0, and any NaN matches any NaN."""

import numpy as np

from .scalars import Array


def _bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def differing(found: Array, expected: Array) -> Array:
    """A mask of the elements that do not match."""
    assert found.dtype == expected.dtype, f"found {found.dtype}, expected {expected.dtype}"
    assert found.shape == expected.shape, f"found {found.shape}, expected {expected.shape}"
    with np.errstate(invalid="ignore"):
        both_nan = np.isnan(found) & np.isnan(expected)
    return np.asarray((_bits(found) != _bits(expected)) & ~both_nan)


def assert_same_bits(found: Array, expected: Array, what: str = "the result") -> None:
    __tracebackhide__ = True
    wrong = np.argwhere(differing(found, expected))
    if len(wrong) == 0:
        return
    lines = [f"{what}: {len(wrong)} of {found.size} elements differ"]
    for position in map(tuple, wrong[:6].tolist()):
        lines.append(
            f"  at {position}: found {found[position]} ({_bits(found)[position]:#x}),"
            f" expected {expected[position]} ({_bits(expected)[position]:#x})"
        )
    raise AssertionError("\n".join(lines))
