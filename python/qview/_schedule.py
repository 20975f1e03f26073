"""How a matmul's work is split: the Python side of `#qview.schedule`."""

import dataclasses
import re

from . import _checks
from ._errors import ArgumentError

_KINDS = ("wgmma", "mma", "direct", "general")


@dataclasses.dataclass(frozen=True)
class Schedule:
    """One kernel for `linear`. The compiler fills in what is `None`, and refuses what does not fit.

    A block makes a tile of `tokens` by `rows` outputs, through a ring of `stages` slots. Up to
    `splits` blocks share the sum over K.
    """

    __module__ = "qview"

    kind: str
    tokens: int | None = None
    _: dataclasses.KW_ONLY
    rows: int | None = None
    stages: int | None = None
    splits: int | None = None

    def __post_init__(self) -> None:
        _checks.one_of("kind", self.kind, _KINDS)
        for name, value in self._get_numbers().items():
            object.__setattr__(self, name, _checks.integer(name, value, 1))

    def _get_numbers(self) -> dict[str, int]:
        return {name: n for name, n in vars(self).items() if name != "kind" and n is not None}

    @property
    def mlir(self) -> str:
        numbers = "".join(f", {name} = {value}" for name, value in self._get_numbers().items())
        return f"#qview.schedule<{self.kind}{numbers}>"


def as_schedule(schedule: object) -> Schedule:
    """Also takes a name from a launch plan, such as "mma16"."""
    if isinstance(schedule, Schedule):
        return schedule
    name = re.fullmatch(rf"({'|'.join(_KINDS)})([0-9]{{0,3}})", str(schedule))
    if not name:
        raise ArgumentError(
            f"schedule: expected a Schedule, or a name such as 'mma16'; got {schedule!r}"
        )
    return Schedule(name[1], int(name[2]) if name[2] else None)
