"""What each family draws, and how it is judged."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import qview
from harness import SIMULATED, Target
from harness.ptxas import assemble

TIMINGS = ("late", "eager", "random")


@dataclass
class Program:
    source: str
    target: Target
    #: Runs a kernel on fresh outputs, and compares them with the oracle's.
    check: Callable[[qview.Kernel], None]

    def __str__(self):
        return f"// {self.target}\n{self.source}"

    def run(self, seed):
        """Both lowerings must assemble, and give the oracle's results with no hazard or warning."""
        assembled = None
        for portable in (False, True):
            target = replace(self.target, portable=portable)
            try:
                kernel = target.compile(self.source)
                # With nothing to decode, both give one text.
                if kernel.ptx != assembled:
                    assembled = assemble(kernel).ptx
                with self._device(seed + portable) as runs:
                    self.check(kernel)
                assert [warning for run in runs for warning in run.warnings] == []
            except Exception as error:
                error.add_note(f"for {target}")
                raise

    def _device(self, seed):
        if not SIMULATED and self.target.runs:
            return contextlib.nullcontext([])
        timing = TIMINGS[seed % len(TIMINGS)]
        return qview.simulating(hazards=True, schedule=timing, seed=seed, threads=1)
