"""Takes checked values from a quantization config."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from .refusals import Unsupported

_WHERE = "in the quantization_config of config.json, or in load's `quantization` option"


def matches(pattern: str, name: str) -> bool:
    try:
        return re.match(pattern, name) is not None
    except (re.error, OverflowError, RecursionError) as error:
        raise Unsupported(f"the config's pattern {pattern!r:.60} is not valid: {error}") from None


def plain(value: Any) -> Any:
    """A value as a person may have typed it: "GPTQ" for "gptq", "128" or 128.0, "False"."""
    if isinstance(value, str):
        value = value.strip().lower()
        try:
            value = json.loads(value) if len(value) < 20 else value
        except ValueError:
            return value
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Settings:
    """A part of the quantization config. Several keys are spellings of one setting."""

    def __init__(self, values: Any, title: str = "the quantization config") -> None:
        if not isinstance(values, Mapping):
            raise Unsupported(f"{title}: expected a JSON object, got {values!r:.60}")
        self.values, self._title = values, title

    def get(self, *keys: str, default: Any = None) -> Any:
        found = (plain(self.values.get(key)) for key in keys)
        return next((value for value in found if value not in (None, "")), default)

    def need(self, *keys: str, default: Any = None) -> Any:
        if (value := self.get(*keys, default=default)) is None:
            raise Unsupported(f"{self._title} does not give {keys[0]}; set it {_WHERE}")
        return value

    def choice(self, *keys: str, among: Collection[Any], default: Any = None) -> Any:
        listed = " or ".join(map(json.dumps, among))
        if (value := self.get(*keys, default=default)) is None:
            raise Unsupported(f"nothing says which {keys[0]} it has; set that to {listed} {_WHERE}")
        if not any(value == option and type(value) is type(option) for option in among):
            raise Unsupported(f"{keys[0]} {value!r:.60} is not supported, only {listed}")
        return value

    def group_size(self, *keys: str) -> int | None:
        """`None` for a whole row."""
        value = self.need(*keys)
        return None if value == -1 else positive(keys[0], value)

    def block(self, key: str) -> tuple[int, int]:
        value = self.need(key)
        extents = value.split("x") if isinstance(value, str) else value
        if not isinstance(extents, list | tuple) or len(extents) != 2:
            raise Unsupported(f"{key}: expected two extents, got {value!r:.60}")
        return positive(key, extents[0]), positive(key, extents[1])

    def section(self, key: str, default: Mapping[str, Any] | None = None) -> "Settings":
        return Settings(self.need(key, default=default), key)


def positive(what: str, value: Any) -> int:
    number = plain(value)
    if type(number) is not int or not 0 < number < 2**31:
        raise Unsupported(f"{what}: expected a positive integer, got {value!r:.60}")
    return number
