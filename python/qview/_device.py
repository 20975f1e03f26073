"""Where kernels run."""

from typing import NamedTuple

from . import _runtime


class Device(NamedTuple):
    """A GPU or the simulator, from `qview.device`."""

    #: "sim" or "cuda:N".
    name: str
    description: str
    #: What `compile` targets for this device.
    chip: str


def device(name: str | None = None) -> Device:
    """Describes "sim", "cuda" or "cuda:N".

    The default is the one that `QVIEW_DEVICE` names, else the GPU, else the simulator.
    """
    return Device(*_runtime.device(name))
