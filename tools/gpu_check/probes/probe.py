"""What a probe is, and how it is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import qview

from ..log import Item

Array = npt.NDArray[Any]
#: What a kernel left, or `FAULT` if it died.
Outcome = Array | str
FAULT = "fault"


@dataclass(frozen=True)
class Experiment:
    """One block of the kernel `probe`. Its first parameter is `out`."""

    parameters: str
    body: str
    arguments: list[object]
    out: Array
    #: What the rule predicts, worked out here. `None` where no outcome is ruled out.
    predicted: Outcome | None
    threads: int = 1

    def ptx(self, chip: str) -> str:
        return f"""
          .version {"8.7" if chip in ("sm_100a", "sm_120a") else "8.0"}
          .target {chip}
          .address_size 64
          .visible .entry probe(.param .u64 out, {self.parameters})
          {{
            .reg .pred %p;
            .reg .b32 %r<16>, %thread;
            .reg .b64 %out, %at, %wide;
            mov.u32 %thread, %tid.x;
            ld.param.u64 %out, [out];
            {self.body}
            ret;
          }}"""


def encode(outcome: Outcome | None) -> str | None:
    return outcome.tobytes().hex() if isinstance(outcome, np.ndarray) else outcome


@dataclass(frozen=True)
class Probe:
    rule: str
    build: Callable[[], Experiment]
    #: The chips that the rule is about.
    chips: tuple[str, ...]
    #: Whether the simulator sets out to follow the rule bit for bit.
    simulated: bool

    def run(self, device: str, chip: str) -> tuple[Outcome, str | None]:
        """The outcome, and the message if it is a fault."""
        test = self.build()
        arguments = [test.out, *test.arguments]
        try:
            qview.simulate(
                test.ptx(chip), "probe", arguments, 1, test.threads, device=device, hazards=False
            )
        except qview.SimulationError as error:
            if error.kind == "invalid-ptx":
                raise
            return FAULT, str(error)
        except qview.DeviceError as error:
            # Only a kernel's own death is an outcome.
            if "finish the kernel" not in str(error):
                raise
            return FAULT, str(error)
        return test.out, None

    def check(self) -> Item:
        device = qview.device()
        if device.chip not in self.chips:
            return {"status": "skipped", "reason": f"it is not about {device.chip}"}
        outcome, fault = self.run(device.name, device.chip)
        found, predicted = encode(outcome), encode(self.build().predicted)
        simulated = encode(self.run("sim", device.chip)[0])
        if predicted is None or (device.name == "sim" and not self.simulated):
            status = "observed"
        elif found == predicted and (found == simulated or not self.simulated):
            status = "passed"
        else:
            status = "failed"
        item = {"status": status, "rule": self.rule, "chip": device.chip, "device": found}
        item |= {"predicted": predicted, "simulator": simulated}
        return item | ({"fault": fault} if fault else {})


PROBES: dict[str, Probe] = {}
WITH_TMA = ("sm_90a", "sm_100a", "sm_120a")
ALL_CHIPS = (*WITH_TMA, "sm_80", "sm_89")
Builder = Callable[[], Experiment]


def probe(
    chips: tuple[str, ...] = WITH_TMA, simulated: bool = True
) -> Callable[[Builder], Builder]:
    """Registers a function whose docstring states the rule."""

    def register(build: Builder) -> Builder:
        PROBES[build.__name__] = Probe(
            " ".join(str(build.__doc__).split()), build, chips, simulated
        )
        return build

    return register
