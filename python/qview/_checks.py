"""Checks of plain Python arguments, with messages that name the argument."""

import operator
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from ._errors import ArgumentError

T = TypeVar("T")

INT64_MAX = 2**63 - 1


def integer(what: str, value: Any, low: int = -INT64_MAX, high: int = INT64_MAX) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{what}: expected an integer, got {value!r}") from None
    if number < low:
        raise ArgumentError(f"{what}: expected at least {low}, got {number}")
    if number > high:
        raise ArgumentError(f"{what}: expected at most {high}, got {number}")
    return number


def sequence(value: Any) -> tuple[Any, ...]:
    """As in NumPy, a lone number stands for a tuple of one."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(value) if several and getattr(value, "ndim", None) != 0 else (value,)


def integers(
    what: str, value: Any, count: int | None = None, low: int = -INT64_MAX, high: int = INT64_MAX
) -> tuple[int, ...]:
    numbers = tuple(integer(what, item, low, high) for item in sequence(value))
    if count is not None and len(numbers) != count:
        raise ArgumentError(f"{what}: expected {count} integers, got {numbers}")
    return numbers


def one_of(what: str, value: T, choices: Collection[T]) -> T:
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise ArgumentError(f"{what}: expected one of {listed}; got {value!r}")
    return value


def text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise ArgumentError(f"{what}: expected a str, got {type(value).__name__}")
    return value
