"""Checks of plain Python arguments, with messages that name the argument."""

import contextlib
import itertools
import math
import numbers
import operator
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from ._errors import ArgumentError, OutOfMemoryError

T = TypeVar("T")

INT64_MAX = 2**63 - 1
#: The dialect's limit for a view.
_MOST_ELEMENTS = 2**48
#: Of a range or an iterator, which may be endless. Lists are in memory already.
_MOST_LAZY_ITEMS = 2**20


def integer(what: str, value: Any, low: int = -INT64_MAX, high: int = INT64_MAX) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{what}: expected an integer, got {value!r:.100}") from None
    # Python refuses to print the longest numbers.
    if number.bit_length() > 128:
        raise ArgumentError(f"{what}: expected 64 bits at most, got {number.bit_length()}")
    if number < low:
        raise ArgumentError(f"{what}: expected at least {low}, got {number}")
    if number > high:
        raise ArgumentError(f"{what}: expected at most {high}, got {number}")
    return number


def real(what: str, value: object) -> float:
    """An integer beyond every float becomes an infinity."""
    if not isinstance(value, numbers.Real):
        raise ArgumentError(f"{what}: expected one number, got {value!r:.100}")
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def sequence(what: str, value: Any) -> tuple[Any, ...]:
    """As in NumPy, a lone number stands for a tuple of one."""
    if isinstance(value, list | tuple):
        return tuple(value)
    # These iterate too, but over keys, in no order, or over the codes of characters.
    if isinstance(value, Mapping | set | frozenset | bytes):
        raise ArgumentError(f"{what}: expected a list or a tuple, got {type(value).__name__}")
    if not isinstance(value, Iterable) or isinstance(value, str) or getattr(value, "ndim", 1) == 0:
        return (value,)
    items = tuple(itertools.islice(value, _MOST_LAZY_ITEMS + 1))
    if len(items) > _MOST_LAZY_ITEMS:
        kind = type(value).__name__
        raise ArgumentError(f"{what}: expected at most {_MOST_LAZY_ITEMS} items in a {kind}")
    return items


def integers(
    what: str, value: Any, count: int | None = None, low: int = -INT64_MAX, high: int = INT64_MAX
) -> tuple[int, ...]:
    found = tuple(integer(what, item, low, high) for item in sequence(what, value))
    if count is not None and len(found) != count:
        raise ArgumentError(f"{what}: expected {count} integers, got {found!s:.100}")
    return found


def one_of(what: str, value: T, choices: Collection[T]) -> T:
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{what}: expected one of {listed}; got {value!r}")
    return value


def text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise ArgumentError(f"{what}: expected a str, got {type(value).__name__}")
    return value


def size(what: str, shape: tuple[int, ...]) -> None:
    """The extents of an empty tensor count too, since strides are made of them."""
    if math.prod(extent or 1 for extent in shape) > _MOST_ELEMENTS:
        raise ArgumentError(f"{what}: expected at most 2^48 elements, got shape {shape}")


@contextlib.contextmanager
def allocating(what: str) -> Iterator[None]:
    """For an array whose size the caller has only described, as with a stride of 0."""
    try:
        yield
    except MemoryError as error:
        raise OutOfMemoryError(f"{what}: too large for this machine's memory. {error}") from None
