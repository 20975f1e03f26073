"""What to compile for, and what the device can run."""

from dataclasses import dataclass

import pytest
import qview

from .sampling import THOROUGH

CHIPS = ("sm_80", "sm_89", "sm_90a", "sm_100a", "sm_120a")
SIMULATED = qview.device().name == "sim"


@dataclass(frozen=True)
class Target:
    chip: str
    portable: bool = False
    cp_async: bool = False

    def __str__(self):
        return self.chip + "-portable" * self.portable + "-cp-async" * self.cp_async

    @property
    def runs(self):
        """PTX for a chip whose name ends in "a" runs only there; the rest on later chips too."""
        own = qview.device().chip
        if SIMULATED or self.chip == own:
            return True
        return not self.chip.endswith("a") and CHIPS.index(self.chip) < CHIPS.index(own)

    @property
    def has_tma(self):
        return CHIPS.index(self.chip) >= CHIPS.index("sm_90a")

    def compile(self, source):
        # A cached kernel would say nothing about this build of the compiler.
        return qview.compile(
            source, self.chip, portable=self.portable, cp_async=self.cp_async, cache=False
        )

    def compile_kernels(self, *functions):
        return self.compile("gpu.module @kernels {\n" + "\n".join(functions) + "\n}")

    def parameter(self):
        skip = pytest.mark.skipif(not self.runs, reason=f"this GPU cannot run {self.chip}")
        return pytest.param(self, id=str(self), marks=skip)


def tuned_targets(*chips):
    return [Target(chip).parameter() for chip in chips or CHIPS]


DEFAULT = Target(qview.device().chip)
# The portable decode is the same IR on all chips, but LLVM has no bf16 arithmetic before sm_90.
TARGETS = tuned_targets() + [
    Target(chip, portable=True).parameter() for chip in (CHIPS if THOROUGH else ("sm_80", "sm_90a"))
]

# Each way to copy a tile.
COPIERS = [*tuned_targets("sm_90a", "sm_120a"), Target("sm_80", cp_async=True).parameter()]

needs_tma = pytest.mark.skipif(not DEFAULT.has_tma, reason="this GPU has no TMA")
simulator_only = pytest.mark.skipif(not SIMULATED, reason="it observes the simulator")
