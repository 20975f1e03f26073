"""`qview doctor`."""

import argparse
import importlib.metadata
import platform
import uuid
from collections.abc import Callable

import numpy as np

from .. import __version__, _runtime
from .._device import device
from .._errors import Error
from .._tensor import QuantizedTensor
from .output import print_json, print_table

_LIBRARIES = ("safetensors", "gguf", "huggingface_hub", "tqdm", "matplotlib", "torch", "triton")


def run(options: argparse.Namespace) -> int:
    checks = [
        _check("qview", lambda: f"{__version__}, on Python {platform.python_version()}"),
        _check("GPU", lambda: _describe_device("cuda"), is_needed=False),
        _check("device", lambda: _describe_device(None)),
        _check("kernel", _run_a_kernel),
        _check("cache", _try_the_cache, is_needed=False),
    ]
    for library in _LIBRARIES:
        try:
            status, detail = "ok", importlib.metadata.version(library)
        except importlib.metadata.PackageNotFoundError:
            status, detail = "missing", f"optional: pip install {library}"
        checks.append({"name": library, "status": status, "detail": detail})
    is_healthy = all(check["status"] != "failed" for check in checks)
    if options.json:
        print_json({"ok": is_healthy, "checks": checks})
    else:
        print_table("<<<", [list(check.values()) for check in checks])
    return 0 if is_healthy else 1


def _check(name: str, attempt: Callable[[], str], is_needed: bool = True) -> dict[str, str]:
    try:
        status, detail = "ok", attempt()
    except (Error, OSError) as error:
        status, detail = "failed" if is_needed else "missing", str(error)
    return {"name": name, "status": status, "detail": detail}


def _describe_device(name: str | None) -> str:
    found = device(name)
    return f"{found.name}: {found.description}, {found.chip}"


def _run_a_kernel() -> str:
    """Every FP4 code, under a scale of 2."""
    codes = np.tile(np.arange(16, dtype=np.uint8), 2)
    w = QuantizedTensor(codes[::2] | codes[1::2] << 4, np.array([128], np.uint8), "mxfp4", 32)
    magnitudes = [0, 1, 2, 3, 4, 6, 8, 12]
    found = w.dequantize(device=device().name).tolist()
    if found != (magnitudes + [-value for value in magnitudes]) * 2:
        raise Error(f"decoding MXFP4 gave wrong values: {found}")
    return "decoded MXFP4 correctly"


def _try_the_cache() -> str:
    """The cache fails in silence, so a note that does not come back is the only sign."""
    note = uuid.uuid4().hex
    _runtime.write_note("doctor", note)
    if _runtime.read_note("doctor") != note:
        raise Error(
            "it is turned off or cannot be written, so each process compiles anew;"
            " see QVIEW_CACHE_BYTES and QVIEW_CACHE_DIR"
        )
    return "keeps kernels on the disk"
