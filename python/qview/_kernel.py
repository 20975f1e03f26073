"""Compiling MLIR, and launching the result."""

import functools
import json
import sys
from typing import Any

from . import _checks, _runtime
from ._errors import ArgumentError
from ._simulation import RECORDING, Sizes


class Key:
    """Names everything that decides a kernel's code, and is the same in every process."""

    __module__ = "qview"

    def __init__(self, digest: str, description: str) -> None:
        self._digest = digest
        self._description = description

    @property
    def digest(self) -> str:
        return self._digest

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Key) and self._digest == other._digest

    def __hash__(self) -> int:
        return int(self._digest[:15], 16)

    def __str__(self) -> str:
        return self._description

    def __repr__(self) -> str:
        return f"<qview.Key {self._digest[:12]}: {' '.join(self._description.split())}>"


class Kernel:
    """A compiled MLIR module, from `qview.compile`."""

    __module__ = "qview"

    def __init__(self, module: _runtime.Module) -> None:
        self._module = module

    @functools.cached_property
    def ptx(self) -> str:
        return self._module.ptx

    @property
    def manifest(self) -> dict[str, Any]:
        """What a host needs to know to launch the PTX; see docs/manifest.md."""
        manifest: dict[str, Any] = json.loads(self._module.manifest)
        return manifest

    @property
    def key(self) -> Key:
        return Key(*self._module.key)

    @property
    def origin(self) -> str:
        """Where `compile` got it: "compiler", or the cache in "memory" or on "disk"."""
        return ("compiler", "memory", "disk")[self._module.origin]

    def launch(
        self,
        *args: object,
        grid: Sizes | None = None,
        block: Sizes | None = None,
        name: str | None = None,
        device: str | None = None,
    ) -> None:
        """Launches a `gpu.func`, with one argument for each in its signature.

        `grid` and `block` may be left out if the kernel fixes them, and `name` if it is the
        module's only kernel. By default it runs on the GPU that holds the arguments, or else on
        `qview.device()`.
        """
        self._run(self._only_kernel if name is None else name, args, grid, block, device, None)

    def call(
        self,
        *args: object,
        name: str | None = None,
        schedule: str | None = None,
        device: str | None = None,
    ) -> None:
        """Runs a `func.func`, whose launches the compiler has planned.

        It takes the first schedule that fits the arguments, unless `schedule` names one.
        """
        self._run(name, args, None, None, device, schedule)

    @functools.cached_property
    def _only_kernel(self) -> str | None:
        names = [kernel["name"] for kernel in self.manifest["kernels"] if not kernel["generated"]]
        return names[0] if len(names) == 1 else None

    def _run(
        self,
        name: str | None,
        args: tuple[object, ...],
        grid: Sizes | None,
        block: Sizes | None,
        device: str | None,
        schedule: str | None,
    ) -> None:
        recording = RECORDING.get()
        if recording is None:
            self._module.launch(name, args, grid, block, device, schedule, None, None)
        else:
            device, options = "sim" if device is None else device, recording.options
            recording.add(
                self._module.launch(name, args, grid, block, device, schedule, options, None)
            )


def choose_chip(chip: str | None, device: str | None) -> str:
    """The caller's, or else that of the device on which a launch would run."""
    if chip is not None:
        return _checks.text("chip", chip)
    if device is None and RECORDING.get() is not None:
        device = "sim"
    return _runtime.device(device)[2]


def compile(
    source: object,
    chip: str | None = None,
    *,
    portable: bool = False,
    line_info: bool = False,
    cp_async: bool = False,
    source_name: str = "<mlir>",
    cache: bool = True,
) -> Kernel:
    """Compiles MLIR text or a `qview.ir.Module`, or finds it in the caches.

    `chip` defaults to that of `qview.device()`. `portable` decodes with plain arithmetic instead
    of the tuned recipes. `line_info` lets the simulator and profilers name source lines.
    `cp_async` copies tiles without TMA, so that tensor maps work on sm_80 and sm_89.
    """
    if not isinstance(source, str):
        ir = sys.modules.get("qview.ir")
        if ir is None or not isinstance(source, ir.Module | ir.Operation | ir.OpView):
            raise ArgumentError(
                f"source: expected MLIR text or a qview.ir.Module, got {type(source).__name__}"
            )
        # The generic form can also spell invalid IR, which the compiler then explains.
        source = source.operation.get_asm(enable_debug_info=True, print_generic_op_form=True)
    module = _runtime.compile(
        str(source),
        choose_chip(chip, None),
        source_name,
        bool(portable),
        bool(line_info),
        bool(cp_async),
        bool(cache),
    )
    return Kernel(module)
